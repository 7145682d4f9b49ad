"""The conditions on operands that rows of the instruction table name. Each raises `RuleError`."""

from collections.abc import Callable, Mapping
from typing import Any

from sapphire_sim.isa.architecture import DIMENSIONS, Ring, is_prime
from sapphire_sim.support import limits

Operands = Mapping[str, Any]
Constraint = Callable[[Operands], None]
RingConstraint = Callable[[Operands, Ring], None]


class RuleError(Exception):
    """A broken rule. Whoever catches it knows where the instruction stands."""

    def __init__(self, message: str, operand: str | None = None) -> None:
        super().__init__(message)
        self.operand = operand


def both_counters_or_neither(values: Operands) -> None:
    if ("c0" in values) != ("c1" in values):
        raise RuleError("give both c0 and c1, or neither to use the counters as they are")


def psi_is_a_root(values: Operands) -> None:
    n, q, psi = values["n"], values["q"], values.get("psi")
    if psi is not None and (psi >= q or pow(psi, n, q) != q - 1):
        raise RuleError(f"psi must be below q and satisfy psi**{n} = -1 (mod {q})", "psi")


def bitlen_holds_eta(values: Operands) -> None:
    least = (2 * values["eta"]).bit_length()
    if values.get("bitlen", least) < least:
        raise RuleError(f"bitlen must be at least {least} to hold 2 * eta", "bitlen")


def _require_below(name: str, value: int, limit: int) -> None:
    if not 0 <= value < limit:
        raise RuleError(f"{name} must be 0 to {limit - 1} here, not {value}", name)


def index_below_n(values: Operands, ring: Ring) -> None:
    _require_below("index", values["index"], ring.n)


def weight_below_n(values: Operands, ring: Ring) -> None:
    _require_below("m", values["m"], ring.n)


def weights_below_n(values: Operands, ring: Ring) -> None:
    if (total := values["m0"] + values["m1"]) >= ring.n:
        raise RuleError(f"m0 + m1 must be at most {ring.n - 1} here, not {total}", "m0")


def eta_below_q(values: Operands, ring: Ring) -> None:
    _require_below("eta", values["eta"], ring.q)


def enough_words_accepted(values: Operands, ring: Ring) -> None:
    most = (limits.SAMPLER_WORDS * (2 * values["eta"] + 1) // ring.n).bit_length() - 1
    if values.get("bitlen", 0) > most:
        message = f"nearly every word would be rejected: bitlen must be at most {most} here"
        raise RuleError(message, "bitlen")


def encoding_fits(values: Operands, ring: Ring) -> None:
    encoding = values["encoding"]
    if encoding.startswith("TRUNC_256") and ring.n < 256:
        raise RuleError(f"{encoding} needs n of 256 or more, not {ring.n}", "encoding")
    if encoding == "TRUNC_256_MSB" and ring.q < 4:
        raise RuleError(f"{encoding} needs q of 4 or more, not {ring.q}", "encoding")


def roots_exist(values: Operands, ring: Ring) -> None:
    n, q, _ = ring
    if not is_prime(q):
        raise RuleError(f"transforms need a prime q, and {q} is not prime")
    if q % (2 * n) != 1:
        fitting = [size for size in DIMENSIONS if q % (2 * size) == 1]
        cure = f"it allows n up to {fitting[-1]}" if fitting else "choose another prime"
        raise RuleError(f"q = {q} has no root of unity of order 2n = {2 * n}: {cure}")
