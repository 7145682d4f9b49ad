"""The assembler's expressions, over the registers and coefficients of a paused run."""

import re

from sapphire_sim.asm.scope import CHIP_FUNCTIONS, FUNCTIONS, Scope
from sapphire_sim.asm.syntax import LineError, Node, parse_line
from sapphire_sim.errors import InputError, did_you_mean, one_of, shown
from sapphire_sim.isa.architecture import REGISTERS
from sapphire_sim.support import limits
from sapphire_sim.tools.debug.places import Places, Subject
from sapphire_sim.tools.debug.runs import Run

_COUNTS = ("cycles", "launch")
_FUNCTIONS = (*FUNCTIONS, *CHIP_FUNCTIONS, "centred")
_KINDS = ("number", "name", "unary", "binary", "call", "argument", "coefficient")
# The assembler writes a coefficient as (poly = S)[3], and `print` takes S[3] or (S + 1)[3].
_SHORT_COEFFICIENT = re.compile(r"(\w+|\([^()=]*\))\s*\[")
_FROM_C = re.compile(r"&&|\|\||!(?!=)")


def parse(text: str, run: Run) -> Node:
    """Reads an expression, and refuses at once what could never have a value in this run."""
    if len(text) > limits.STATEMENT_CHARACTERS:
        raise InputError(f"an expression may have {limits.STATEMENT_CHARACTERS} characters")
    if _FROM_C.search(text):
        raise InputError("write `and`, `or` and `not` for &&, || and !")
    try:
        labels, node = parse_line(_SHORT_COEFFICIENT.sub(r"(poly = \1)[", text.replace("$", "")))
    except LineError as error:
        raise InputError(f"cannot read {shown(text)}: {error}") from None
    if node is None or labels:
        raise InputError("expected an expression, such as c0 == 2")
    if node.kind == "assignment":
        raise InputError("write == to compare")
    _check_names(node, run)
    return node


def _check_names(node: Node, run: Run) -> None:
    if node.kind not in _KINDS:
        raise InputError("an expression has numbers, names, registers and coefficients only")
    if node.kind == "call" and node.value.lower() not in _FUNCTIONS:
        raise InputError(f"a function is {one_of(_FUNCTIONS)}, not {shown(node.value)}")
    name = node.value.lstrip("`") if node.kind == "name" else None
    if name and name.lower() not in (*REGISTERS, *_COUNTS) and not _defines(run, name):
        defined = [name for each in run.outline.programs for name in each.constants]
        if name not in defined:
            nearest = did_you_mean(name, [*REGISTERS, *_COUNTS, *defined])
            raise InputError(f"{shown(name)} is no register or defined name{nearest}")
    for child in node.children:
        _check_names(child, run)


def _defines(run: Run, name: str) -> bool:
    return run.program is not None and name in run.program.constants


def evaluate(node: Node, run: Run) -> int:
    try:
        return int(_RunScope(run).integer(node))
    except LineError as error:
        raise InputError(str(error)) from None


class _RunScope(Scope):
    def __init__(self, run: Run) -> None:
        super().__init__(chip=run.core.chip)
        self._run, self._places = run, Places(run)

    def value(self, node: Node) -> int | str:
        if node.kind == "name":
            return self._named(node.value.lstrip("`"))
        if node.kind == "coefficient":
            slot, index = node.children
            poly, at = self._places.poly(self._subject(slot)), self.integer(index)
            if not 0 <= at < len(poly):
                raise InputError(f"the indices are 0 to {len(poly) - 1}, and not {shown(at)}")
            return int(poly[at])
        if node.kind == "call" and node.value.lower() == "centred":
            if len(node.children) != 1 or not (q := self._run.ring.q):
                raise InputError("centred(...) takes one number, once a `config` has set q")
            half = (q - 1) // 2
            return (self.integer(node.children[0].children[0]) + half) % q - half
        return super().value(node)

    def _subject(self, slot: Node) -> Subject:
        """A slot that is counted from a defined name has the n that the name is declared with."""
        first = slot
        while first.kind == "binary" and first.value in "+-":
            first = first.children[0]
        name = first.value.lstrip("`") if first.kind == "name" else ""
        if not name or name.lower() in (*REGISTERS, *_COUNTS):
            return self._places.subject(self.integer(slot))
        return self._places.subject(name, self.integer(slot) - self.integer(first))

    def _named(self, name: str) -> int:
        if name.lower() in REGISTERS:
            value = self._places.register(name.lower())
            return int.from_bytes(value, "big") if isinstance(value, bytes) else int(value)
        if name.lower() in _COUNTS and not _defines(self._run, name):
            return self._run.cost[0] if name.lower() == "cycles" else self._run.launches
        return self._places.defined(name)[0]
