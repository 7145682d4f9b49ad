"""What each instruction does. A handler takes its table row's operands, in their order.

A sampler returns the number of words that it drew, and a branch whether it is taken. Operands
are already checked, and what is read, written or clobbered is tracked before a handler runs.
Each serves one run and a batch alike: state.py says how a batch is held.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from sapphire_sim.core import alu, ntt, samplers
from sapphire_sim.core.generators import stream_of
from sapphire_sim.core.hazards import Core
from sapphire_sim.core.sha3 import Message
from sapphire_sim.core.state import Notice, in_all_lanes
from sapphire_sim.isa.architecture import COUNTER_BITS, SEED_BYTES, UNITS, Ring

Handler = Callable[..., Any]
HANDLERS: dict[str, Handler] = {}

_COUNTER_MASK = (1 << COUNTER_BITS) - 1


def _handles(*names: str) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        HANDLERS.update(dict.fromkeys(names, handler))
        return handler

    return register


def _register(value: Any) -> Any:
    """Converts a NumPy scalar, or one value for each lane, to the form that a register holds."""
    return value.astype(np.int64)[:, None] if value.ndim else int(value)


# A tiled product changes ring thousands of times, and a named tuple is slow to make.
_ring = functools.lru_cache(maxsize=64)(Ring)


@_handles("config")
def _config(core: Core, n: int, q: int, psi: int | None) -> None:
    if q < core.ring.q:
        core.mark_all_unchecked()
    core.configure(_ring(n, q, psi))


@_handles("clock_config")
def _clock_config(core: Core, keccak: str, ntt: str, sampler: str) -> None:
    settings = zip(UNITS, (keccak, ntt, sampler), strict=True)
    core.gated = frozenset(unit for unit, setting in settings if setting == "GATE")


@_handles("nop", "end")
def _nothing(core: Core) -> None:
    pass


@_handles("branch")
def _branch(core: Core, relation: str, value: int, target: int) -> bool:
    taken = (core.registers["flag"] == value) == (relation == "==")
    return taken if isinstance(taken, bool) else bool(in_all_lanes(taken))


@_handles("set_counter", "set_register")
def _set(core: Core, register: str, value: int) -> None:
    core.registers[register] = value


@_handles("step_counter")
def _step_counter(core: Core, counter: str, sign: str, value: int) -> None:
    step = value if sign == "+" else -value
    core.registers[counter] = (core.registers[counter] + step) & _COUNTER_MASK


@_handles("reg_from_tmp")
def _reg_from_tmp(core: Core) -> None:
    core.registers["reg"] = core.registers["tmp"]


@_handles("tmp_modular")
def _tmp_modular(core: Core, op: str) -> None:
    registers = core.registers
    registers["tmp"] = alu.modular(op, registers["tmp"], registers["reg"], core.ring.q)


@_handles("tmp_bitwise")
def _tmp_bitwise(core: Core, op: str) -> None:
    core.registers["tmp"] = alu.bitwise(op, core.registers["tmp"], core.registers["reg"])


@_handles("compare_counter", "compare_register")
def _compare(core: Core, register: str, value: int) -> None:
    held = core.registers[register]
    core.registers["flag"] = 1 * (held > value) - (held < value)


@_handles("read_coefficient")
def _read_coefficient(core: Core, poly: int, index: int) -> None:
    core.registers["reg"] = _register(core.coefficient(poly, index))


@_handles("read_at_counter")
def _read_at_counter(core: Core, poly: int, counter: str) -> None:
    _read_coefficient(core, poly, core.registers[counter] % core.ring.n)


@_handles("write_coefficient")
def _write_coefficient(core: Core, poly: int, index: int) -> None:
    core.set_coefficient(poly, index, core.registers["reg"])


@_handles("write_at_counter")
def _write_at_counter(core: Core, poly: int, counter: str) -> None:
    _write_coefficient(core, poly, core.registers[counter] % core.ring.n)


def _reduction(kernel: Callable[[alu.Poly, int], Any]) -> Handler:
    def handler(core: Core, poly: int) -> None:
        core.registers["reg"] = _register(kernel(core.poly(poly), core.ring.q))

    return handler


HANDLERS["max"] = _reduction(alu.infinity_norm)
HANDLERS["sum"] = _reduction(alu.centred_sum)
HANDLERS["sum_elems"] = _reduction(alu.modular_sum)


@_handles("eq_check")
def _eq_check(core: Core, poly0: int, poly1: int) -> None:
    core.registers["flag"] = _register((core.poly(poly0) == core.poly(poly1)).all(axis=-1))


@_handles("inf_norm_check")
def _inf_norm_check(core: Core, poly: int, bound: int) -> None:
    core.registers["reg"] = bound
    core.registers["flag"] = _register(alu.infinity_norm(core.poly(poly), core.ring.q) <= bound)


@_handles("transform")
def _transform(core: Core, mode: str, poly_dst: int, poly_src: int) -> None:
    ntt.transform(core.poly(poly_src), mode, core.ring, core.poly(poly_dst))


@_handles("mult_psi")
def _mult_psi(core: Core, poly: int) -> None:
    values = core.poly(poly)
    ntt.mult_psi(values, core.ring, values)


@_handles("mult_psi_inv")
def _mult_psi_inv(core: Core, poly: int) -> None:
    values = core.poly(poly)
    ntt.mult_psi(values, core.ring, values, inverse=True)


@_handles("init")
def _init(core: Core, poly: int) -> None:
    core.poly(poly).fill(0)


@_handles("poly_copy")
def _poly_copy(core: Core, poly_dst: int, poly_src: int) -> None:
    core.poly(poly_dst)[...] = core.poly(poly_src)


@_handles("poly_modular")
def _poly_modular(core: Core, op: str, poly_dst: int, poly_src: int) -> None:
    destination = core.poly(poly_dst)
    alu.modular(op, core.poly(poly_src), destination, core.ring.q, destination)


@_handles("poly_bitrev")
def _poly_bitrev(core: Core, op: str, poly_dst: int, poly_src: int) -> None:
    core.poly(poly_dst)[...] = core.poly(poly_src).take(ntt.bit_reversal(core.ring.n), axis=-1)


@_handles("const_modular")
def _const_modular(core: Core, op: str, poly_dst: int, poly_src: int) -> None:
    source, constant = core.poly(poly_src), core.registers["reg"]
    alu.modular(op.removeprefix("CONST_"), source, constant, core.ring.q, core.poly(poly_dst))


@_handles("const_bitwise")
def _const_bitwise(core: Core, op: str, poly_dst: int, poly_src: int) -> None:
    core.poly(poly_dst)[...] = alu.bitwise(
        op.removeprefix("CONST_"), core.poly(poly_src), core.registers["reg"]
    )


@_handles("shift_poly")
def _shift_poly(core: Core, ring: str, poly_dst: int, poly_src: int) -> None:
    source, negacyclic = core.poly(poly_src), ring == "x^N+1"
    if negacyclic and (wrapped := int(source[..., -1].max())) >= core.ring.q:
        core.warn_unreduced(f"the last coefficient of polynomial {poly_src}", wrapped)
    core.poly(poly_dst)[...] = alu.times_x(source, core.ring.q, negacyclic=negacyclic)


def _sampler(kernel: Callable[..., samplers.Sampled]) -> Handler:
    def handler(
        core: Core, prng: str, seed: str, c0: int | None, c1: int | None, *rest: Any
    ) -> Any:
        registers = core.registers
        if c0 is not None:
            registers["c0"], registers["c1"] = c0, c1
        elif core.lanes:
            counters = np.asarray(registers["c0"] << COUNTER_BITS | registers["c1"])
            registers["c0"], registers["c1"] = divmod(in_all_lanes(counters), 1 << COUNTER_BITS)
        generator = core.chip.generators[prng].name
        stream = stream_of(generator, registers[seed], registers["c0"], registers["c1"])
        *parameters, poly = rest
        core.poly(poly)[...], words_used = kernel(stream, core.ring.n, core.ring.q, *parameters)
        return words_used if isinstance(words_used, int) or words_used.ndim else int(words_used)

    return handler


HANDLERS["bin_sample"] = _sampler(samplers.binomial)
HANDLERS["tri_sample_1"] = _sampler(samplers.trinary_weight)
HANDLERS["tri_sample_3"] = _sampler(samplers.trinary_density)
_rejection = _sampler(samplers.rejection)
_cumulative = _sampler(samplers.cumulative)
_uniform = _sampler(samplers.uniform)
_trinary_counts = _sampler(samplers.trinary_counts)


@_handles("rej_sample")
def _rej_sample(core: Core, prng: str, seed: str, c0: int | None, c1: int | None, poly: int) -> Any:
    return _rejection(core, prng, seed, c0, c1, core.chip.rejection_bound(core.ring.q), poly)


@_handles("cdt_sample")
def _cdt_sample(core: Core, *operands: Any) -> Any:
    *stream, r, s, poly = operands
    assert core.cdt is not None
    return _cumulative(core, *stream, r, core.cdt[:s], poly)


@_handles("uni_sample")
def _uni_sample(core: Core, *operands: Any) -> Any:
    *_, eta, _bitlen, _poly = operands
    core.registers["reg"] = eta
    return _uniform(core, *operands)


@_handles("tri_sample_2")
def _tri_sample_2(core: Core, *operands: Any) -> Any:
    *_, m0, m1, _poly = operands
    core.registers["reg"] = m0 + 4096 * m1
    return _trinary_counts(core, *operands)


@_handles("sha3_init")
def _sha3_init(core: Core) -> None:
    core.message = Message()


def _absorb(width: int) -> Handler:
    def handler(core: Core, source: str | int) -> None:
        if isinstance(source, str):
            data = core.registers[source]
        else:
            words = core.poly(source).astype(">u4")
            data = words.tobytes() if words.ndim == 1 else [row.tobytes() for row in words]
        core.message.absorb(data, width, core.position)

    return handler


HANDLERS["absorb_seed_256"] = HANDLERS["absorb_poly_256"] = _absorb(256)
HANDLERS["absorb_seed_512"] = HANDLERS["absorb_poly_512"] = _absorb(512)


def _digest(core: Core, width: int) -> list[bytes]:
    """Gives the digest of each lane's message, and starts a new message."""
    message, core.message = core.message, Message()
    for other, position in message.absorbed_by.items():
        if other != width:
            text = (
                f"the absorb at {{cause}} is for SHA3-{other}; "
                f"this digest hashes the whole message with SHA3-{width}"
            )
            core.notify(Notice("width", core.position, text, position))
    return message.digests(width, core.lanes or 1)


@_handles("digest_256")
def _digest_256(core: Core, seed: str) -> None:
    core.registers[seed] = core.as_seeds(_digest(core, 256))


@_handles("digest_512")
def _digest_512(core: Core) -> None:
    digests = _digest(core, 512)
    core.registers["r0"] = core.as_seeds([digest[:SEED_BYTES] for digest in digests])
    core.registers["r1"] = core.as_seeds([digest[SEED_BYTES:] for digest in digests])
