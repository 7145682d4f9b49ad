"""The debugger's commands, as they are typed."""

import contextlib
import linecache
import re
import signal
import sys
import threading
from collections.abc import Callable, Iterator

from sapphire_sim.errors import Diagnostic, InputError, Location, RunError, did_you_mean, printable
from sapphire_sim.isa.architecture import REGISTERS
from sapphire_sim.report.chip import chip_notes, on_chip
from sapphire_sim.report.state_text import INDICES, coefficient_rows, indices_of, register_text
from sapphire_sim.report.text import aligned, energy_text, match_text, wrapped
from sapphire_sim.runner.events import Compared
from sapphire_sim.runner.runner import place_with_call
from sapphire_sim.soc.host.loadable import ROUTINES
from sapphire_sim.support.text import split_lines
from sapphire_sim.targets.base import Target
from sapphire_sim.targets.scheme import SchemeTarget
from sapphire_sim.tools.debug.breakpoints import ConditionError
from sapphire_sim.tools.debug.debugger import Stop, TerminalDebugger
from sapphire_sim.tools.debug.lines import script_lines, typed_lines

_LISTED = 5
HELP = {
    "step": ("s, step [N]", "Run one statement, or N"),
    "next": ("n, next", "Run one line, with any macro that it calls"),
    "until": ("u, until [WHERE]", "Run to that place, or to a later line, past any loop"),
    "finish": ("finish", "Run to the next `end`, where a routine's results are whole"),
    "continue": ("c, continue", "Run to a breakpoint, a watched change or the end"),
    "run": ("r, run", "Start again with the same seed, and continue"),
    "break": ("b, break WHERE [if COND]", "Stop before a LINE, a FILE:LINE, a label or a routine"),
    "watch": ("watch WHAT", "Stop after a slot or a register changes"),
    "delete": ("d, delete [N]", "Remove breakpoint or watch N, or all"),
    "print": (
        "p, print[/c][/x] WHAT",
        "A register or a slot, as 3, NAME or 3[0:8]; /c centres it, and /x is hexadecimal",
    ),
    "set": ("set WHAT = VALUE", "Change a register, or a coefficient such as NAME[0]"),
    "info": ("i, info WHAT", "slots, registers, cost, breakpoints or routines"),
    "list": ("l, list", "The source around the next statement"),
    "backtrace": ("bt, backtrace", "The macro calls, and a scheme's Python, that lead here"),
    "help": ("h, help", "This list"),
    "quit": ("q, quit", "Leave"),
}
_SHORT = {name[0]: name for name in ("step", "next", "continue", "run", "break", "delete")}
_SHORT |= {name[0]: name for name in ("print", "info", "list", "help", "quit", "until")}
_SHORT |= {"bt": "backtrace", "where": "backtrace", "si": "step", "ni": "next", "exit": "quit"}
_WITHOUT_ARGUMENT = ("next", "finish", "continue", "run", "list", "backtrace", "help", "quit")
_SUM = r"\w+(?:\s*\+\s*[0-9]+)?"
_SUBJECT = re.compile(
    rf"\$?(?:poly\s*[=\[(]?\s*(?P<slot>\w+)\s*[\])]?"
    rf"|\(\s*(?:poly\s*=)?\s*(?P<inner>{_SUM})\s*\)|(?P<name>\w+)){INDICES}",
    re.A,
)
_BUNDLED = re.compile(rf"{re.escape(str(ROUTINES.parent))}[\\/]\w+[\\/]")


def _say(*lines: str) -> None:
    """Prints lines, in which a bundled routine has its file's name alone."""
    print(*(printable(_BUNDLED.sub("", line)) for line in lines), sep="\n")


def _quoted(place: Location) -> str:
    return f"{place.file}:{place.line}: {place.text.strip()}"


def _completed(word: str, choices: list[str], what: str) -> str:
    fitting = [choice for choice in choices if choice.startswith(word)]
    if len(fitting) != 1:
        hint = did_you_mean(word, choices) or f"; there are {', '.join(choices)}"
        raise InputError(f"'{word[:40]}' is no {what}{hint}")
    return fitting[0]


def _subject(text: str) -> tuple[int | str, slice]:
    match = _SUBJECT.fullmatch(text)
    if not match:
        raise InputError("expected a register, or a slot such as 3, NAME, 3[0:8] or (NAME + 1)")
    name = match["slot"] or match["inner"] or match["name"]
    return int(name) if name.isdigit() and len(name) < 10 else name, indices_of(match)


class Shell:
    def __init__(self, target: Target, iteration: int | None) -> None:
        self._debugger = TerminalDebugger(target, iteration, self._on_event)
        self._state, self._chip = self._debugger.run, target.chip
        self._scheme = target.subject if isinstance(target, SchemeTarget) else ""
        self._numbers: dict[int, str] = {}  # Breakpoints and watches share these numbers.
        self._faulted, self._style, self._launch_shown = False, "", 0
        self._refusals: list[str] = []

    def run(self) -> int:
        subject, notes = f"{self._scheme}. " * bool(self._scheme), wrapped(chip_notes(self._chip))
        _say(f"{subject}Seed {self._debugger.seed}. `help` lists the commands.", *notes)
        if self._state.fault:
            self._move(self._debugger.resume)
        else:
            self._show_place()
        if sys.stdin is None:
            raise InputError("standard input is closed, so there are no commands")
        is_script = not sys.stdin.isatty()
        for line in script_lines() if is_script else typed_lines():
            match = re.fullmatch(
                r"(\w*)\s*((?:/\w*)*)\s*(.*)", line.partition("#")[0].strip(), re.S
            )
            assert match is not None
            if match[0] and self._dispatch(match[1].lower(), match[2], match[3]) == "quit":
                break
        # At a terminal a slip is seen and mended, but a script goes on as if it had worked.
        if is_script and self._refusals:
            count, first = len(self._refusals), self._refusals[0]
            raise InputError(f"{count} command(s) of the script were refused, first: {first}")
        return 2 if self._faulted else 1 if self._debugger.mismatches else 0

    def _dispatch(self, word: str, style: str, argument: str) -> str:
        command = ""
        try:
            command = _SHORT.get(word) or _completed(word, list(HELP), "command")
            if style and not (command == "print" and re.fullmatch("(/[cx]+)+", style)):
                raise InputError(f"{command} does not take '{style[:40]}'")
            if argument and command in _WITHOUT_ARGUMENT:
                raise InputError(f"{command} does not take '{argument[:40]}'")
            self._style = style
            getattr(self, f"_{command}")(argument)
        except InputError as error:
            usage = f"Usage: {HELP[command][0]}" if command else "`help` lists the commands."
            _say(error.message, usage)
            self._refusals.append(error.message)
            return ""
        return command

    def _on_event(self, event: object) -> None:
        if isinstance(event, (Diagnostic, str)):
            print(event, file=sys.stderr)
        elif isinstance(event, Compared):
            _say(match_text(event.match).strip())

    def _show_place(self) -> None:
        debugger, state = self._debugger, self._state
        if debugger.finished:
            if self._scheme:
                _say(match_text(not debugger.mismatches).strip())
            _say(f"The {'step' if self._scheme else 'program'} has ended: {self._cost()}")
        elif state.position is not None and state.location:
            if state.launches != self._launch_shown:
                self._launch_shown = state.launches
                site = "".join(f", from {_quoted(each)}" for each in state.site[:1])
                _say(f"Launch {state.launches}: {debugger.routine}{site}")
            _say(f"{place_with_call(state.location)}: {debugger.statement}")

    def _cost(self) -> str:
        debugger = self._debugger
        energy = energy_text(debugger.energy_nj)
        cost = f"{debugger.instructions:,} instructions, {debugger.cycles:,} cycles, {energy}"
        cost += on_chip(self._chip)
        return cost + ", with the host's work, which is estimated" * bool(self._scheme)

    @contextlib.contextmanager
    def _interruptible(self) -> Iterator[None]:
        """Makes Ctrl-C at a terminal stop the program, and not the debugger."""
        if not sys.stdin.isatty() or threading.current_thread() is not threading.main_thread():
            yield
            return

        def interrupt(*_: object) -> None:
            if not self._debugger.interrupt():  # A scheme's Python may never reach a statement.
                raise KeyboardInterrupt

        before = signal.signal(signal.SIGINT, interrupt)
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, before)

    def _move(self, go: Callable[[], Stop]) -> None:
        try:
            with self._interruptible():
                reason, name = go()
        except RunError as error:
            self._faulted = True
            sys.stdout.flush()
            print(error, file=sys.stderr)
            return
        except ConditionError as error:
            self._refusals.append(error.message)
            _say(error.message)
            reason = name = ""
        if reason == "breakpoint":
            _say(f"Breakpoint {name}")
        elif reason == "watch":
            now = (
                f" to {register_text(self._debugger.registers[name])}" if name in REGISTERS else ""
            )
            _say(f"{name} has changed{now}")
        self._show_place()

    def _step(self, argument: str) -> None:
        if not re.fullmatch(r"[0-9]{0,12}", argument):
            raise InputError(f"expected a number of statements, not '{argument[:40]}'")
        self._move(lambda: self._debugger.step(int(argument or 1)))

    def _next(self, argument: str) -> None:
        self._move(self._debugger.next)

    def _until(self, argument: str) -> None:
        self._move(lambda: self._debugger.until(argument or None))

    def _finish(self, argument: str) -> None:
        self._move(self._debugger.finish)

    def _continue(self, argument: str) -> None:
        self._move(self._debugger.resume)

    def _run(self, argument: str) -> None:
        self._faulted, self._launch_shown = False, 0
        self._move(self._debugger.run_again)

    def _numbered(self, kind: str, name: str) -> None:
        if name not in self._numbers.values():
            self._numbers[max(self._numbers, default=0) + 1] = name
        number = next(number for number, each in self._numbers.items() if each == name)
        _say(f"{kind} {number}: {name}")

    def _break(self, argument: str) -> None:
        self._numbered("Breakpoint", self._debugger.break_at(argument))

    def _watch(self, argument: str) -> None:
        what, span = _subject(argument)
        if span != slice(0, None):
            raise InputError("a watch is on a whole slot")
        self._numbered("Watch", self._debugger.watch(what))

    def _delete(self, argument: str) -> None:
        chosen = [number for number in self._numbers if argument in ("", str(number))]
        if argument and not chosen:
            raise InputError(f"there is no breakpoint or watch '{argument[:40]}'")
        for number in chosen:
            self._debugger.delete(self._numbers.pop(number))

    def _print(self, argument: str) -> None:
        (what, span), hexadecimal = _subject(argument), "x" in self._style
        if isinstance(what, str) and what.lower() in REGISTERS:
            if span != slice(0, None):
                raise InputError("a register is printed whole")
            value = self._debugger.registers[what.lower()]
            if "c" in self._style and what.lower() in ("reg", "tmp") and self._state.ring.q:
                value = self._debugger.evaluate(f"centred({what})")
            _say(f"{what.lower()} = {register_text(value, hexadecimal=hexadecimal)}")
            return
        poly = self._debugger.poly(what, centred="c" in self._style)
        _say(*coefficient_rows(poly, span, hexadecimal=hexadecimal))

    def _set(self, argument: str) -> None:
        # The slot may be written as (poly = 3), so the sign that assigns is outside all brackets.
        match = re.fullmatch(r"(?:var\s+)?((?:\([^)]*\)|[^=(])+?)\s*=(?!=)(.+)", argument, re.S)
        if not match:
            raise InputError("expected a register or a coefficient, then = and its value")
        (what, span), value = _subject(match[1]), self._debugger.evaluate(match[2].strip())
        is_register = isinstance(what, str) and what.lower() in REGISTERS
        if not is_register and span.stop != span.start + 1:
            raise InputError(f"set one coefficient at a time, such as {what}[0]")
        self._debugger.set(what, value, index=None if span == slice(0, None) else span.start)
        self._print(match[1])

    def _info(self, argument: str) -> None:
        debugger = self._debugger
        topics = ["slots", "registers", "cost", "breakpoints", "routines"]
        synonyms = {"cache": "slots", "cycles": "cost", "energy": "cost", "watch": "breakpoints"}
        synonyms["r"] = "registers"
        topic = synonyms.get(argument.lower()) or _completed(argument.lower(), topics, "topic")
        rows = [[self._cost()]]
        if topic == "registers":
            rows = [[name, register_text(value)] for name, value in debugger.registers.items()]
        elif topic == "breakpoints":
            rows = [[str(number), name] for number, name in self._numbers.items()]
        elif topic == "routines":
            names = (each.name for each in self._state.outline.routines)
            rows = [["=>" * (name == debugger.routine), name] for name in names]
        elif topic == "slots":
            rows = self._slot_rows()
            if rows and self._scheme:  # Each routine may have its own n.
                _say(f"With n = {self._state.ring.n}:")
        _say(*aligned(rows or [["None."]], left=(0, 1, 2)))

    def _slot_rows(self) -> list[list[str]]:
        slots = self._debugger.places.written_slots()
        names = self._debugger.places.slot_names() if self._scheme and slots else {}
        given = "from the host" if self._scheme else "an input"
        return [
            [
                f"{number} {names.get(number, '')}".strip(),
                domain,
                f"from {place_with_call(place)}" if place else given,
            ]
            for number, (domain, place) in slots.items()
        ]

    def _list(self, argument: str) -> None:
        if not (place := self._state.location):
            raise InputError("no routine has been loaded, so there is no line to list")
        sources = self._state.program.sources if self._state.program else {}
        text = sources.get(place.file, "")
        if not text and self._state.position is None and self._state.fault:
            text = "".join(linecache.getlines(place.file))  # It is the Python that has raised.
        lines = dict(enumerate(split_lines(text), 1)) if text else {place.line: place.text}
        for number in range(place.line - _LISTED, place.line + _LISTED + 1):
            if number in lines:
                _say(f"{'=>' * (number == place.line):2} {number:4}  {lines[number]}".rstrip())

    def _backtrace(self, argument: str) -> None:
        state = self._state
        if state.fault and state.position is None:
            places = [each.location for each in state.fault.diagnostics if each.location]
        else:
            places = [*state.location.chain(), *state.site] if state.location else []
        _say(*map(_quoted, places) if places else ["None."])

    def _help(self, argument: str) -> None:
        _say(*aligned(HELP.values(), left=(0, 1)))

    def _quit(self, argument: str) -> None:
        """Does nothing, since the loop in `run` ends at this command."""
