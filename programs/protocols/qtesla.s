# The routines of qTESLA. -D chooses one:
#
#   KEY       V = a * Y + PRODUCT, where those are s and e
#   PREPARE   s and e, written to WORK and Y, go into the NTT domain at S_HAT and E_HAT
#   COMMIT    V = a * Y, and HIGH = its high bits plus 1
#   RESPOND   takes c from WORK; Y = z = y + s * c; flag = 1 if z and V - e * c are both safe
#   VERIFY    takes c from WORK, z from Y and t from V; flag = 1 if z is small enough, and then
#             HIGH = the high bits of a * z - t * c, plus 1
#
# Without CHIP, the host writes a to A_HAT, y and c, and hashes the high bits. With it, KEY,
# PREPARE and VERIFY draw a from r0. COMMIT draws y from r0, by the attempt in c1. RESPOND draws c
# from r0, and VERIFY from r1. The high bits are hashed with the message's digest into r0: COMMIT
# finds that in r1, and the verifier puts it there for the routine HASH.

`define N       512
`define Q       4205569
`define PSI     3768668
`define B       (1 << 20) - 1
`define D       21
`define H       30
`define BOUND_E 1586
`define BOUND_S 1586
`define CHIP    0

`include "operations.s"

`define RIGHT   cache_entries() / 2 / N
`define Y       0
`define C_HAT   1               # also a product, in the NTT domain
`define S_HAT   2
`define PRODUCT 3
`define HIGH    PRODUCT
`define WORK    RIGHT
`define V       RIGHT + 1
`define A_HAT   RIGHT + 2
`define E_HAT   RIGHT + 3

require_bank (4 * N, f"n = {N}")

`macro ring
    config (n = N, q = Q, psi = PSI)
`endmacro

`macro take_a
    `if CHIP
        `input public (r0)
        rej_sample (prng = SHAKE-128, seed = r0, c0 = 0, c1 = 0, poly = A_HAT)
    `else
        `input public (poly = A_HAT, domain = ntt)
    `endif
`endmacro

# C_HAT = c, in the NTT domain
`macro take_challenge (seed)
    `if CHIP
        `input public (seed)
        tri_sample_1 (prng = SHAKE-128, seed = seed, c0 = 0, c1 = 0, m = H, poly = WORK)
    `else
        `input public (poly = WORK, domain = coefficients)
    `endif
    ntt (C_HAT, WORK)
`endmacro

# V = a * Y. It keeps Y.
`macro times_a
    copy (WORK, Y)
    ntt (C_HAT, WORK)
    multiply (C_HAT, A_HAT)
    inverse_ntt (V, C_HAT)
`endmacro

# Those of V mod± Q are -1, 0 or 1. The largest modulus keeps the second sum whole.
`macro high_bits
    `output public (poly = HIGH, domain = coefficients)
    apply (CONST_ADD, Q / 2, HIGH, V)
    config (n = N, q = 2 ** 24 - 1)
    apply (CONST_ADD, (3 << (D - 1)) - 1 - Q / 2, WORK, HIGH)
    apply (CONST_RSHIFT, D, HIGH, WORK)
`endmacro

`macro hash_high_bits
    `input public (r1)
    `output public (r0)
    sha3_init
    sha3_256_absorb (poly = HIGH)
    sha3_256_absorb (r1)
    r0 = sha3_256_digest
`endmacro

ring

`ifdef KEY
    `input secret (poly = Y, domain = coefficients)
    `input secret (poly = PRODUCT, domain = coefficients)
    `output public (poly = V, domain = coefficients)
    take_a
    times_a
    add (V, PRODUCT)

`elsif PREPARE
    `input secret (poly = WORK, domain = coefficients)
    `input secret (poly = Y, domain = coefficients)
    `output secret (poly = S_HAT, domain = ntt)
    `output secret (poly = E_HAT, domain = ntt)
    `output public (poly = A_HAT, domain = ntt)
    take_a
    ntt (S_HAT, WORK)
    ntt (E_HAT, Y)

`elsif COMMIT
    `input public (poly = A_HAT, domain = ntt)
    `output secret (poly = Y, domain = coefficients)
    `output secret (poly = V, domain = coefficients)
    `if CHIP
        `input secret (r0)
        `input public (c1)
        c0 = 0
        uni_sample (prng = SHAKE-256, seed = r0, eta = B, poly = Y)
    `else
        `input secret (poly = Y, domain = coefficients)
    `endif
    times_a
    high_bits
    `if CHIP
        hash_high_bits
    `endif

`elsif RESPOND
    `input secret (poly = Y, domain = coefficients)
    `input secret (poly = V, domain = coefficients)
    `input secret (poly = S_HAT, domain = ntt)
    `input secret (poly = E_HAT, domain = ntt)
    `output secret (poly = Y, domain = coefficients)
    take_challenge (r0)
    copy (WORK, C_HAT)
    multiply (WORK, S_HAT)
    inverse_ntt (PRODUCT, WORK)
    copy (WORK, PRODUCT)
    add (Y, WORK)
    require_below (B - BOUND_S + 1, Y, stop = done)
    multiply (C_HAT, E_HAT)
    inverse_ntt (WORK, C_HAT)
    copy (PRODUCT, V)
    subtract_from (WORK, PRODUCT)
    require_below (Q / 2 - BOUND_E, WORK, stop = done)
    # The low D bits of that difference mod± Q
    apply (CONST_ADD, Q / 2, PRODUCT, WORK)
    apply (CONST_AND, (1 << D) - 1, WORK, PRODUCT)
    config (n = N, q = 1 << D)
    apply (CONST_SUB, Q / 2 % (1 << D), PRODUCT, WORK)
    require_below ((1 << (D - 1)) - BOUND_E, PRODUCT, stop = done)

`elsif VERIFY
    `input public (poly = Y, domain = coefficients)
    `input public (poly = V, domain = coefficients)
    require_below (B - BOUND_S + 1, Y, stop = done)
    take_a
    take_challenge (r1)
    ntt (S_HAT, V)
    copy (V, C_HAT)
    multiply (S_HAT, V)
    ntt (WORK, Y)
    copy (C_HAT, A_HAT)
    multiply (WORK, C_HAT)
    subtract_from (S_HAT, WORK)
    inverse_ntt (V, S_HAT)
    high_bits

`elsif HASH
    `input public (poly = HIGH, domain = coefficients)
    hash_high_bits

`else
    `error "choose a routine, as in -D COMMIT"
`endif

done: end
