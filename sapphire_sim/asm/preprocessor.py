"""Runs the directives, and hands on each active statement with the scope that it stands in."""

from __future__ import annotations

import numbers
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple, Protocol

from sapphire_sim.asm import hints
from sapphire_sim.asm.blocks import Block, nest
from sapphire_sim.asm.conditions import Conditions
from sapphire_sim.asm.matcher import file_name
from sapphire_sim.asm.object_code import Port, SharedDefines
from sapphire_sim.asm.ports import read_ports
from sapphire_sim.asm.scope import Binding, Scope
from sapphire_sim.asm.source import Line, clean, logical_lines
from sapphire_sim.asm.syntax import LineError, Node, ParsedLine, parse_line
from sapphire_sim.chip.description import Chip
from sapphire_sim.errors import AssemblyError, Diagnostic, InputError, Location, did_you_mean
from sapphire_sim.isa.architecture import REGISTERS
from sapphire_sim.isa.table import MNEMONICS
from sapphire_sim.support import disk, limits, text
from sapphire_sim.support.arguments import caution

Defines = Mapping[str, int | str | None]

_NAMES_A_FILE = re.compile(r"""\s*`(?:include|cdt)\s*(["'])(.+?)\1""", re.I)


class SourceFile(NamedTuple):
    name: str  # as messages show it
    path: Path | None  # It is None for a program that was given as a string.

    def beside(self, name: str) -> SourceFile:
        folder = self.path.parent if self.path else Path()
        shown = os.path.join(os.path.dirname(self.name) if self.path else "", name)
        return SourceFile(os.path.normpath(shown), folder / name)


class Context(NamedTuple):
    scope: Scope
    file: SourceFile
    caller: Location | None = None
    depth: int = 0


class Listener(Protocol):
    def label(self, name: Node, line: Line, context: Context) -> None: ...
    def statement(self, node: Node, line: Line, context: Context) -> None: ...
    def table(self, table: SourceFile | list[int]) -> None: ...
    def error(self, error: LineError, line: Line, context: Context) -> None: ...


class _Macro(NamedTuple):
    parameters: list[str]
    block: Block
    file: SourceFile


class Preprocessor:
    def __init__(
        self, listener: Listener, warnings: list[Diagnostic], chip: Chip, snapshot: disk.Snapshot
    ) -> None:
        self._chip, self._snapshot = chip, snapshot
        self._conditions = Conditions()
        self.named_files: dict[str, None] = {}  # Those in inactive blocks count too.
        self.macros: dict[str, _Macro] = {}
        self.ports: list[Port] = []
        self.sources: dict[str, str] = {}
        self._listener = listener
        self._warnings = warnings
        self._globals = Scope(chip=chip)
        self._given: Defines = {}
        self._files: dict[str, list[Line | Block]] = {}
        self._including: list[str] = []
        self._source_bytes = self._lines = self._characters = 0

    def run(self, source: str, file: SourceFile, defines: Defines) -> None:
        for name, value in defines.items():
            self._globals.names[name] = self._given_value(name, value)
        self._given = defines
        self._including = [os.path.realpath(file.path)] if file.path else []
        self._expand(self._nest(source, file), Context(self._globals, file))
        self._warnings += self._conditions.hidden_branches()
        for name, warning in self._conditions.left_on(self._globals).items():
            self._warnings.append(warning)
            if defines.get(name) is False:
                caution(warning.message)
        used = set(self._globals.consulted)
        if isinstance(defines, SharedDefines):
            used.update(re.findall(r"\w+", re.sub("#.*", "", "\n".join(self.sources.values()))))
        for name in defines:
            if name not in used:
                nearest = did_you_mean(name, self._globals.consulted)
                message = (
                    f"'{name}' is defined for this run, but the program never uses it{nearest}"
                )
                self._warnings.append(Diagnostic("warning", message, Location(file.name)))

    def constants(self) -> dict[str, int]:
        """Gives the definitions that stand for a number once the whole source is read."""
        numbers = {}
        for name in self._globals.names:
            with suppress(LineError):
                numbers[name] = int(self._globals.integer(Node("name", name, 0)))
        return numbers

    def _given_value(self, name: str, value: object) -> Binding:
        try:
            _check_name(Node("name", name, 0), any_word=value is None)
            if value is None:
                return None
            code, _ = clean(value if isinstance(value, str) else str(_index(value)))
            if len(code) > limits.STATEMENT_CHARACTERS:
                raise LineError("its value is too long")
            labels, body = parse_line(code)
            if body is None or labels:
                raise LineError("expected a value after '='")
            return self._globals.bind(body)
        except LineError as error:
            hint = "" if value is None else "; a value is a number, a keyword or '\"text\"'"
            raise InputError(f"cannot define '{name}': {error}{hint}") from None

    def _nest(self, source: str, file: SourceFile) -> list[Line | Block]:
        self.sources[file.name] = source
        self._source_bytes += len(source)
        if self._source_bytes > limits.SOURCE_BYTES:
            message = f"a program and its includes may have {limits.SOURCE_BYTES >> 20} MiB"
            raise AssemblyError(message, Location(file.name))
        return nest(self._noting_files(logical_lines(source, file.name, self._warnings), file))

    def _noting_files(self, lines: Iterator[Line], file: SourceFile) -> Iterator[Line]:
        for line in lines:
            if line.directive and (named := _NAMES_A_FILE.match(line.code)):
                self._named(file, named[2])
            yield line

    def _named(self, source: SourceFile, name: str) -> SourceFile:
        file = source.beside(name)
        self.named_files[str(file.path)] = None
        return file

    def _expand(self, items: list[Line | Block], context: Context) -> None:
        for item in items:
            if isinstance(item, Block):
                self._block(item, context)
            elif item.directive:
                with self._stopping_at(item, context):
                    self._directive(self._parse_directive(item), item, context)
            else:
                self._statement(item, context)

    @contextmanager
    def _stopping_at(self, line: Line, context: Context) -> Iterator[None]:
        """Ends the assembly at a bad directive, since what follows would only echo the fault."""
        try:
            yield
        except LineError as error:
            message = hints.with_comment_hint(str(error), line.code, context.scope)
            raise AssemblyError(message, line.locate(error.offset, context.caller)) from None
        except InputError as error:
            if error.location:
                raise
            raise AssemblyError(error.message, line.locate(None, context.caller)) from None

    def _count(self, line: Line) -> None:
        self._lines += 1
        self._characters += len(line.code)
        if self._lines > limits.EXPANDED_LINES or self._characters > limits.EXPANDED_CHARACTERS:
            raise AssemblyError(
                f"the program expands past the limit of {limits.EXPANDED_LINES:,} lines "
                f"or {limits.EXPANDED_CHARACTERS >> 20} MiB: loop with a counter and a branch",
                line.locate(),
            )

    def _parse(self, line: Line) -> ParsedLine:
        if line.fault:
            raise LineError(*line.fault)
        self._count(line)
        try:
            return parse_line(line.code)
        except LineError as error:
            hint = hints.syntax_hint(line.code, line.pieces[0].raw)
            raise LineError(f"{error}{hint}", error.offset) from None

    def _parse_directive(self, line: Line) -> tuple[Node, ...]:
        body = self._parse(line).body
        assert body is not None
        word, parts = str(line.directive), body.children
        if bool(parts) == (word in ("else", "endif", "endmacro", "endfor")):
            raise _usage_error(word, parts[0] if parts else body)
        return parts

    def _statement(self, line: Line, context: Context) -> None:
        try:
            labels, body = self._parse(line)
            for label in labels:
                self._listener.label(label, line, context)
            if body is None:
                return
            if body.kind == "directive":
                raise LineError("a directive stands alone on its line", body.offset)
            macro = (
                self.macros.get(body.value.lstrip("`")) if body.kind in ("name", "call") else None
            )
            if macro:
                self._call(macro, body, line, context)
            else:
                self._listener.statement(body, line, context)
        except LineError as error:
            self._listener.error(error, line, context)

    def _deeper(self, context: Context, line: Line) -> int:
        if context.depth >= limits.NESTING_DEPTH:
            message = f"includes, macros and loops nest deeper than {limits.NESTING_DEPTH}"
            raise AssemblyError(message, line.locate(None, context.caller))
        return context.depth + 1

    def _directive(self, parts: tuple[Node, ...], line: Line, context: Context) -> None:
        scope, first = context.scope, parts[0]
        if line.directive in ("define", "undef"):
            name = _check_name(first, any_word=not parts[1:])
            if scope.owner(name) not in (None, self._globals):
                raise LineError(f"'{name}' is a parameter or a loop's variable here", first.offset)
            if name in self._given:  # The run's own definition wins.
                return
            if line.directive == "undef":
                self._globals.names.pop(name, None)
            else:
                self._globals.names[name] = scope.bind(parts[1]) if parts[1:] else None
        elif line.directive == "include":
            self._include(self._named(context.file, file_name(first, scope)), line, context)
        elif line.directive in ("input", "output"):
            self.ports += read_ports(
                line.directive, first, scope, line.locate(None, context.caller), self._chip
            )
        elif line.directive == "error":
            raise LineError(str(scope.value(first)))
        elif first.kind == "sequence":
            self._listener.table([scope.integer(entry) for entry in _positional(first, "cdt")])
        else:
            self._listener.table(self._named(context.file, file_name(first, scope)))

    def _include(self, file: SourceFile, line: Line, context: Context) -> None:
        assert file.path is not None
        if "\0" in file.name:
            raise LineError("a file's name cannot hold control characters")
        identity = os.path.realpath(file.path)
        if identity in self._including:
            raise LineError(f"{file.name} includes itself")
        if identity not in self._files:
            data = self._snapshot.read(file.path, limits.SOURCE_BYTES)
            self._files[identity] = self._nest(text.decode_text(data, file.name), file)
        self._including.append(identity)
        self._expand(
            self._files[identity], context._replace(file=file, depth=self._deeper(context, line))
        )
        self._including.pop()

    def _block(self, block: Block, context: Context) -> None:
        *sections, closer = block.sections
        with self._stopping_at(closer.head, context):
            self._parse_directive(closer.head)
        chosen = None
        for section in sections:
            head = section.head
            with self._stopping_at(head, context):
                parts = self._parse_directive(head)
                if head.directive == "macro":
                    self._define_macro(parts[0], block, context)
                elif head.directive == "for":
                    self._loop(parts, block, context)
                elif chosen is None and self._conditions.holds(section, parts, context.scope):
                    chosen = section.body
                else:
                    self._conditions.passed_over(section)
        self._expand(chosen or [], context)

    def _loop(self, parts: tuple[Node, ...], block: Block, context: Context) -> None:
        name, values = _check_name(parts[0]), parts[1]
        passes: range | list[Binding]
        if values.kind == "sequence":
            passes = [context.scope.bind(item) for item in _positional(values, "for")]
        elif values.kind == "call" and values.value.lower() == "range":
            bounds = [context.scope.integer(bound) for bound in _positional(values, "for")]
            if not 1 <= len(bounds) <= 3 or bounds[2:] == [0]:
                raise _usage_error("for", values)
            passes = range(*bounds)
            if passes[limits.EXPANDED_LINES :]:
                raise LineError(f"a loop may unroll {limits.EXPANDED_LINES:,} times", values.offset)
        else:
            raise _usage_error("for", values)
        depth = self._deeper(context, block.opener)
        for value in passes:
            self._count(block.sections[-1].head)
            scope = Scope(context.scope)
            scope.names[name] = value
            self._expand(
                block.sections[0].body, Context(scope, context.file, context.caller, depth)
            )

    def _define_macro(self, head: Node, block: Block, context: Context) -> None:
        if head.kind not in ("name", "call"):
            raise _usage_error("macro", head)
        name = _check_name(head._replace(kind="name"))
        if name.lower() in MNEMONICS:
            raise LineError(f"'{name}' is an instruction: choose another name", head.offset)
        if (earlier := self.macros.get(name)) and earlier.block is not block:
            message = f"the macro '{name}' is already defined at {earlier.block.opener.locate()}"
            raise LineError(message, head.offset)
        parameters = [_check_name(parameter) for parameter in _positional(head, "macro")]
        if len(set(parameters)) < len(parameters):
            raise LineError("two parameters have the same name", head.offset)
        self.macros[name] = _Macro(parameters, block, context.file)

    def _call(self, macro: _Macro, call: Node, line: Line, context: Context) -> None:
        usage = f"expected {call.value} ({', '.join(macro.parameters)})"
        scope = Scope(self._globals)
        for index, argument in enumerate(call.children):
            name = argument.value or "".join(macro.parameters[index : index + 1])
            if name in scope.names:
                raise LineError(f"{name} is given twice; {usage}", argument.offset)
            if name not in macro.parameters:
                fault = f"there is no parameter '{name}'" if name else "too many arguments"
                raise LineError(f"{fault}; {usage}", argument.offset)
            scope.names[name] = context.scope.bind(argument.children[0])
        if missing := [name for name in macro.parameters if name not in scope.names]:
            raise LineError(f"missing argument: {', '.join(missing)}; {usage}", call.offset)
        caller = line.locate(call.offset, context.caller)
        inner = Context(scope, macro.file, caller, self._deeper(context, line))
        self._expand(macro.block.sections[0].body, inner)


def _index(value: object) -> int:
    if not isinstance(value, numbers.Integral) or abs(int(value)) >> limits.CONSTANT_BITS:
        raise LineError(f"its value is no integer of up to {limits.CONSTANT_BITS} bits")
    return int(value)


def _usage_error(directive: str, node: Node) -> LineError:
    return LineError(f"expected {hints.DIRECTIVE_USAGE[directive]}", node.offset)


def _positional(node: Node, directive: str) -> list[Node]:
    for argument in node.children:
        if argument.value:
            raise _usage_error(directive, argument)
    return [argument.children[0] for argument in node.children]


def _check_name(node: Node, *, any_word: bool = False) -> str:
    name = node.value
    pattern = r"\w+([-.]\w+)*" if any_word else r"[^\W\d]\w*"
    if node.kind != "name" or not isinstance(name, str) or not re.fullmatch(pattern, name):
        raise LineError("expected a name of letters, digits and '_'", node.offset)
    if name in (*REGISTERS, "if", "not", "and", "or"):
        raise LineError(f"'{name}' is a word of the language: choose another name", node.offset)
    return name
