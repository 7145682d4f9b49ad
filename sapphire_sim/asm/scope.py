"""Names and their values, and the evaluation of constant expressions."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from sapphire_sim.asm.syntax import LineError, Node, parse_line
from sapphire_sim.chip.description import Chip
from sapphire_sim.errors import did_you_mean
from sapphire_sim.isa.architecture import REGISTERS
from sapphire_sim.support import limits

_BINARY: dict[str, Callable[[int, int], Any]] = {
    "+": operator.add, "-": operator.sub, "*": operator.mul, "//": operator.floordiv,
    "%": operator.mod, "**": operator.pow, "<<": operator.lshift, ">>": operator.rshift,
    "&": operator.and_, "|": operator.or_, "^": operator.xor,
    "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge,
}  # fmt: skip
_UNARY: dict[str, Callable[[int], Any]] = {
    "-": operator.neg, "+": operator.pos, "~": operator.invert, "not": operator.not_,
}  # fmt: skip
FUNCTIONS: dict[str, Callable[..., Any]] = {"abs": abs, "min": min, "max": max, "pow": pow}
CHIP_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "cache_entries": operator.attrgetter("cache_entries"),
    "can_multiply": Chip.can_multiply,
}
_PLACEHOLDER = re.compile(r"\{\{|\}\}|\{([^{}]*)\}|[{}]")


class Quotient(int):
    """The result of `a / b`. It rounds down, but remembers a and b for `rho = 1/32`."""

    parts: tuple[int, int]


class NotConstantError(LineError):
    """An expression with a name that has no number: it may still be a keyword or a label."""


class Deferred:
    """A definition or a macro's argument that has no value yet, such as `DIF_NTT` or `r1`."""

    def __init__(self, node: Node, scope: Scope) -> None:
        self.node, self.scope = node, scope
        self.value: int | str | None = None
        self.in_use = False


Binding = int | str | Deferred | None  # None means defined, with no value.


class Scope:
    """The names and labels of a program, of one call of a macro, or of one pass of a loop."""

    def __init__(self, parent: Scope | None = None, *, chip: Chip | None = None) -> None:
        self.parent = parent
        self.chip: Chip | None = parent.chip if parent else chip
        self.names: dict[str, Binding] = {}
        self.labels: dict[str, int] = {}  # positions
        self.consulted: set[str] = parent.consulted if parent else set()
        # These two say whether a name's value was used, and whether its being defined was.
        self.read: set[str] = parent.read if parent else set()
        self.tested: list[str] = parent.tested if parent else []

    def chain(self) -> list[Scope]:
        return [self, *self.parent.chain()] if self.parent else [self]

    def owner(self, name: str) -> Scope | None:
        """Finds the innermost scope that defines the name, and notes that the name was used."""
        self.consulted.add(name)
        scope: Scope | None = self
        while scope and name not in scope.names:
            scope = scope.parent
        return scope

    def is_defined(self, name: str) -> bool:
        self.tested.append(name)
        return bool(self.owner(name))

    def bind(self, node: Node) -> Binding:
        """Evaluates a definition at once where it can, so that `define I I + 1` counts up."""
        try:
            return self.value(node)
        except NotConstantError:
            return Deferred(*self.unwrap(node))

    def unwrap(self, node: Node) -> tuple[Node, Scope]:
        """Follows a name to the keyword, register or label that it stands for, if there is one."""
        scope, offset = self, node.offset
        for _ in range(limits.NESTING_DEPTH):
            name = node.value.lstrip("`") if node.kind == "name" else ""
            owner = scope.owner(name) if name else None
            self.read.add(name)
            binding = owner.names[name] if owner else None
            if not isinstance(binding, Deferred):
                break
            node, scope = binding.node._replace(offset=offset), binding.scope
        return node, scope

    def integer(self, node: Node) -> int:
        value = self.value(node)
        if isinstance(value, str):
            raise LineError("expected a number, not text in quotes", node.offset)
        return value

    def value(self, node: Node) -> int | str:
        kind = node.kind
        if kind in ("number", "string"):
            return node.value  # type: ignore[no-any-return]
        if kind == "name":
            return self._look_up(node)
        if kind == "fstring":
            return self._format(node)
        if kind == "unary":
            result = int(_UNARY[node.value](self.integer(node.children[0])))
        elif kind == "binary":
            result = self._binary(node)
        elif kind == "call" and node.value.lower() == "defined":
            if [argument.children[0].kind for argument in node.children] != ["name"]:
                raise LineError("expected defined(NAME)", node.offset)
            result = int(self.is_defined(node.children[0].children[0].value.lstrip("`")))
        elif kind == "call" and node.value.lower() in FUNCTIONS:
            result = self._call(node, FUNCTIONS[node.value.lower()])
        elif kind == "call" and node.value.lower() in CHIP_FUNCTIONS and self.chip:
            result = self._call(node, partial(CHIP_FUNCTIONS[node.value.lower()], self.chip))
        else:
            raise LineError("expected a constant here", node.offset)
        if abs(result) >> limits.CONSTANT_BITS:
            raise _too_large(node)
        return result

    def _look_up(self, node: Node) -> int | str:
        name = node.value.lstrip("`")
        owner = self.owner(name)
        if owner is None:
            if name.lower() in REGISTERS:
                raise NotConstantError(f"expected a constant, not the register {name}", node.offset)
            known = (known for scope in self.chain() for known in scope.names)
            raise UndefinedError(name, known, node.offset)
        binding = owner.names[name]
        self.read.add(name)
        if binding is None:
            raise LineError(f"'{name}' is defined, but has no value", node.offset)
        if not isinstance(binding, Deferred):
            return binding
        if binding.value is None:
            if binding.in_use:
                raise NotConstantError(f"'{name}' is defined in terms of itself", node.offset)
            binding.in_use = True
            try:
                binding.value = binding.scope.value(binding.node)
            except LineError as error:
                error.offset = node.offset  # The definition is on another line.
                raise
            finally:
                binding.in_use = False
        return binding.value

    def _binary(self, node: Node) -> int:
        symbol, (first, second) = node.value, node.children
        if symbol in ("==", "!="):
            one, other = self.value(first), self.value(second)
            if isinstance(one, str) != isinstance(other, str):
                raise LineError("text cannot be compared with a number", node.offset)
            return int((one == other) == (symbol == "=="))
        left = self.integer(first)
        if symbol in ("and", "or"):
            return left if bool(left) == (symbol == "or") else self.integer(second)
        return _apply(symbol, left, self.integer(second), node)

    def _call(self, node: Node, function: Callable[..., Any]) -> int:
        if any(argument.value for argument in node.children):
            raise LineError(f"{node.value}(...) in an expression takes numbers only", node.offset)
        values = [self.integer(argument.children[0]) for argument in node.children]
        if node.value.lower() == "pow" and len(values) == 2:
            return _apply("**", values[0], values[1], node)
        try:
            return int(function(*values))
        except (TypeError, ValueError, ZeroDivisionError):
            raise LineError(f"{node.value}(...) has no value for these", node.offset) from None

    def _format(self, node: Node) -> str:
        def fill(match: re.Match[str]) -> str:
            if match[0] in ("{{", "}}"):
                return match[0][0]
            inner = parse_line(match[1] or "")
            if inner.body is None or inner.labels:
                raise LineError("expected {an expression}; a brace itself is written twice")
            return str(self.value(inner.body))

        try:
            text = _PLACEHOLDER.sub(fill, node.value)
        except LineError as error:
            error.offset = node.offset
            raise
        if len(text) > limits.STATEMENT_CHARACTERS:
            raise LineError(
                f"a text may have {limits.STATEMENT_CHARACTERS} characters", node.offset
            )
        return text


class UndefinedError(NotConstantError):
    """An undefined name. Every keyword argument raises one, so the hint is found only if shown."""

    def __init__(self, name: str, known: Iterable[str], offset: int) -> None:
        super().__init__(f"'{name}' is not defined", offset)
        self._name, self._known = name, known

    def __str__(self) -> str:
        self._known = list(self._known)
        return super().__str__() + did_you_mean(self._name, self._known)


def _too_large(node: Node) -> LineError:
    return LineError(f"a constant may have {limits.CONSTANT_BITS} bits", node.offset)


def _apply(symbol: str, left: int, right: int, node: Node) -> int:
    if right == 0 and symbol in ("/", "//", "%"):
        raise LineError("division by zero", node.offset)
    if right < 0 and symbol in ("**", "<<", ">>"):
        raise LineError(f"the right side of {symbol} must not be negative", node.offset)
    grows = (symbol == "**" and abs(left) > 1) or (symbol == "<<" and left)
    if grows and right > limits.CONSTANT_BITS:
        raise _too_large(node)
    if symbol == "/":
        quotient = Quotient(left // right)
        quotient.parts = left, right
        return quotient
    return int(_BINARY[symbol](left, right))
