"""Every instruction, described once.

The codec, the assembler, the interpreter, every tool and docs/instructions.md follow these rows.
`InstructionSpec` explains the columns. Opcodes, fields and the names of debug instructions are
stored in users' files: add to them, and never change them.
"""

from typing import Any

from sapphire_sim.isa import constraints as require
from sapphire_sim.isa import draws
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
from sapphire_sim.isa.traits import Effect, Flow, Schedule
from sapphire_sim.support import limits


def _spec(
    name: str, opcode: int | None, effect: Effect, summary: str, *operands: Operand, **facts: Any
) -> InstructionSpec:
    """Makes a row. Lists of names are given as one string; the mnemonic defaults to the name."""
    if "template" not in facts:
        facts.setdefault("mnemonics", name)
    for key in facts.keys() & {"mnemonics", "reads", "writes", "clobbers", "units"}:
        facts[key] = tuple(facts[key].split())
    schedule = facts.pop("schedule", Schedule.UNMODELLED)
    return InstructionSpec(name, opcode, summary, effect, schedule, operands, **facts)


def _sampler(
    name: str, opcode: int, effect: Effect, summary: str, *parameters: Operand, **facts: Any
) -> InstructionSpec:
    facts["constraints"] = (require.both_counters_or_neither, *facts.get("constraints", ()))
    return _spec(
        name, opcode, effect, summary, *STREAM, *parameters, POLY,
        reads="{seed} c0 c1", writes="{poly}", units="keccak sampler", modular=True, **facts,
    )  # fmt: skip


def _poly_op(
    name: str, opcode: int, effect: Effect, summary: str, ops: str, **facts: Any
) -> InstructionSpec:
    return _spec(
        name, opcode, effect, summary, keyword("op", 16, *ops.split()), *DST_SRC,
        mnemonics="poly_op", writes="{poly_dst}", opposite_banks=True, **facts,
    )  # fmt: skip


# fmt: off
_CONTROL = (
    _spec("config", 0x08, Effect.SCALAR,
          "Selects the dimension and the modulus, and keeps the cache. `psi` must satisfy "
          "ψⁿ = −1 and selects ω = ψ²; without it ω and ψ are the smallest primitive roots.",
          number("n", Field(24, 3), DIMENSIONS),
          number("q", Field(0, ENTRY_BITS), range(2, 1 << ENTRY_BITS)),
          number("psi", Field(0, ENTRY_BITS, PSI_PREFIX), optional=True),
          flow=Flow.SET_RING, constraints=(require.psi_is_a_root,)),
    _spec("clock_config", 0x03, Effect.SCALAR,
          "Gates or ungates the three units. All start ungated; using a gated one is a fault.",
          *(keyword(unit, bit, "UNGATE", "GATE") for bit, unit in enumerate(UNITS)),
          flow=Flow.SET_GATES),
    _spec("nop", 0x01, Effect.SCALAR, "Does nothing."),
    _spec("end", 0x02, Effect.SCALAR, "Ends the run.", flow=Flow.STOP),
    _spec("branch", 0x04, Effect.SCALAR,
          "Jumps to the label if the condition holds.",
          keyword("relation", 18, "==", "!="), number("value", Field(16, 2), (-1, 0, 1)), TARGET,
          template="if (flag {relation} {value}) goto {target}", reads="flag", flow=Flow.BRANCH),
)

_REGISTERS = (
    _spec("set_counter", 0x10, Effect.SCALAR,
          "Sets a counter.",
          COUNTER, COUNTER_VALUE,
          template="{counter} = {value}", writes="{counter}"),
    _spec("step_counter", 0x11, Effect.SCALAR,
          "Steps a counter, modulo 2¹⁶.",
          COUNTER, keyword("sign", 17, "+", "-"), COUNTER_VALUE,
          template="{counter} = {counter} {sign} {value}", reads="{counter}", writes="{counter}"),
    _spec("set_register", 0x12, Effect.SCALAR,
          "Sets `reg` or `tmp`.",
          REGISTER, REGISTER_VALUE,
          template="{register} = {value}", writes="{register}"),
    _spec("reg_from_tmp", 0x14, Effect.SCALAR,
          "Copies `tmp` to `reg`.",
          template="reg = tmp", reads="tmp", writes="reg"),
    _spec("tmp_modular", 0x15, Effect.SCALAR,
          "Arithmetic modulo q. Also written `+`, `-`, `*`.",
          keyword("op", 0, "ADD", "SUB", "MUL"),
          template="tmp = tmp {op} reg", reads="tmp reg", writes="tmp", modular=True,
          multiplies="MUL"),
    _spec("tmp_bitwise", 0x16, Effect.SCALAR,
          "Logic on 24 bits; a shift by 24 or more gives 0. "
          "Also written `&`, `|`, `^`, `>>`, `<<`.",
          keyword("op", 0, "AND", "OR", "XOR", "RSHIFT", "LSHIFT"),
          template="tmp = tmp {op} reg", reads="tmp reg", writes="tmp"),
    _spec("compare_counter", 0x17, Effect.SCALAR,
          "−1, 0 or +1 as the counter is below, at or above the value.",
          COUNTER, COUNTER_VALUE,
          mnemonics="compare", result="flag", reads="{counter}", writes="flag"),
    _spec("compare_register", 0x18, Effect.SCALAR,
          "−1, 0 or +1 as the register is below, at or above the value.",
          REGISTER, REGISTER_VALUE,
          mnemonics="compare", result="flag", reads="{register}", writes="flag"),
)

_COEFFICIENTS = (
    _spec("read_coefficient", 0x20, Effect.COEFFICIENT,
          "Reads one coefficient; the index is below n.",
          POLY, INDEX,
          template="reg = (poly = {poly})[{index}]", reads="{poly}", writes="reg",
          ring_constraints=(require.index_below_n,)),
    _spec("read_at_counter", 0x21, Effect.COEFFICIENT,
          "Reads the coefficient at the counter modulo n.",
          POLY, COUNTER,
          template="reg = (poly = {poly})[{counter}]", reads="{poly} {counter}", writes="reg"),
    _spec("write_coefficient", 0x22, Effect.COEFFICIENT,
          "Writes one coefficient; the index is below n.",
          POLY, INDEX,
          template="(poly = {poly})[{index}] = reg", reads="reg", writes="{poly}",
          ring_constraints=(require.index_below_n,)),
    _spec("write_at_counter", 0x23, Effect.COEFFICIENT,
          "Writes the coefficient at the counter modulo n.",
          POLY, COUNTER,
          template="(poly = {poly})[{counter}] = reg", reads="reg {counter}", writes="{poly}"),
    _spec("max", 0x24, Effect.MEASURE,
          "The largest |aᵢ mod± q|, where mod± gives a value in (−q/2, q/2].",
          POLY,
          mnemonics="max max_elems", result="reg", reads="{poly}", writes="reg", modular=True),
    _spec("sum", 0x25, Effect.MEASURE,
          "|Σ (aᵢ mod± q)| mod q: the original simulator's sum.",
          POLY,
          result="reg", reads="{poly}", writes="reg", modular=True),
    _spec("sum_elems", 0x26, Effect.MEASURE,
          "Σ aᵢ mod q: the chip's sum.",
          POLY,
          result="reg", reads="{poly}", writes="reg", modular=True),
    _spec("eq_check", 0x27, Effect.COMBINE,
          "1 if the stored 24-bit values are all equal, else 0. "
          "Both operands may also be called `poly`.",
          slot("poly0", 0), slot("poly1", 8),
          result="flag", reads="{poly0} {poly1}", writes="flag", clobbers="tmp",
          opposite_banks=True),
    _spec("inf_norm_check", 0x28, Effect.MEASURE,
          "1 if no |aᵢ mod± q| exceeds the bound, else 0.",
          POLY, number("bound", Field(0, ENTRY_BITS, REG_PREFIX)),
          result="flag", reads="{poly}", writes="flag", modular=True),
)

_TRANSFORMS = (
    _spec("transform", 0x30, Effect.TRANSFORM,
          "X[k] = Σ a[j]·ωʲᵏ. `DIF` takes natural order to bit-reversed order, and `DIT` the "
          "reverse. `INTT` uses ω⁻¹ and does not divide by n. Needs a prime q ≡ 1 (mod 2n).",
          keyword("mode", 16, "DIF_NTT", "DIF_INTT", "DIT_NTT", "DIT_INTT"), *DST_SRC,
          reads="{poly_src}", writes="{poly_dst}", clobbers="{poly_src}", units="ntt",
          modular=True, multiplies=True, opposite_banks=True, schedule=Schedule.BUTTERFLIES,
          ring_constraints=(require.roots_exist,)),
    _spec("mult_psi", 0x31, Effect.TWIST,
          "Multiplies coefficient i by ψⁱ, before a forward transform.",
          POLY,
          reads="{poly}", writes="{poly}", clobbers="tmp", units="ntt", modular=True,
          multiplies=True, schedule=Schedule.PSI_POWERS, ring_constraints=(require.roots_exist,)),
    _spec("mult_psi_inv", 0x32, Effect.UNTWIST,
          "Multiplies coefficient i by ψ⁻ⁱ/n, after an inverse transform.",
          POLY,
          reads="{poly}", writes="{poly}", clobbers="tmp", units="ntt", modular=True,
          multiplies=True, schedule=Schedule.INVERSE_PSI_POWERS,
          ring_constraints=(require.roots_exist,)),
)

_POLYNOMIALS = (
    _spec("init", 0x40, Effect.ZERO, "Sets every coefficient to 0.",
          POLY,
          writes="{poly}", modular=True),
    _spec("poly_copy", 0x41, Effect.ELEMENTWISE,
          "Copies a polynomial; far quicker from one bank to the other.",
          *DST_SRC,
          reads="{poly_src}", writes="{poly_dst}", clobbers="tmp", schedule=Schedule.COPY),
    _poly_op("poly_modular", 0x42, Effect.COMBINE,
             "dst = src OP dst, modulo q. So `SUB` is src − dst.",
             "ADD SUB MUL",
             reads="{poly_src} {poly_dst}", clobbers="tmp", modular=True, multiplies="MUL",
             schedule=Schedule.TWO_OPERANDS),
    _poly_op("poly_bitrev", 0x43, Effect.BIT_REVERSE,
             "dst[i] = src[i with its bits reversed].",
             "BITREV",
             reads="{poly_src}", schedule=Schedule.BIT_REVERSE),
    _poly_op("const_modular", 0x44, Effect.ELEMENTWISE,
             "dst = src OP `reg`, modulo q.",
             "CONST_ADD CONST_SUB CONST_MUL",
             reads="{poly_src} reg", modular=True, multiplies="CONST_MUL",
             schedule=Schedule.WITH_CONSTANT),
    _poly_op("const_bitwise", 0x45, Effect.ELEMENTWISE,
             "dst = src OP `reg`, on 24 bits. A shift by 24 or more is 0.",
             "CONST_AND CONST_OR CONST_XOR CONST_RSHIFT CONST_LSHIFT",
             reads="{poly_src} reg", schedule=Schedule.WITH_CONSTANT),
    _spec("shift_poly", 0x46, Effect.SHIFT,
          "Multiplies by x. In `x^N+1` the coefficient that wraps round is negated modulo q.",
          keyword("ring", 16, "x^N+1", "x^N-1"), *DST_SRC,
          reads="{poly_src}", writes="{poly_dst}", opposite_banks=True),
)

_SAMPLERS = (
    _sampler("rej_sample", 0x50, Effect.UNIFORM,
             "Uniform modulo q. With bound = scale·q, x is the low ⌈log₂ bound⌉ bits of w; "
             "if x < bound the sample is x mod q. The scale is in data/measurements/barrett.csv, "
             "or else 1.",
             draws=draws.below_bound),
    _sampler("bin_sample", 0x51, Effect.NOISE,
             "Centred binomial. For k ≤ 16, the weight of the low k bits of w's upper half minus "
             "that of its lower half; above 16, of one word minus that of the next.",
             number("k", Field(8, 6), range(1, 33)),
             draws=draws.binomial, schedule=Schedule.BINOMIAL),
    _sampler("cdt_sample", 0x52, Effect.NOISE,
             "By table. The size is the number of entries below the low r − 1 bits of w, and "
             "bit r − 1 makes it negative. `s` uses only the first s entries.",
             number("r", Field(8, 6), range(1, 33)),
             number("s", Field(14, 7), range(1, limits.CDT_ENTRIES + 1), optional=True),
             draws=draws.one_each, schedule=Schedule.CUMULATIVE, uses_cdt=True),
    _sampler("uni_sample", 0x53, Effect.NOISE,
             "Uniform in [−η, η], for η < q. x is the low `bitlen` bits of w, by default "
             "⌈log₂(2η + 1)⌉; if x ≤ 2η the sample is x − η.",
             number("eta", Field(0, ENTRY_BITS, REG_PREFIX)),
             number("bitlen", Field(8, 6), range(1, 33), optional=True),
             draws=draws.within_eta, constraints=(require.bitlen_holds_eta,),
             ring_constraints=(require.eta_below_q, require.enough_words_accepted)),
    _sampler("tri_sample_1", 0x54, Effect.NOISE,
             "m < n coefficients of ±1. Position w mod n, if still zero, becomes −1 if bit 31 of "
             "w is set, else +1.",
             number("m", Field(8, 11)),
             draws=draws.free_positions, ring_constraints=(require.weight_below_n,)),
    _sampler("tri_sample_2", 0x55, Effect.NOISE,
             "Draws positions as `tri_sample_1` does: first m0 become +1, then m1 become −1, with "
             "m0 + m1 < n. Leaves m0 + 4096·m1 in `reg`.",
             number("m0", Field(0, 11, REG_PREFIX)), number("m1", Field(12, 11, REG_PREFIX)),
             draws=draws.free_positions, ring_constraints=(require.weights_below_n,)),
    _sampler("tri_sample_3", 0x56, Effect.NOISE,
             "For ρ = 1/2ᵏ, the low k + 1 bits of w: 0 gives +1, 1 gives −1, anything else 0.",
             Operand("rho", Kind.RECIPROCAL, Field(8, 3), (2, 4, 8, 16, 32, 64, 128)),
             draws=draws.one_each),
)

_SHA3 = (
    _spec("sha3_init", 0x60, Effect.HASH_START, "Starts a new message, as a digest also does.",
          units="keccak"),
    _spec("absorb_seed_256", 0x61, Effect.ABSORB,
          "Appends a seed register's 32 bytes to the message.",
          SEED,
          mnemonics="sha3_256_absorb", reads="{seed}", units="keccak"),
    _spec("absorb_seed_512", 0x62, Effect.ABSORB,
          "Appends a seed register's 32 bytes, for SHA3-512.",
          SEED,
          mnemonics="sha3_512_absorb", reads="{seed}", units="keccak"),
    _spec("absorb_poly_256", 0x63, Effect.ABSORB,
          "Appends four big-endian bytes for each coefficient.",
          POLY,
          mnemonics="sha3_256_absorb", reads="{poly}", units="keccak"),
    _spec("absorb_poly_512", 0x64, Effect.ABSORB,
          "Appends four big-endian bytes a coefficient, for SHA3-512.",
          POLY,
          mnemonics="sha3_512_absorb", reads="{poly}", units="keccak"),
    _spec("digest_256", 0x65, Effect.DIGEST,
          "SHA3-256 of the message. An absorb of the other width warns.",
          SEED,
          mnemonics="sha3_256_digest", result="{seed}", writes="{seed}", units="keccak"),
    _spec("digest_512", 0x66, Effect.DIGEST,
          "SHA3-512 of the message; its first half goes to `r0`.",
          mnemonics="sha3_512_digest", result="r0 || r1", writes="r0 r1", units="keccak"),
)

_DEBUG = (
    _spec("load_seed", None, Effect.LOAD,
          "Reads a seed register from a file.",
          SEED, FILE,
          mnemonics="load", writes="{seed}"),
    _spec("load_poly", None, Effect.LOAD,
          "Reads a polynomial from a file.",
          POLY, FILE,
          mnemonics="load", writes="{poly}"),
    _spec("save_seed", None, Effect.SAVE,
          "Writes a seed register to a file.",
          SEED, FILE,
          mnemonics="save", reads="{seed}"),
    _spec("save_poly", None, Effect.SAVE,
          "Writes a polynomial to a file.",
          POLY, FILE,
          mnemonics="save", reads="{poly}"),
    _spec("random_seed", None, Effect.RANDOM, "Draws a seed.",
          SEED,
          mnemonics="random", writes="{seed}"),
    _spec("random_poly", None, Effect.RANDOM,
          "Draws a message, encodes it in a polynomial, and saves that.",
          POLY, keyword("encoding", None, *MESSAGE_ENCODINGS), FILE,
          mnemonics="random", writes="{poly}", modular=True,
          ring_constraints=(require.encoding_fits,)),
    _spec("print_register", None, Effect.PRINT,
          "Prints a register, under `--verbose`.",
          keyword("register", None, *REGISTERS, named=False),
          mnemonics="print", reads="{register}"),
    _spec("print_poly", None, Effect.PRINT,
          "Prints a polynomial's stored values, under `--verbose`.",
          POLY,
          mnemonics="print", reads="{poly}"),
    _spec("encode_print", None, Effect.DECODE,
          "Prints the bytes that a polynomial decodes to, under `--verbose`.",
          POLY, ENCODING,
          reads="{poly}", ring_constraints=(require.encoding_fits,)),
    _spec("encode_compare", None, Effect.COMPARE,
          "Decodes two polynomial files and prints `MATCH` or `NO MATCH`.",
          file("first"), file("second"), ENCODING,
          ring_constraints=(require.encoding_fits,)),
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
