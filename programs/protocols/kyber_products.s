# ---- Kyber's transforms and inner product, whole or by halves. kyber.s names the slots. ----

`macro transforms
    config (n = 256 >> HALVES, q = Q, psi = PSI)
`endmacro

# For what treats every coefficient alike: one instruction then covers both halves.
`macro whole_polynomials
    config (n = 256, q = Q)
`endmacro

# These two need `transforms`, and destroy src.
`macro to_ntt (dst, src)
    `for half in range(1 + HALVES)
        ntt ((dst << HALVES) + half, (src << HALVES) + half)
    `endfor
`endmacro

`macro from_ntt (dst, src)
    `for half in range(1 + HALVES)
        inverse_ntt ((dst << HALVES) + half, (src << HALVES) + half)
    `endfor
`endmacro

# Transform ROW into VECTOR, and work out what its base-case products share.
`macro prepare_vector
    transforms
    `for j in range(K)
        `output secret (poly = (ROW + j) ^ ACROSS, n = 256, domain = ntt)
        to_ntt ((ROW + j) ^ ACROSS, ROW + j)
    `endfor
    `if HALVES
        `output public (poly = GAMMAS, n = 128)
        `for j in range(K)
            locate_entry (j)
            `output secret (poly = SLOPE, n = 128, domain = ntt)
            copy (SLOPE, B_EVEN)
            subtract_from (SLOPE, B_EVEN + 1)
        `endfor
        # PSI^(2i + 1), in bit-reversed order
        init (poly = GAMMAS)
        apply (CONST_ADD, PSI, 2 * SUM, GAMMAS)
        mult_psi (poly = 2 * SUM)
        mult_psi (poly = 2 * SUM)
        poly_op (op = BITREV, poly_dst = GAMMAS, poly_src = 2 * SUM)
    `endif
`endmacro

# The halves that belong to entry j of ROW (A) and of VECTOR (B).
`macro locate_entry (j)
    `define A_EVEN 2 * (ROW + j)
    `define B_EVEN 2 * ((ROW + j) ^ ACROSS)
    `if j == 0
        `define SLOPE SLOPE_FIRST
        `define CROSS 2 * SUM + 1
    `else
        `define SLOPE SLOPE_REST + j - 1
        `define CROSS 2 * SCRATCH
    `endif
`endmacro

# SUM = ROW . VECTOR, in the NTT domain. It destroys ROW, and leaves `transforms` in force.
#
# By halves, (a0 + a1 X)(b0 + b1 X) modulo X^2 - gamma takes Karatsuba's three products:
#
#     even = a0 b0 + gamma a1 b1        odd = a0 b0 + a1 b1 + (a0 - a1)(b1 - b0)
#
# Each product is summed along the row first, so that they are combined only once.
`macro inner_product
    transforms
    `if HALVES
        `input public (poly = GAMMAS, n = 128, domain = ntt)
        `for j in range(K)
            locate_entry (j)
            `input secret (poly = SLOPE, n = 128, domain = ntt)
            copy (CROSS, A_EVEN + 1)
            subtract_from (CROSS, A_EVEN)
            multiply (CROSS, SLOPE)
            `if j
                add (2 * SUM + 1, CROSS)
            `endif
        `endfor
        whole_polynomials
    `endif
    `for j in range(K)
        `input secret (poly = (ROW + j) ^ ACROSS, n = 256, domain = ntt)
        multiply (ROW + j, (ROW + j) ^ ACROSS)
        `if j
            add (ROW, ROW + j)
        `endif
    `endfor
    `if HALVES
        transforms
        add (2 * SUM + 1, 2 * ROW)
        add (2 * SUM + 1, 2 * ROW + 1)
        copy (2 * SUM, GAMMAS)
        multiply (2 * SUM, 2 * ROW + 1)
        add (2 * SUM, 2 * ROW)
    `else
        copy (SUM, ROW)
    `endif
`endmacro
