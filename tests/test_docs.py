"""The manual's examples run, and its generated parts are fresh.

A page's blocks run in order in one folder. A block with a NAME is written to that file, and a plain
```asm must assemble. ```console and ```pycon are run and compared, with `...` for any text.

From its first named ```c block on, a page needs a compiler. Its figures are those of one compiler,
so with another they may be any numbers.
"""

import doctest
import io
import re
import shlex
from pathlib import Path

import gen_docs
import pytest
from helpers import ROOT, write
from toolchains import compiler_name, require_compiler

import sapphire_sim
from sapphire_sim.cli.dispatch import commands

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
STUDY = ROOT / "docs/design-study.md"
BLOCK = re.compile(r"^```(\w+) *(.*)\n((?s:.*?))^```$", re.M)
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
MANUALS_COMPILER = "riscv64-unknown-elf-gcc 12.2.0"
FIGURE = re.compile(r"\b\d[\d,.]*\b(?: [num]?[sJW]\b)?|(?<=Built by ).*")


def text_of(page):
    return page.read_text(encoding="utf-8")


def without_figures(expected):
    return FIGURE.sub("...", expected)


def pages_with(*marks):
    pages = [page for page in PAGES if any(mark in text_of(page) for mark in marks)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@pytest.mark.slow
@pages_with("```asm", "```console", "```pycon")
def test_examples(cli, page, monkeypatch):
    names, loosened = {}, str
    for language, name, body in BLOCK.findall(text_of(page)):
        if name and language == "c":
            require_compiler()
            loosened = str if compiler_name() == MANUALS_COMPILER else without_figures
        if name:
            write(name, body)
        elif language == "asm":
            assert sapphire_sim.assemble(body).warnings == ()
        elif language == "console":
            for command, expected in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", body, re.M):
                program, *arguments = shlex.split(command)
                assert program == "sapphire-sim"
                if "<" in arguments:
                    *arguments, _, script = arguments
                    stream = io.TextIOWrapper(io.BytesIO(Path(script).read_bytes()))
                    monkeypatch.setattr("sys.stdin", stream)
                done = cli(*arguments)
                shown = (done.err + done.out).strip()
                wanted = loosened(expected.strip())
                assert doctest.OutputChecker().check_output(wanted, shown, FLAGS), shown
        elif language == "pycon":
            test = doctest.DocTestParser().get_doctest(body, names, page.name, None, 0)
            for example in test.examples:
                example.want = loosened(example.want)
            assert doctest.DocTestRunner(optionflags=FLAGS).run(test, clear_globs=False).failed == 0
            names = test.globs
        else:
            assert language in ("c", "sh", "text")


@pytest.mark.slow
def test_generated_parts_are_fresh():
    """One test for all the pages, since two of them share a long run of `validate`."""
    for page in PAGES:
        if page != STUDY:
            assert gen_docs.regenerated(text_of(page)) == text_of(page), "run tools/gen_docs.py"


@pytest.mark.slow
def test_the_design_study_is_fresh():
    """Its search builds firmware for variants, so its figures are those of one compiler."""
    if compiler_name() != MANUALS_COMPILER:
        pytest.skip(f"needs {MANUALS_COMPILER}")
    assert gen_docs.regenerated(text_of(STUDY)) == text_of(STUDY), "run tools/gen_docs.py"


@pages_with("](")
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text_of(page)):
        linked = page.parent / target if target else page
        assert linked.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", text_of(linked), re.M)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]


def test_every_command_and_option_is_in_the_manual():
    manual = text_of(ROOT / "docs/command-line.md")
    for name in commands.list_commands(None):
        command = commands.get_command(None, name)
        assert f"`{name} " in manual
        options = [option.opts[0] for option in command.params if option.opts[0].startswith("-")]
        assert [option for option in options if option not in manual] == []


def test_the_readmes_two_commands(cli):
    first, second = (body.strip() for _, _, body in BLOCK.findall(text_of(PAGES[0]))[:2])
    assert second in Path(ROOT, ".ci/run").read_text()
    done = cli(*shlex.split(first.partition("bin/sapphire-sim")[2]))
    assert (done.status, "--- MATCH ---" in done.out) == (0, True)
