"""Finds a statement's row in the instruction table, and the values of its operands."""

import functools
import re
from typing import Any, NamedTuple

from sapphire_sim.asm import hints
from sapphire_sim.asm.scope import CHIP_FUNCTIONS, FUNCTIONS, NotConstantError, Quotient, Scope
from sapphire_sim.asm.syntax import LineError, Node
from sapphire_sim.errors import did_you_mean, one_of
from sapphire_sim.isa.architecture import REGISTERS
from sapphire_sim.isa.rules import describe_allowed
from sapphire_sim.isa.spec import Instruction, InstructionSpec, Kind, Operand
from sapphire_sim.isa.table import MNEMONICS, OPERATOR_NAMES, SPECS

_COUNTERS = ("c0", "c1")
# A bare word after `=` that starts like one of these is a misspelt instruction, and no constant.
_BARE_STEMS = tuple(
    spec.mnemonic.partition("_")[0] for spec in SPECS.values() if spec.result and not spec.arguments
)


class LabelUse(NamedTuple):
    name: str
    scope: Scope
    offset: int


class Match(NamedTuple):
    instruction: Instruction  # A branch still lacks its target.
    offsets: dict[str, int]  # of each operand
    label: LabelUse | None = None


def match_statement(node: Node, scope: Scope) -> Match:
    if node.kind == "branch":
        return _branch(node, scope)
    if node.kind == "assignment":
        *targets, source = node.children
        if _is_instruction(source, scope):
            return _call(source, targets, scope)
        return _assignment(targets, source, scope)
    if node.kind in ("name", "call"):
        return _call(node, [], scope)
    raise LineError("expected an instruction", node.offset)


def _is_instruction(source: Node, scope: Scope) -> bool:
    if source.kind == "call":
        name, named = source.value.lower(), any(argument.value for argument in source.children)
        if name in FUNCTIONS and name in MNEMONICS:
            return named or len(source.children) < 2
        return name not in (*FUNCTIONS, *CHIP_FUNCTIONS, "defined")
    if source.kind != "name" or scope.owner(source.value):
        return False
    return source.value.lower() in MNEMONICS or source.value.lower().startswith(_BARE_STEMS)


def _spelling(node: Node) -> str:
    """Gives the text of a possible keyword, since `SHAKE-256` and `x^N+1` parse as expressions."""
    if node.kind == "binary":
        return str(node.value).join(map(_spelling, node.children))
    return str(node.value) if node.kind in ("name", "number", "string") else "..."


@functools.lru_cache(maxsize=1024)
def _fold(keyword: str) -> str:
    """Normalises a keyword, so that letter case and the marks between its parts do not matter."""
    return re.sub(r"[\s^{}]|\*\*|(?<=SHAKE)[-_]", "", keyword.upper())


def _keyword(node: Node, scope: Scope, choices: tuple[str, ...]) -> str | None:
    if choices[0] in REGISTERS:
        register = _register(node, scope)
        return register if register in choices else None
    spelling = _fold(_spelling(scope.unwrap(node)[0]))
    return next((choice for choice in choices if _fold(choice) == spelling), None)


def _register(node: Node, scope: Scope) -> str | None:
    """Gives the register that a node names, if any. A definition such as `TMP` hides it."""
    node, scope = scope.unwrap(node)
    if node.kind == "name" and node.value.lower() in REGISTERS and not scope.owner(node.value):
        return str(node.value.lower())
    return None


def _wrong_keyword(name: str, node: Node, scope: Scope, choices: tuple[str, ...]) -> LineError:
    found = _spelling(scope.unwrap(node)[0])[:40]
    nearest = did_you_mean(found, choices) if len(choices) > 4 else ""
    return LineError(f"{name} must be {one_of(choices)}, not '{found}'{nearest}", node.offset)


def _value(operand: Operand, node: Node, scope: Scope) -> Any:
    if operand.kind is Kind.KEYWORD:
        choices = tuple(map(str, operand.allowed))
        if keyword := _keyword(node, scope, choices):
            return keyword
        raise _wrong_keyword(operand.name, node, scope, choices)
    if operand.kind is Kind.FILE:
        return file_name(node, scope)
    value = scope.integer(node)
    if operand.kind is Kind.RECIPROCAL:
        top, bottom = value.parts if isinstance(value, Quotient) else (0, 0)
        if top == 0 or bottom % top:
            raise LineError(f"{operand.name} must be {describe_allowed(operand)}", node.offset)
        return bottom // top
    return int(value)


def file_name(node: Node, scope: Scope) -> str:
    name: int | str = 0
    try:
        name = scope.value(node)
    except NotConstantError as error:
        if scope.unwrap(node)[0].kind == "fstring" or "did you mean" in str(error):
            raise
    if not isinstance(name, str):
        raise LineError('expected a file\'s name in quotes, such as "data/key.npy"', node.offset)
    # Forward slashes let a program from Windows run anywhere.
    return name.strip().replace("\\", "/")


def _build(spec: InstructionSpec, nodes: dict[str, Node], scope: Scope, **known: Any) -> Match:
    values = {name: _value(spec.operand[name], node, scope) for name, node in nodes.items()}
    offsets = {name: node.offset for name, node in nodes.items()}
    return Match(Instruction(spec, values | known), offsets)


def _call(node: Node, targets: list[Node], scope: Scope) -> Match:
    mnemonic = node.value.lower()
    if mnemonic not in MNEMONICS:
        raise UnknownInstructionError(node)
    spec, nodes = _choose_spec(mnemonic, node, scope)
    result = " || ".join(_register(target, scope) or "?" for target in targets)
    if spec.result == "{seed}" and len(targets) == 1:
        nodes["seed"] = targets[0]
    elif result != spec.result:
        offset = targets[0].offset if targets else node.offset
        raise LineError(f"expected {hints.mnemonic_usage(mnemonic)}", offset)
    return _build(spec, nodes, scope)


class UnknownInstructionError(LineError):
    def __init__(self, node: Node) -> None:
        super().__init__(f"there is no instruction or macro '{node.value[:40]}'", node.offset)
        self.name: str = node.value


def _choose_spec(
    mnemonic: str, node: Node, scope: Scope
) -> tuple[InstructionSpec, dict[str, Node]]:
    """Chooses among the rows with one mnemonic, by their operands' names or first keyword."""
    specs = MNEMONICS[mnemonic]
    keys = {argument.value.lower() for argument in node.children if argument.value}
    if len(specs) > 1:
        specs = [f for f in specs if bool(f.slots) == any("poly" in key for key in keys)] or specs
    choices: list[str] = []
    for spec in specs:
        try:
            nodes = _bind_operands(spec, node)
        except LineError as error:
            message = f"{error}; expected {hints.mnemonic_usage(mnemonic)}"
            raise LineError(message, error.offset) from None
        first = spec.arguments[0] if spec.arguments else None
        if first is None or first.kind is not Kind.KEYWORD:
            return spec, nodes
        choices += map(str, first.allowed)
        if _keyword(nodes[first.name], scope, tuple(choices)):
            return spec, nodes
    assert first is not None
    wrong = nodes[first.name]
    if any(other.slots for other in MNEMONICS[mnemonic]) and not spec.slots:
        raise LineError(f"expected {hints.mnemonic_usage(mnemonic)}", wrong.offset)
    raise _wrong_keyword(first.name, wrong, scope, tuple(choices))


def _bind_operands(spec: InstructionSpec, call: Node) -> dict[str, Node]:
    nodes: dict[str, Node] = {}
    names = [operand.name for operand in spec.arguments]
    unnamed = (operand.name for operand in spec.arguments if not operand.named)
    for argument in call.children:
        if argument.value is None:
            name = next(unnamed, None)
            if name is None:
                fault = (
                    "this operand needs its name"
                    if len(nodes) < len(names)
                    else "too many operands"
                )
                raise LineError(fault, argument.offset)
        else:
            name = argument.value.lower()
            if name == "poly" and "poly0" in names:  # The chip paper spells eq_check so.
                name = "poly1" if "poly0" in nodes else "poly0"
            if name not in names or not spec.operand[name].named:
                raise LineError(
                    f"there is no operand '{argument.value[:40]}' here", argument.offset
                )
        if name in nodes:
            raise LineError(f"{name} is given twice", argument.offset)
        nodes[name] = argument.children[0]
    missing = [o.name for o in spec.arguments if o.name not in nodes and not o.optional]
    if missing:
        raise LineError(f"missing operand: {', '.join(missing)}", call.offset)
    return nodes


def _branch(node: Node, scope: Scope) -> Match:
    condition, label = node.children
    spec = SPECS["branch"]
    if not (
        condition.kind == "binary"
        and condition.value in spec.operand["relation"].allowed
        and _register(condition.children[0], scope) == "flag"
    ):
        raise LineError(f"expected {spec.usage()}, after flag = compare (...)", condition.offset)
    match = _build(spec, {"value": condition.children[1]}, scope, relation=condition.value)
    target, home = scope.unwrap(label)
    if target.kind != "name":
        raise LineError("expected a label", label.offset)
    name = target.value.lstrip("`")
    return match._replace(label=LabelUse(name, home, label.offset))


def _assignment(targets: list[Node], source: Node, scope: Scope) -> Match:
    target = targets[0]
    if len(targets) > 1:
        raise LineError(f"expected {SPECS['digest_512'].usage()}", target.offset)
    if target.kind == "coefficient":
        if _register(source, scope) != "reg":
            raise LineError("a coefficient is written from reg only", source.offset)
        return _coefficient("write", target, scope)
    register = _register(target, scope)
    if register is None:
        message = f"expected a register before '=': {one_of(REGISTERS)}; `define names a constant"
        raise LineError(message, target.offset)
    if register == "reg" and source.kind == "coefficient":
        return _coefficient("read", source, scope)
    if register == "reg" and _register(source, scope) == "tmp":
        return _build(SPECS["reg_from_tmp"], {}, scope)
    if register == "tmp" and (match := _tmp_operation(source, scope)):
        return match
    if register in _COUNTERS and (match := _counter_step(register, source, scope)):
        return match
    if register not in (*_COUNTERS, "reg", "tmp") or not _may_be_constant(source, scope):
        raise LineError(f"expected {hints.assignment_usage(register)}", source.offset)
    if register in _COUNTERS:
        return _build(SPECS["set_counter"], {"value": source}, scope, counter=register)
    return _build(SPECS["set_register"], {"value": source}, scope, register=register)


def _may_be_constant(node: Node, scope: Scope) -> bool:
    if node.kind in ("words", "coefficient") or _register(node, scope):
        return False
    return all(_may_be_constant(child, scope) for child in node.children)


def _coefficient(direction: str, node: Node, scope: Scope) -> Match:
    slot, index = node.children
    if node.value.lower() != "poly":
        raise LineError("expected (poly = P)[INDEX]", node.offset)
    if _register(index, scope):
        return _build(SPECS[f"{direction}_at_counter"], {"poly": slot, "counter": index}, scope)
    return _build(SPECS[f"{direction}_coefficient"], {"poly": slot, "index": index}, scope)


def _tmp_operation(source: Node, scope: Scope) -> Match | None:
    if source.kind not in ("binary", "words"):
        return None
    if [_register(side, scope) for side in source.children] != ["tmp", "reg"]:
        return None
    if source.kind == "words":
        op = _keyword(source.value, scope, tuple(OPERATOR_NAMES.values()))
        if op is None:
            raise _wrong_keyword("OP", source.value, scope, tuple(OPERATOR_NAMES.values()))
    else:
        # `and` and `or` parse as operators, and need only be put in capitals.
        op = OPERATOR_NAMES.get(source.value, source.value.upper())
    for spec in SPECS["tmp_modular"], SPECS["tmp_bitwise"]:
        if op in spec.operand["op"].allowed:
            return _build(spec, {}, scope, op=op)
    return None


def _counter_step(counter: str, source: Node, scope: Scope) -> Match | None:
    """Matches a counter's step, if this is one. `c0 = c0 + A - B` steps by A − B."""
    terms = []
    while source.kind == "binary" and source.value in ("+", "-"):
        terms.append((source.value, source.children[1]))
        source = source.children[0]
    if not terms or _register(source, scope) != counter:
        return None
    if not all(_may_be_constant(term, scope) for _, term in terms):
        return None
    step = sum(scope.integer(term) * (1 if sign == "+" else -1) for sign, term in terms)
    first_sign, first_term = terms[-1]
    sign = first_sign if step == 0 else "+" if step > 0 else "-"
    operands = {"counter": counter, "sign": sign, "value": abs(step)}
    return Match(Instruction(SPECS["step_counter"], operands), {"value": first_term.offset})
