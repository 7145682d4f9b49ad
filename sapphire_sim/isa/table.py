"""Every instruction, described once.

The encoder, the decoder, the assembler, the hazard warnings and docs/instructions.md all come
from here. Opcodes and fields are stored in users' files: add to them, never change them.
"""

from typing import Any

from sapphire_sim.isa.architecture import DIMENSIONS, ENTRY_BITS, REGISTERS, UNITS
from sapphire_sim.isa.operands import (
    COUNTER,
    COUNTER_VALUE,
    DST_SRC,
    ENCODING,
    FILE,
    INDEX,
    MESSAGE_ENCODINGS,
    POLY,
    PSI_PREFIX,
    REG_PREFIX,
    REGISTER,
    REGISTER_VALUE,
    SEED,
    STREAM,
    TARGET,
    file,
    keyword,
    number,
    slot,
)
from sapphire_sim.isa.spec import Field, InstructionSpec, Kind, Operand
from sapphire_sim.support import limits


def _spec(
    name: str, opcode: int | None, summary: str, *operands: Operand, **facts: Any
) -> InstructionSpec:
    """A row. Lists of names are given as one string; the mnemonic defaults to the name."""
    if "template" not in facts:
        facts.setdefault("mnemonics", name)
    for key in facts.keys() & {"mnemonics", "reads", "writes", "clobbers", "units"}:
        facts[key] = tuple(facts[key].split())
    return InstructionSpec(name, opcode, summary, operands, **facts)


def _sampler(name: str, opcode: int, summary: str, *parameters: Operand) -> InstructionSpec:
    return _spec(
        name, opcode, summary, *STREAM, *parameters, POLY,
        reads="{seed} c0 c1", writes="{poly}", units="keccak sampler", modular=True,
    )  # fmt: skip


def _poly_op(name: str, opcode: int, summary: str, ops: str, **facts: Any) -> InstructionSpec:
    return _spec(
        name, opcode, summary, keyword("op", 16, *ops.split()), *DST_SRC,
        mnemonics="poly_op", writes="{poly_dst}", opposite_banks=True, **facts,
    )  # fmt: skip


# fmt: off
_CONTROL = (
    _spec("config", 0x08,
          "Selects the dimension and the modulus, and keeps the cache. `psi` must satisfy "
          "ψⁿ = −1 and selects ω = ψ²; without it ω and ψ are the smallest primitive roots.",
          number("n", Field(24, 3), DIMENSIONS),
          number("q", Field(0, ENTRY_BITS), range(2, 1 << ENTRY_BITS)),
          number("psi", Field(0, ENTRY_BITS, PSI_PREFIX), optional=True)),
    _spec("clock_config", 0x03,
          "Gates or ungates the three units. All start ungated; using a gated one is a fault.",
          *(keyword(unit, bit, "UNGATE", "GATE") for bit, unit in enumerate(UNITS))),
    _spec("nop", 0x01, "Does nothing."),
    _spec("end", 0x02, "Ends the run."),
    _spec("branch", 0x04, "Jumps to the label if the condition holds.",
          keyword("relation", 18, "==", "!="), number("value", Field(16, 2), (-1, 0, 1)), TARGET,
          template="if (flag {relation} {value}) goto {target}", reads="flag"),
)

_REGISTERS = (
    _spec("set_counter", 0x10, "Sets a counter.", COUNTER, COUNTER_VALUE,
          template="{counter} = {value}", writes="{counter}"),
    _spec("step_counter", 0x11, "Steps a counter, modulo 2¹⁶.",
          COUNTER, keyword("sign", 17, "+", "-"), COUNTER_VALUE,
          template="{counter} = {counter} {sign} {value}", reads="{counter}", writes="{counter}"),
    _spec("set_register", 0x12, "Sets `reg` or `tmp`.", REGISTER, REGISTER_VALUE,
          template="{register} = {value}", writes="{register}"),
    _spec("reg_from_tmp", 0x14, "Copies `tmp` to `reg`.",
          template="reg = tmp", reads="tmp", writes="reg"),
    _spec("tmp_modular", 0x15, "Arithmetic modulo q. Also written `+`, `-`, `*`.",
          keyword("op", 0, "ADD", "SUB", "MUL"),
          template="tmp = tmp {op} reg", reads="tmp reg", writes="tmp", modular=True),
    _spec("tmp_bitwise", 0x16,
          "Logic on 24 bits; a shift by 24 or more gives 0. "
          "Also written `&`, `|`, `^`, `>>`, `<<`.",
          keyword("op", 0, "AND", "OR", "XOR", "RSHIFT", "LSHIFT"),
          template="tmp = tmp {op} reg", reads="tmp reg", writes="tmp"),
    _spec("compare_counter", 0x17, "−1, 0 or +1 as the counter is below, at or above the value.",
          COUNTER, COUNTER_VALUE,
          mnemonics="compare", result="flag", reads="{counter}", writes="flag"),
    _spec("compare_register", 0x18, "Likewise for `reg` or `tmp`.", REGISTER, REGISTER_VALUE,
          mnemonics="compare", result="flag", reads="{register}", writes="flag"),
)

_COEFFICIENTS = (
    _spec("read_coefficient", 0x20, "Reads one coefficient; the index is below n.", POLY, INDEX,
          template="reg = (poly = {poly})[{index}]",
          reads="{poly}", writes="reg", one_coefficient=True),
    _spec("read_at_counter", 0x21, "Reads the coefficient at the counter modulo n.", POLY, COUNTER,
          template="reg = (poly = {poly})[{counter}]",
          reads="{poly} {counter}", writes="reg", one_coefficient=True),
    _spec("write_coefficient", 0x22, "Writes one coefficient; the index is below n.", POLY, INDEX,
          template="(poly = {poly})[{index}] = reg",
          reads="reg", writes="{poly}", one_coefficient=True),
    _spec("write_at_counter", 0x23, "Writes the coefficient at the counter modulo n.",
          POLY, COUNTER, template="(poly = {poly})[{counter}] = reg",
          reads="reg {counter}", writes="{poly}", one_coefficient=True),
    _spec("max", 0x24, "The largest |aᵢ mod± q|, where mod± gives a value in (−q/2, q/2].", POLY,
          mnemonics="max max_elems", result="reg", reads="{poly}", writes="reg", modular=True),
    _spec("sum", 0x25, "|Σ (aᵢ mod± q)| mod q: the original simulator's sum.", POLY,
          result="reg", reads="{poly}", writes="reg", modular=True),
    _spec("sum_elems", 0x26, "Σ aᵢ mod q: the chip's sum.", POLY,
          result="reg", reads="{poly}", writes="reg", modular=True),
    _spec("eq_check", 0x27,
          "1 if the stored 24-bit values are all equal, else 0. "
          "Both operands may also be called `poly`.",
          slot("poly0", 0), slot("poly1", 8),
          result="flag", reads="{poly0} {poly1}", writes="flag", clobbers="tmp",
          opposite_banks=True),
    _spec("inf_norm_check", 0x28, "1 if no |aᵢ mod± q| exceeds the bound, else 0.",
          POLY, number("bound", Field(0, ENTRY_BITS, REG_PREFIX)),
          result="flag", reads="{poly}", writes="flag", modular=True),
)

_TRANSFORMS = (
    _spec("transform", 0x30,
          "X[k] = Σ a[j]·ωʲᵏ. `DIF` takes natural order to bit-reversed order, and `DIT` the "
          "reverse. `INTT` uses ω⁻¹ and does not divide by n. Needs a prime q ≡ 1 (mod 2n).",
          keyword("mode", 16, "DIF_NTT", "DIF_INTT", "DIT_NTT", "DIT_INTT"), *DST_SRC,
          reads="{poly_src}", writes="{poly_dst}", clobbers="{poly_src}",
          units="ntt", modular=True, opposite_banks=True),
    _spec("mult_psi", 0x31, "Multiplies coefficient i by ψⁱ, before a forward transform.", POLY,
          reads="{poly}", writes="{poly}", clobbers="tmp", units="ntt", modular=True),
    _spec("mult_psi_inv", 0x32, "Multiplies coefficient i by ψ⁻ⁱ/n, after an inverse transform.",
          POLY, reads="{poly}", writes="{poly}", clobbers="tmp", units="ntt", modular=True),
)

_POLYNOMIALS = (
    _spec("init", 0x40, "Sets every coefficient to 0.", POLY, writes="{poly}", modular=True),
    _spec("poly_copy", 0x41, "Copies a polynomial; far quicker from one bank to the other.",
          *DST_SRC, reads="{poly_src}", writes="{poly_dst}", clobbers="tmp"),
    _poly_op("poly_modular", 0x42, "dst = src OP dst, modulo q. So `SUB` is src − dst.",
             "ADD SUB MUL", reads="{poly_src} {poly_dst}", clobbers="tmp", modular=True),
    _poly_op("poly_bitrev", 0x43, "dst[i] = src[i with its bits reversed].",
             "BITREV", reads="{poly_src}"),
    _poly_op("const_modular", 0x44, "dst = src OP `reg`, modulo q.",
             "CONST_ADD CONST_SUB CONST_MUL", reads="{poly_src} reg", modular=True),
    _poly_op("const_bitwise", 0x45, "dst = src OP `reg`, on 24 bits. A shift by 24 or more is 0.",
             "CONST_AND CONST_OR CONST_XOR CONST_RSHIFT CONST_LSHIFT", reads="{poly_src} reg"),
    _spec("shift_poly", 0x46,
          "Multiplies by x. In `x^N+1` the coefficient that wraps round is negated modulo q.",
          keyword("ring", 16, "x^N+1", "x^N-1"), *DST_SRC,
          reads="{poly_src}", writes="{poly_dst}", opposite_banks=True),
)

_SAMPLERS = (
    _sampler("rej_sample", 0x50,
             "Uniform modulo q. With bound = scale·q, x is the low ⌈log₂ bound⌉ bits of w; "
             "if x < bound the sample is x mod q. The scale is in data/measurements/barrett.csv, "
             "or else 1."),
    _sampler("bin_sample", 0x51,
             "Centred binomial. For k ≤ 16, the weight of the low k bits of w's upper half minus "
             "that of its lower half; above 16, of one word minus that of the next.",
             number("k", Field(8, 6), range(1, 33))),
    _sampler("cdt_sample", 0x52,
             "By table. The size is the number of entries below the low r − 1 bits of w, and "
             "bit r − 1 makes it negative. `s` uses only the first s entries.",
             number("r", Field(8, 6), range(1, 33)),
             number("s", Field(14, 7), range(1, limits.CDT_ENTRIES + 1), optional=True)),
    _sampler("uni_sample", 0x53,
             "Uniform in [−η, η], for η < q. x is the low `bitlen` bits of w, by default "
             "⌈log₂(2η + 1)⌉; if x ≤ 2η the sample is x − η.",
             number("eta", Field(0, ENTRY_BITS, REG_PREFIX)),
             number("bitlen", Field(8, 6), range(1, 33), optional=True)),
    _sampler("tri_sample_1", 0x54,
             "m < n coefficients of ±1. Position w mod n, if still zero, becomes −1 if bit 31 of "
             "w is set, else +1.",
             number("m", Field(8, 11))),
    _sampler("tri_sample_2", 0x55,
             "Positions drawn likewise: first m0 become +1, then m1 become −1, with m0 + m1 < n. "
             "Leaves m0 + 4096·m1 in `reg`.",
             number("m0", Field(0, 11, REG_PREFIX)), number("m1", Field(12, 11, REG_PREFIX))),
    _sampler("tri_sample_3", 0x56,
             "For ρ = 1/2ᵏ, the low k + 1 bits of w: 0 gives +1, 1 gives −1, anything else 0.",
             Operand("rho", Kind.RECIPROCAL, Field(8, 3), (2, 4, 8, 16, 32, 64, 128))),
)

_SHA3 = (
    _spec("sha3_init", 0x60, "Starts a new message. So does a digest.", units="keccak"),
    _spec("absorb_seed_256", 0x61, "Appends a seed register's 32 bytes to the message.", SEED,
          mnemonics="sha3_256_absorb", reads="{seed}", units="keccak"),
    _spec("absorb_seed_512", 0x62, "Likewise, for SHA3-512.", SEED,
          mnemonics="sha3_512_absorb", reads="{seed}", units="keccak"),
    _spec("absorb_poly_256", 0x63, "Appends four big-endian bytes for each coefficient.", POLY,
          mnemonics="sha3_256_absorb", reads="{poly}", units="keccak"),
    _spec("absorb_poly_512", 0x64, "Likewise, for SHA3-512.", POLY,
          mnemonics="sha3_512_absorb", reads="{poly}", units="keccak"),
    _spec("digest_256", 0x65, "SHA3-256 of the message. An absorb of the other width warns.", SEED,
          mnemonics="sha3_256_digest", result="{seed}", writes="{seed}", units="keccak"),
    _spec("digest_512", 0x66, "SHA3-512 of the message; its first half goes to `r0`.",
          mnemonics="sha3_512_digest", result="r0 || r1", writes="r0 r1", units="keccak"),
)

_DEBUG = (
    _spec("load_seed", None, "Reads a seed register from a file.", SEED, FILE,
          mnemonics="load", writes="{seed}"),
    _spec("load_poly", None, "Reads a polynomial from a file.", POLY, FILE,
          mnemonics="load", writes="{poly}"),
    _spec("save_seed", None, "Writes a seed register to a file.", SEED, FILE,
          mnemonics="save", reads="{seed}"),
    _spec("save_poly", None, "Writes a polynomial to a file.", POLY, FILE,
          mnemonics="save", reads="{poly}"),
    _spec("random_seed", None, "Draws a seed.", SEED, mnemonics="random", writes="{seed}"),
    _spec("random_poly", None, "Draws a message, encodes it in a polynomial, and saves that.",
          POLY, keyword("encoding", None, *MESSAGE_ENCODINGS), FILE,
          mnemonics="random", writes="{poly}", modular=True),
    _spec("print_register", None, "Prints a register, under `--verbose`.",
          keyword("register", None, *REGISTERS, named=False),
          mnemonics="print", reads="{register}"),
    _spec("print_poly", None, "Prints a polynomial's stored values, under `--verbose`.", POLY,
          mnemonics="print", reads="{poly}"),
    _spec("encode_print", None, "Prints the bytes that a polynomial decodes to, under `--verbose`.",
          POLY, ENCODING, reads="{poly}"),
    _spec("encode_compare", None,
          "Decodes two polynomial files and prints `MATCH` or `NO MATCH`.",
          file("first"), file("second"), ENCODING),
)
# fmt: on

GROUPS = {
    "Control": _CONTROL,
    "Registers": _REGISTERS,
    "Coefficients and checks": _COEFFICIENTS,
    "Transforms": _TRANSFORMS,
    "Polynomial arithmetic": _POLYNOMIALS,
    "Samplers": _SAMPLERS,
    "SHA-3": _SHA3,
    "Debug instructions": _DEBUG,
}
SPECS = {spec.name: spec for group in GROUPS.values() for spec in group}

MNEMONICS: dict[str, list[InstructionSpec]] = {}
for _row in SPECS.values():
    for _mnemonic in _row.mnemonics:
        MNEMONICS.setdefault(_mnemonic, []).append(_row)

# The manual writes the register ALU's operations as signs, the chip paper as words.
OPERATOR_NAMES = {
    "+": "ADD", "-": "SUB", "*": "MUL",
    "&": "AND", "|": "OR", "^": "XOR", ">>": "RSHIFT", "<<": "LSHIFT",
}  # fmt: skip
