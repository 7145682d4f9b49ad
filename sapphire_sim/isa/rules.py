"""What makes an instruction valid. The assembler, the decoder and the core all ask here."""

from collections.abc import Sequence

from sapphire_sim.errors import one_of
from sapphire_sim.isa.architecture import DIMENSIONS, PROGRAM_MEMORY_WORDS, Ring, is_prime
from sapphire_sim.isa.spec import Instruction, Kind, Operand
from sapphire_sim.support import limits


class RuleError(Exception):
    """A broken rule. Whoever catches it knows where the instruction stands."""

    def __init__(self, message: str, operand: str | None = None) -> None:
        super().__init__(message)
        self.operand = operand


def describe_allowed(operand: Operand) -> str:
    allowed = operand.allowed
    if isinstance(allowed, range):
        return f"{allowed[0]} to {allowed[-1]}"
    return one_of(f"1/{x}" if operand.kind is Kind.RECIPROCAL else x for x in allowed)


def check_operands(instruction: Instruction) -> None:
    """The rules that hold in every ring."""
    spec, values = instruction
    for name, value in values.items():
        operand = spec.operand[name]
        if operand.kind is Kind.FILE:
            _check_file_name(name, value)
        elif value not in operand.allowed:
            shown = f"1/{value}" if operand.kind is Kind.RECIPROCAL else value
            raise RuleError(f"{name} must be {describe_allowed(operand)}, not {shown}", name)
    if ("c0" in values) != ("c1" in values):
        raise RuleError("give both c0 and c1, or neither to use the counters as they are")
    if "psi" in values:
        n, q, psi = values["n"], values["q"], values["psi"]
        if psi >= q or pow(psi, n, q) != q - 1:
            raise RuleError(f"psi must be below q and satisfy psi**{n} = -1 (mod {q})", "psi")
    if "bitlen" in values and values["bitlen"] < (least := (2 * values["eta"]).bit_length()):
        raise RuleError(f"bitlen must be at least {least} to hold 2 * eta", "bitlen")


def _check_file_name(operand: str, name: str) -> None:
    if not name.strip() or name.endswith(("/", "\\")):
        raise RuleError('expected a file\'s name, such as "data/key.npy"', operand)
    if any(c < " " or "\ud800" <= c <= "\udfff" or c in "\x85\u2028\u2029" for c in name):
        raise RuleError("a file's name cannot hold control characters", operand)
    if '"' in name and "'" in name:
        raise RuleError("a file's name cannot hold both kinds of quote", operand)


def needs_ring(instruction: Instruction) -> bool:
    spec = instruction.spec
    return bool(spec.slots) or spec.modular or "encoding" in spec.operand


def check_in_ring(instruction: Instruction, ring: Ring | None) -> None:
    """The rules that depend on the `config` in force, if any is."""
    if not needs_ring(instruction):
        return
    if ring is None:
        raise RuleError("this needs n and q: put `config (n = ..., q = ...)` before it")
    spec, values = instruction
    _check_slots(instruction, ring)
    if "ntt" in spec.units:
        _check_roots_exist(ring)
    for name, limit in ("index", ring.n), ("m", ring.n), ("eta", ring.q):
        if not 0 <= values.get(name, 0) < limit:
            raise RuleError(f"{name} must be 0 to {limit - 1} here, not {values[name]}", name)
    if (total := values.get("m0", 0) + values.get("m1", 0)) >= ring.n:
        raise RuleError(f"m0 + m1 must be at most {ring.n - 1} here, not {total}", "m0")
    if "bitlen" in values:
        most = (limits.SAMPLER_WORDS * (2 * values["eta"] + 1) // ring.n).bit_length() - 1
        if values["bitlen"] > most:
            message = f"nearly every word would be rejected: bitlen must be at most {most} here"
            raise RuleError(message, "bitlen")
    encoding = values.get("encoding", "")
    if encoding.startswith("TRUNC_256") and ring.n < 256:
        raise RuleError(f"{encoding} needs n of 256 or more, not {ring.n}", "encoding")
    if encoding == "TRUNC_256_MSB" and ring.q < 4:
        raise RuleError(f"{encoding} needs q of 4 or more, not {ring.q}", "encoding")


def _check_slots(instruction: Instruction, ring: Ring) -> None:
    spec, values = instruction
    for name in spec.slots:
        if not 0 <= values[name] < ring.slots:
            raise RuleError(
                f"there is no polynomial {values[name]}: "
                f"with n = {ring.n} they are 0 to {ring.slots - 1}",
                name,
            )
    if spec.opposite_banks and ring.same_bank(*(values[name] for name in spec.slots)):
        first, second = spec.slots
        half = ring.slots // 2
        raise RuleError(
            f"{first} = {values[first]} and {second} = {values[second]} are in the same bank: "
            f"one must be 0 to {half - 1} and the other {half} to {ring.slots - 1}",
            first,
        )


def _check_roots_exist(ring: Ring) -> None:
    n, q, _ = ring
    if not is_prime(q):
        raise RuleError(f"transforms need a prime q, and {q} is not prime")
    if q % (2 * n) != 1:
        fitting = [size for size in DIMENSIONS if q % (2 * size) == 1]
        cure = f"it allows n up to {fitting[-1]}" if fitting else "choose another prime"
        raise RuleError(f"q = {q} has no root of unity of order 2n = {2 * n}: {cure}")


def too_long(words: Sequence[int]) -> str | None:
    """Why the chip cannot hold them, if it cannot. The cure is the caller's to add."""
    if len(words) <= PROGRAM_MEMORY_WORDS:
        return None
    return f"the program has {len(words)} words, and the chip holds {PROGRAM_MEMORY_WORDS}"


def check_table(instruction: Instruction, cdt: Sequence[int] | None) -> None:
    """The rules between a `cdt_sample` and its table."""
    if instruction.spec.name != "cdt_sample":
        return
    if cdt is None:
        raise RuleError('cdt_sample needs a table: pass --cdt FILE, or write `cdt "FILE"')
    r, s = instruction.operands["r"], instruction.operands.get("s", len(cdt))
    if s > len(cdt):
        raise RuleError(f"s must be at most the CDT's {len(cdt)} entries, not {s}", "s")
    if (largest := cdt[s - 1]) > 1 << (r - 1):
        raise RuleError(
            f"the CDT's entry {largest} is above 2**(r - 1) = {1 << (r - 1)}: "
            f"this table needs r = {(largest - 1).bit_length() + 1} or more",
            "r",
        )
