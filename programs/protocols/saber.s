# The routines of Saber's encryption. -D chooses one:
#
#   SECRET      s, written to SMALL, goes into the NTT domain at VECTOR; with MEASURE, flag = -1
#               if its squares add up to less than SAFE
#   MATRIX_ROW  SUM = ROW . VECTOR, rounded from 13 bits to 10
#   V_ROW       SUM = ROW . VECTOR + MESSAGE, rounded from 10 bits to ET, where ROW is b
#   DECRYPT     TERM = the top bit of b' . VECTOR less v, both from CIPHERTEXT; with UNROUNDED,
#               all ten bits
#
# The host passes a row's number in c0, or with TRANSPOSED in c1. With COMPARE, MATRIX_ROW and
# V_ROW also leave flag = 1 if SUM equals that part of CIPHERTEXT. With CHIP, the core draws the
# matrix from r0, and with DRAW the secret from r1; without, the host writes them.
#
# Saber's modulus, 2^13, has no transform. So products are taken modulo the prime P, and are exact
# while no sum passes HALF in size. The matrix's entries are centred, and so at most 2^12. By
# Cauchy and Schwarz, a whole row's sum is then safe if the secret's squares are below SAFE.
# Any other secret needs ONE_BY_ONE, which reduces each product, of at most 2^20 * ETA, alone.

`define L    3
`define ETA  4
`define ET   4
`define CHIP 0

`include "operations.s"

`define P    16770049           # the largest below 2^24 that has a 512th root of unity
`define HALF 1023 << 13         # 0 modulo 2^13, so adding it only lifts a sum above 0
`define SAFE (HALF >> 12) ** 2 / (256 * L)
`define H1   4                  # the specification's constants for rounding
`define H2   (1 << 8) - (1 << (9 - ET)) + H1

`define RIGHT cache_entries() / 512

# ---- The left bank ----
`define VECTOR     0                # L slots
`define ROW        RIGHT / 2 - 2    # L slots
`define PRODUCTS   RIGHT - 2
`define SUM        RIGHT - 1
# ---- The right bank ----
`define CIPHERTEXT RIGHT            # L + 1 slots
`define SMALL      RIGHT + ROW + 1  # L slots
`define MESSAGE    2 * RIGHT - 2
`define TERM       2 * RIGHT - 1

require_bank (256 * (2 * L + 4), f"l = {L}")

# TERM = so many entries of ROW . VECTOR, modulo P
`macro inner_product (first, count)
    `for j in range(first, first + count)
        `input secret (poly = VECTOR + j, domain = ntt)
        ntt (TERM, ROW + j)
        multiply (TERM, VECTOR + j)
        `if j == first
            copy (PRODUCTS, TERM)
        `else
            add (PRODUCTS, TERM)
        `endif
    `endfor
    inverse_ntt (TERM, PRODUCTS)
`endmacro

# slot = so many of its bits, from above the lowest
`macro keep_bits (lowest, bits, slot, via)
    apply (CONST_RSHIFT, lowest, via, slot)
    apply (CONST_AND, (1 << bits) - 1, slot, via)
`endmacro

config (n = 256, q = P)

`ifdef SECRET
    `output secret (poly = VECTOR, count = L, domain = ntt)
    `ifdef DRAW
        `input secret (r1)
        `for j in range(L)
            bin_sample (prng = SHAKE-128, seed = r1, c0 = j, c1 = 0, k = ETA, poly = SMALL + j)
        `endfor
        `ifdef TRANSPOSED
            # The key holds s itself, which the transform destroys.
            `output secret (poly = ROW, count = L, domain = coefficients)
        `endif
    `else
        `input secret (poly = SMALL, count = L, domain = coefficients)
    `endif
    `ifdef MEASURE
        `output public (flag)
        `for j in range(L)
            copy (VECTOR + j, SMALL + j)
            multiply (VECTOR + j, SMALL + j)
        `endfor
        tmp = 0
        `for j in range(L)
            reg = sum_elems (poly = VECTOR + j)
            tmp = tmp + reg
        `endfor
        flag = compare (tmp, SAFE)
    `endif
    `for j in range(L)
        `if defined(DRAW) and defined(TRANSPOSED)
            copy (ROW + j, SMALL + j)
        `endif
        ntt (VECTOR + j, SMALL + j)
    `endfor

`elsif MATRIX_ROW
    `output public (poly = SUM, domain = coefficients)
    `ifdef TRANSPOSED
        `define NUMBER c1
        `define ALONG  c0
    `else
        `define NUMBER c0
        `define ALONG  c1
    `endif
    `input public (NUMBER)
    `if CHIP
        `input public (r0)
        config (n = 256, q = 1 << 13)
        `for j in range(L)
            ALONG = j
            rej_sample (prng = SHAKE-128, seed = r0, poly = SMALL + j)
        `endfor
        config (n = 256, q = P)
        `for j in range(L)
            apply (CONST_SUB, 1 << 12, ROW + j, SMALL + j)
        `endfor
    `else
        `input public (poly = ROW, count = L, domain = coefficients)
    `endif
    `ifdef ONE_BY_ONE
        `for j in range(L)
            inner_product (j, 1)
            apply (CONST_ADD, HALF + H1 * (j == 0), PRODUCTS, TERM)
            apply (CONST_AND, (1 << 13) - 1, TERM, PRODUCTS)
            `if j
                add (SUM, TERM)
            `else
                copy (SUM, TERM)
            `endif
        `endfor
    `else
        inner_product (0, L)
        apply (CONST_ADD, HALF + H1, SUM, TERM)
    `endif
    keep_bits (3, 10, SUM, via = TERM)
    `ifdef COMPARE
        compare_with_row (c0, SUM, CIPHERTEXT, L, stop = done)
    `endif

`elsif V_ROW
    `input public (poly = ROW, count = L, domain = coefficients)
    `input secret (poly = MESSAGE, domain = coefficients)
    `output public (poly = SUM, domain = coefficients)
    inner_product (0, L)
    apply (CONST_ADD, HALF + H1, SUM, TERM)
    add (SUM, MESSAGE)
    keep_bits (10 - ET, ET, SUM, via = TERM)
    `ifdef COMPARE
        `input public (poly = CIPHERTEXT + L, domain = coefficients)
        `output secret (flag)
        flag = eq_check (poly0 = SUM, poly1 = CIPHERTEXT + L)
    `endif

`elsif DECRYPT
    `input public (poly = CIPHERTEXT, count = L + 1, domain = coefficients)
    `output secret (poly = TERM, domain = coefficients)
    `for j in range(L)
        copy (ROW + j, CIPHERTEXT + j)
    `endfor
    inner_product (0, L)
    apply (CONST_LSHIFT, 10 - ET, SUM, CIPHERTEXT + L)
    subtract_from (SUM, TERM)
    apply (CONST_ADD, HALF + H2, TERM, SUM)
    `ifdef UNROUNDED
        keep_bits (0, 10, TERM, via = SUM)
    `else
        keep_bits (9, 1, TERM, via = SUM)
    `endif

`else
    `error "choose a routine, as in -D MATRIX_ROW"
`endif

done: end
