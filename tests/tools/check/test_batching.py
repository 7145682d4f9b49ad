"""`check` names the line that keeps a user's KEM out of batches."""

import pytest
from helpers import ROOT, write
from toy_schemes import line_of, toy

import sapphire_sim

BYTE = "byte = host.unpack(host.random_bytes(1), 8)[0]|"


def notes(scheme):
    return [each for each in sapphire_sim.check(scheme).findings if each["kind"] == "unbatched"]


@pytest.mark.parametrize(
    ("keygen", "line", "cause"),
    [
        ("x = 1|print(x)|y = 2", "print(x)", "may not use this (print)"),
        ("host.charge('byte', 1)|host.ledger|y = 2", "host.ledger", "may not use this (ledger)"),
        ("x = [|1 for each in 'ab' if|type(each)]", "type(each)", "may not use this (type)"),
        (BYTE + "f'{byte}'", "{byte}", "needs the value of one round trip"),
        (BYTE + "int(byte)", "int(byte)", "bytes and arrays do not allow this"),
        (BYTE + "byte + 1", "byte + 1", "arithmetic on one element"),
        (BYTE + "byte / 3", "byte / 3", "a float may be rounded differently"),
        ('x = host.random_bytes(1)|b"".join([x])', ".join", "bytes and arrays do not allow this"),
        (
            "for bit in host.unpack(host.random_bytes(1), 1):|     if bit: pass",
            "if bit",
            "different ways",
        ),
    ],
)
def test_the_note_gives_the_line_and_the_cause(keygen, line, cause):
    (note,) = notes(toy(keygen))
    assert (note["file"], note["line"]) == ("toy.py", line_of(line))
    assert cause in note["message"]


def test_the_line_may_be_in_a_function_of_another_file():
    write("toy_helper.py", "def log(x):\n    y = x\n    print(y)\n")
    with open(toy("log(1)"), "a", encoding="utf-8") as file:
        file.write("from toy_helper import log\n")
    (note,) = notes("toy.py")
    assert (note["file"], note["line"]) == ("toy_helper.py", 3)


@pytest.mark.parametrize("keygen", ["pass", BYTE + "if byte > 127: host.charge('byte', 1)"])
def test_a_scheme_that_is_batched_has_no_note(keygen):
    assert not notes(toy(keygen))


def test_the_template_has_no_note():
    assert not notes(str(ROOT / "examples" / "my_kem.py"))


def test_the_note_fails_no_check_and_can_be_waived(cli):
    done = cli("check", toy("print(1)"))
    assert done.status == 0 and "0 errors, 0 warnings, 1 note" in done.out
    report = sapphire_sim.check(toy("print(1)  # waive unbatched: it is only a test"))
    assert not report.findings and report.waived[0]["reason"] == "it is only a test"
