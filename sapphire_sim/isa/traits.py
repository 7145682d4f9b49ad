"""What the instruction table declares of an instruction for the interpreter and the tools.

Code outside the table acts on these, and never on an instruction's name.
"""

import enum


class Flow(enum.Enum):
    """How an instruction changes the course of a run."""

    NEXT = enum.auto()
    BRANCH = enum.auto()  # It may jump to its `target`.
    STOP = enum.auto()
    SET_RING = enum.auto()  # Its operands are the fields of a `Ring`.
    SET_GATES = enum.auto()  # It has an operand for each unit.


class Effect(enum.Enum):
    """What an instruction does to the order, the domain and the origin of its data.

    `check`, the debugger, the profile's page and the leakage tests follow a program by these.
    """

    SCALAR = enum.auto()  # It touches no polynomial, seed or file.
    COEFFICIENT = enum.auto()  # It reads or writes one entry of a polynomial.
    MEASURE = enum.auto()  # It reduces a polynomial to a number.
    ZERO = enum.auto()  # It fills a polynomial with zeros.
    ELEMENTWISE = enum.auto()  # Entry i of the result comes from entry i of one polynomial.
    COMBINE = enum.auto()  # It pairs entry i of two polynomials, so their domains must agree.
    BIT_REVERSE = enum.auto()
    SHIFT = enum.auto()  # It moves plain coefficients up or down.
    TWIST = enum.auto()  # It multiplies by the powers of ψ, before a forward transform.
    UNTWIST = enum.auto()  # It undoes that and divides by n, after an inverse transform.
    TRANSFORM = enum.auto()
    UNIFORM = enum.auto()  # It samples a polynomial that is uniform in every domain.
    NOISE = enum.auto()  # It samples small coefficients, which are as secret as their seed.
    HASH_START = enum.auto()
    ABSORB = enum.auto()
    DIGEST = enum.auto()
    # The rest are for debug instructions.
    LOAD = enum.auto()
    SAVE = enum.auto()
    RANDOM = enum.auto()  # It draws a secret, and saves it if it names a file.
    PRINT = enum.auto()
    DECODE = enum.auto()  # It prints the message that a polynomial holds.
    COMPARE = enum.auto()  # It compares the messages that two files hold.


class Schedule(enum.Enum):
    """How the datapath view lays an instruction out in cycles, for `--vcd` and power traces."""

    UNMODELLED = enum.auto()  # Its signals are unknown, and it draws its mean power.
    BUTTERFLIES = enum.auto()
    PSI_POWERS = enum.auto()
    INVERSE_PSI_POWERS = enum.auto()
    TWO_OPERANDS = enum.auto()
    WITH_CONSTANT = enum.auto()
    COPY = enum.auto()
    BIT_REVERSE = enum.auto()
    BINOMIAL = enum.auto()
    CUMULATIVE = enum.auto()
