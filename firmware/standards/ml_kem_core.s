# ML-KEM's transforms and products. ml_kem_pke.c loads this program, and names a routine in c0.

`define ML_KEM 768
`define K    ML_KEM / 256
`define ETA1 2 + (K == 2)

`include "lib/routines.s"

`define NOISE_VECTOR 0      # s or y, in PAIRS, becomes the vector that each row is multiplied by
`define PLAIN_VECTOR 1      # u, in EVEN and ODD, becomes that vector
`define KEY_ROW      2      # SUM = PAIRS . vector + NTT(NOISE)
`define PLAIN_ROW    3      # PRODUCT = the inverse NTT of PAIRS . vector

# q = 3329 has no 512th root of unity, so a polynomial is two halves of 128 that are transformed
# alone: its even and its odd coefficients. It crosses the bus as 128 pairs, with the even
# coefficient in the low bits. Where entries are too narrow for that, the host splits a row's pairs
# between PAIRS and ODDS.
`define SAPPHIRE_ENTRY_BITS 24
`define HOLDS_PAIRS SAPPHIRE_ENTRY_BITS >= 24

# Entry j of each of the next five vectors is at its slot plus j. Entry 0 is across the banks from
# there, so that its products can gather those of the others.
require_cache (2 * 128 * (3 * K + 7))
`define ACROSS   cache_entries() / 2 / 128
`define PAIRS    0                  # The host may write a few words past the last entry.
`define ODDS     ACROSS
`if ACROSS >= 32                    # Where there is room, all three sets have the same slots.
    `define EVEN     5
    `define ODD      9
    `define EVEN_HAT ACROSS + 13
    `define ODD_HAT  ACROSS + 17
    `define NOISE    21
    `define SHARED   ACROSS + 24
    `define GAMMAS   25             # and across the banks
`else
    `define EVEN     K + 1
    `define ODD      EVEN + K
    `define EVEN_HAT ACROSS + EVEN
    `define ODD_HAT  ACROSS + ODD
    `define NOISE    ODD + K
    `define SHARED   ACROSS + NOISE
    `define GAMMAS   NOISE + 3
`endif
`define SUM      NOISE + 1          # two halves
`define PRODUCT  ACROSS + SUM       # two halves
`define SPARE    GAMMAS + 1         # two halves, and two across the banks

`macro locate (j)
    `define SIDE ACROSS * (j == 0)
    `define J_PAIRS    (PAIRS + j) ^ SIDE
    `define J_EVEN     (EVEN + j) ^ SIDE
    `define J_ODD      (ODD + j) ^ SIDE
    `define J_EVEN_HAT (EVEN_HAT + j) ^ SIDE
    `define J_ODD_HAT  (ODD_HAT + j) ^ SIDE
    `define NEAR SPARE ^ SIDE
    `define FAR  NEAR ^ ACROSS
`endmacro

`macro split (even, odd, pairs, width)
    apply (CONST_AND, (1 << width) - 1, even, pairs)
    apply (CONST_RSHIFT, width, odd, pairs)
`endmacro

# The host has added ETA1 to each sample.
`macro split_noise (even, odd, pairs, via)
    split (via, via + 1, pairs, 2 * ETA1)
    apply (CONST_SUB, ETA1, even, via)
    poly_op (op = CONST_SUB, poly_dst = odd, poly_src = via + 1)
`endmacro

config (n = 128, q = 3329, psi = 17)
branch_if (c0, PLAIN_VECTOR, vector)
if (flag == 1) goto row

`for j in range(K)
    locate (j)
    split_noise (J_EVEN, J_ODD, J_PAIRS, via = FAR)
`endfor

# Algorithm 12 multiplies a0 + a1 X by b0 + b1 X, modulo X^2 - gamma. Three products do:
#
#     even = (a0 + a1) b0 - a1 (b0 - gamma b1)        odd = (a0 + a1) b0 - a0 (b0 - b1)
#
# Every row meets the same vector b, so its two differences are kept, in EVEN and ODD.
vector:
    init (poly = GAMMAS)
    apply (CONST_ADD, 17, SHARED, GAMMAS)
    mult_psi (poly = SHARED)
    mult_psi (poly = SHARED)
    poly_op (op = BITREV, poly_dst = GAMMAS, poly_src = SHARED)     # 17^(2 BitRev7(i) + 1)
    copy (GAMMAS ^ ACROSS, GAMMAS)
    `for j in range(K)
        locate (j)
        ntt (J_EVEN_HAT, J_EVEN)
        ntt (J_ODD_HAT, J_ODD)
        copy (J_EVEN, GAMMAS ^ ACROSS ^ SIDE)
        multiply (J_EVEN, J_ODD_HAT)
        subtract_from (J_EVEN, J_EVEN_HAT)
        copy (J_ODD, J_ODD_HAT)
        subtract_from (J_ODD, J_EVEN_HAT)
    `endfor
    end

# Each of the three products is summed along the row, and they are combined once.
row:
    `for j in range(K)
        locate (j)
        `if j
            `define A0   FAR + 1
            `define A1   FAR
            `define BOTH NEAR
        `else
            `define A0   SUM + 1
            `define A1   SUM
            `define BOTH SHARED
        `endif
        `if HOLDS_PAIRS
            split (A0, A1, J_PAIRS, 12)
        `else
            copy (A0, J_PAIRS)
            copy (A1, J_PAIRS ^ ACROSS)
        `endif
        copy (BOTH, A0)
        add (BOTH, A1)
        multiply (BOTH, J_EVEN_HAT)
        multiply (A1, J_EVEN)
        multiply (A0, J_ODD)
        `if j
            add (SHARED, BOTH)
            add (SUM, A1)
            add (SUM + 1, A0)
        `endif
    `endfor
    subtract_from (SUM, SHARED)
    subtract_from (SUM + 1, SHARED)
    branch_if (c0, KEY_ROW, key_row)
    inverse_ntt (PRODUCT, SUM)
    inverse_ntt (PRODUCT + 1, SUM + 1)
    end

key_row:
    split_noise (SPARE, SPARE + 1, NOISE, via = PRODUCT)
    `for half in range(2)
        ntt (PRODUCT + half, SPARE + half)
        add (SUM + half, PRODUCT + half)
    `endfor
    end
