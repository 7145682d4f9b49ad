"""Parses one logical line into a tree, by grammar.lark."""

from __future__ import annotations

import functools
import importlib.util
import re
import sys
from collections import deque
from pathlib import Path
from typing import Any, NamedTuple

from lark import Lark, Token, Transformer, UnexpectedInput, v_args

from sapphire_sim.support import limits

_PRECEDENCE = {
    operator: level
    for level, operators in enumerate(
        (
            "or",
            "and",
            "not",
            "== != < <= > >=",
            "|",
            "^",
            "&",
            "<< >>",
            "+ -",
            "* / // %",
            "~",
            "**",
        )
    )
    for operator in operators.split()
}
_INTEGER = re.compile(r"[0-9]+(_[0-9]+)*|0x(_?[0-9a-f])+|0b(_?[01])+|0o(_?[0-7])+", re.I)


class LineError(Exception):
    """A fault at an offset into the line that is being assembled."""

    def __init__(self, message: str, offset: int | None = None) -> None:
        super().__init__(message)
        self.offset = offset


class Node(NamedTuple):
    """An expression or a statement.

    kind            value          children
    number          the integer
    name, string    the text
    fstring         the text
    unary, binary   the operator   its operands
    call            the name       arguments
    sequence                       arguments
    argument        name or None   the value
    coefficient     "poly"         slot, index
    assignment                     targets, then the source
    words           the middle one the outer two, of `tmp ADD reg`
    branch                         condition, label
    directive       its word       a name if it takes one, then any expression
    """

    kind: str
    value: Any
    offset: int
    children: tuple[Node, ...] = ()
    depth: int = 0


class ParsedLine(NamedTuple):
    labels: tuple[Node, ...]
    body: Node | None


def _node(kind: str, value: Any, offset: int | None, *children: Node) -> Node:
    depth = 1 + max((child.depth for child in children), default=0)
    if depth > limits.EXPRESSION_DEPTH:
        raise LineError(f"an expression may nest {limits.EXPRESSION_DEPTH} operations", offset)
    return Node(kind, value, offset or 0, children, depth)


def _name(token: Token) -> Node:
    return Node("name", str(token), token.start_pos or 0)


def _group(items: deque[Node | Token], loosest: int, depth: int = 0) -> Node:
    """Takes one expression from a flat run of operands and operators, as Python would."""
    left = items.popleft()
    if depth > limits.EXPRESSION_DEPTH:
        raise LineError(f"an expression may nest {limits.EXPRESSION_DEPTH} operations")
    if isinstance(left, Token):
        level = _PRECEDENCE["not" if left == "not" else "~"]
        left = _node("unary", str(left), left.start_pos, _group(items, level, depth + 1))
    compared = False
    while items and (level := _PRECEDENCE[str(items[0])]) >= loosest:
        operator = str(items.popleft())
        if level == _PRECEDENCE["=="]:
            if compared:
                raise LineError("comparisons do not chain: join them with `and`", left.offset)
            compared = True
        right = _group(items, level if operator == "**" else level + 1, depth + 1)
        left = _node("binary", operator, left.offset, left, right)
    return left


@v_args(inline=True)
class _Builder(Transformer[Token, Any]):
    def line(self, *parts: Node | Token) -> ParsedLine:
        labels = (part for part in parts if isinstance(part, Token))
        names = (Node("name", label[:-1].rstrip(), label.start_pos or 0) for label in labels)
        return ParsedLine(tuple(names), next((p for p in parts if isinstance(p, Node)), None))

    def assignment(self, *sides: Node) -> Node:
        return _node("assignment", None, sides[0].offset, *sides)

    def word_operation(self, target: Node, left: Token, operator: Token, right: Token) -> Node:
        words = _node("words", _name(operator), left.start_pos, _name(left), _name(right))
        return self.assignment(target, words)

    def branch(self, keyword: Token, condition: Node, label: Token) -> Node:
        return _node("branch", None, keyword.start_pos, condition, _name(label))

    def directive(self, keyword: Token, *parts: Node | Token | None) -> Node:
        nodes = (_name(p) if isinstance(p, Token) else p for p in parts if p is not None)
        return _node("directive", keyword[1:].lower(), keyword.start_pos, *nodes)

    def expr(self, *items: Node | Token) -> Node:
        return _group(deque(items), 0)

    def number(self, token: Token) -> Node:
        if not _INTEGER.fullmatch(token):
            raise LineError(
                f"'{token[:40]}' is not an integer: write one such as 3840, 0xF00, 0b101 or 2**12",
                token.start_pos,
            )
        value = int(token, 0 if token[1:2].isalpha() else 10)
        if value >> limits.CONSTANT_BITS:
            raise LineError(f"a constant may have {limits.CONSTANT_BITS} bits", token.start_pos)
        return Node("number", value, token.start_pos or 0)

    def string(self, token: Token) -> Node:
        formatted = token[0] in "fF"
        return _node(
            "fstring" if formatted else "string", token[1 + formatted : -1], token.start_pos
        )

    def name(self, token: Token) -> Node:
        return _name(token)

    def call(self, name: Token, *arguments: Node) -> Node:
        return _node("call", str(name), name.start_pos, *arguments)

    def sequence(self, bracket: Token, *arguments: Node) -> Node:
        return _node("sequence", None, bracket.start_pos, *arguments)

    def coefficient(self, key: Token, slot: Node, _bracket: Token, index: Node) -> Node:
        return _node("coefficient", str(key), key.start_pos, slot, index)

    def argument(self, key: Token | None, value: Node) -> Node:
        if key is None:
            return _node("argument", None, value.offset, value)
        return _node("argument", str(key), key.start_pos, value)


@functools.cache
def _parser() -> Lark:
    grammar = Path(__file__).with_name("grammar.lark").read_text(encoding="utf-8")
    # Making the tables takes a fifth of a short run, so they are kept beside the bytecode.
    # Lark makes them again if the grammar or its own version has changed, or the file is unusable.
    tables = str(Path(importlib.util.cache_from_source(__file__)).with_suffix(".lark"))
    cache = not sys.dont_write_bytecode and tables
    return Lark(grammar, parser="lalr", start="line", transformer=_Builder(), cache=cache)


@functools.lru_cache(maxsize=4096)
def parse_line(code: str) -> ParsedLine:
    try:
        parsed: Any = _parser().parse(code)
    except UnexpectedInput as error:
        token = getattr(error, "token", None)
        if token is not None and token.type == "$END":
            raise LineError("the statement stops too early", len(code)) from None
        offset = error.pos_in_stream or 0
        found = re.match(r"\w+|.", code[offset:])
        raise LineError(_unexpected(found[0] if found else ""), offset) from None
    assert isinstance(parsed, ParsedLine)
    return parsed


def _unexpected(text: str) -> str:
    if text == '"':
        return "this quote is out of place, or is never closed"
    if text.isascii() and text.isprintable():
        return f"unexpected '{text[:40]}'"
    return f"unexpected '{text[:40]}' (U+{ord(text[0]):04X})"
