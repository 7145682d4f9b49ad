# The routines of ML-DSA and Dilithium. -D chooses one:
#
#   VECTOR        s1 or y, written to ROW, goes into the NTT domain at VECTOR_HAT
#   KEY_ROW       ROW = Power2Round(ROW . VECTOR_HAT + ERROR), as t1 * 2^D + (2^(D-1) - t0);
#                 with WHOLE, it leaves the rounding to the host
#   KEEP_S2       s2, written to S2_HAT, goes into the NTT domain there
#   COMMIT_ROW    WORK = HighBits(w), for w = ROW . VECTOR_HAT, which is kept in W
#   LOW_BITS      takes c from WORK and c * s2 from W; flag = 1 if the low bits are small enough
#   RESPONSE      VECTOR_HAT = z = y + c * s1, where ROW is s1; flag = 1 if z is small enough
#   HINT_ROW      ROW is t0; WORK is not 0 where there is a hint; flag = 1 if c * t0 is small enough
#   OPEN          takes z from ROW and c from WORK; flag = 1 if z is small enough
#   VERIFY_ROW    WORK = ROW . VECTOR_HAT - c * T1 * 2^D, as HighBits * 2^LOW_WIDTH + GAMMA2 - LowBits;
#                 with WHOLE, it leaves that sum in ROW, for the host to round
#
# The host passes a row's number in c1. With CHIP, the core draws each row of the matrix from r0,
# and the rest from r1; without, the host writes them. These routines exist only for that:
#
#   DRAW_S1       to ROW
#   DRAW_MASK     y for attempt c1, and on as VECTOR
#   DRAW_CHALLENGE  to WORK

`define K      6
`define L      5
`define D      13
`define ETA    4
`define TAU    49
`define BETA   196
`define GAMMA1 1 << 19
`define GAMMA2 261888
`define CHIP   0

`define Q 8380417

`include "operations.s"

# ---- The left bank ----
`define ROW        0                # L slots, and at least two
`define S2_HAT     max(L, 2)        # K slots
`define T1         S2_HAT
`define C_HAT      cache_entries() / 512 - 1
# ---- The right bank ----
`define VECTOR_HAT C_HAT + 1        # L slots
`define W          VECTOR_HAT + L   # K slots
`define ERROR      W
`define WORK       2 * VECTOR_HAT - 1

require_bank (256 * (S2_HAT + K + 1), f"a matrix of k = {K} and l = {L}")

`macro ring
    config (n = 256, q = Q, psi = 1753)
`endmacro

`include "dilithium_rounding.s"

`macro draw_vector (bound)
    `input secret (r1)
    `for j in range(L)
        c0 = j
        uni_sample (prng = SHAKE-256, seed = r1, eta = bound, poly = ROW + j)
    `endfor
`endmacro

`macro transform_vector
    `output secret (poly = VECTOR_HAT, count = L, domain = ntt)
    `for j in range(L)
        ntt (VECTOR_HAT + j, ROW + j)
    `endfor
`endmacro

# ROW = the matrix's row . VECTOR_HAT (+ WORK), out of the NTT domain
`macro matrix_row (onto_work)
    `input public (c1)
    `input secret (poly = VECTOR_HAT, count = L, domain = ntt)
    `for j in range(L)
        `if CHIP
            `input public (r0)
            c0 = j
            rej_sample (prng = SHAKE-128, seed = r0, poly = ROW + j)
        `else
            `input public (poly = ROW + j, domain = ntt)
        `endif
        multiply (ROW + j, VECTOR_HAT + j)
        `if j or onto_work
            add (WORK, ROW + j)
        `else
            copy (WORK, ROW)
        `endif
    `endfor
    inverse_ntt (ROW, WORK)
`endmacro

# A slot's number is part of its instruction, so a row's own slot is reached by branches.
`macro copy_for_row (dst, src, dst_step, src_step)
    `input public (c1)
    `for i in range(K)
        flag = compare (c1, i)
        if (flag != 0) goto other_row
        copy (dst + i * dst_step, src + i * src_step)
        other_row:
    `endfor
`endmacro

# WORK = c * slot, in the NTT domain
`macro times_challenge (slot)
    `input public (poly = C_HAT, domain = ntt)
    ntt (WORK, slot)
    multiply (WORK, C_HAT)
`endmacro

ring

`ifdef VECTOR
    `input secret (poly = ROW, count = L, domain = coefficients)
    transform_vector

`elsif DRAW_S1
    `output secret (poly = ROW, count = L, domain = coefficients)
    c1 = 0
    draw_vector (ETA)

`elsif DRAW_MASK
    `input public (c1)
    draw_vector (GAMMA1 - 1)
    transform_vector

`elsif DRAW_CHALLENGE
    `input public (r1)
    `output public (poly = WORK, domain = coefficients)
    tri_sample_1 (prng = SHAKE-256, seed = r1, c0 = 0, c1 = 0, m = TAU, poly = WORK)

`elsif KEY_ROW
    `output secret (poly = ROW, domain = coefficients)
    matrix_row (onto_work = 0)
    `if CHIP
        `input secret (r1)
        c0 = L
        uni_sample (prng = SHAKE-256, seed = r1, eta = ETA, poly = ERROR)
    `else
        `input secret (poly = ERROR, domain = coefficients)
    `endif
    add (ROW, ERROR)
    `ifndef WHOLE
        power2round (ROW, via = WORK)
    `endif

`elsif KEEP_S2
    `input secret (poly = S2_HAT, count = K, domain = coefficients)
    `output secret (poly = S2_HAT, count = K, domain = ntt)
    # Scaled by M, so that its product with c can be added to digits.
    `for i in range(K)
        ntt (WORK, S2_HAT + i)
        apply (CONST_MUL, M, S2_HAT + i, WORK)
    `endfor

`elsif COMMIT_ROW
    `output secret (poly = W, count = K, domain = coefficients)
    `output public (poly = WORK, domain = coefficients)
    matrix_row (onto_work = 0)
    to_digits (ROW, via = WORK)
    copy_for_row (W, ROW, dst_step = 1, src_step = 0)
    high_bits (WORK, ROW)

`elsif LOW_BITS
    `input public (poly = WORK, domain = coefficients)
    `input secret (poly = S2_HAT, count = K, domain = ntt)
    `input secret (poly = W, count = K, domain = coefficients)
    `output public (poly = C_HAT, domain = ntt)
    ntt (C_HAT, WORK)
    `for i in range(K)
        copy (WORK, S2_HAT + i)
        multiply (WORK, C_HAT)
        inverse_ntt (ROW, WORK)
        add (W + i, ROW)
        negated_low_bits (WORK, W + i, via = ROW)
        require_below (GAMMA2 - BETA, WORK, stop = done)
    `endfor

`elsif RESPONSE
    `input secret (poly = ROW, count = L, domain = coefficients)
    `input secret (poly = VECTOR_HAT, count = L, domain = ntt)
    # y was not kept: adding it in the NTT domain costs the same.
    `for j in range(L)
        times_challenge (ROW + j)
        copy (ROW + j, WORK)
        add (ROW + j, VECTOR_HAT + j)
        inverse_ntt (VECTOR_HAT + j, ROW + j)
        require_below (GAMMA1 - BETA, VECTOR_HAT + j, stop = done)
    `endfor

`elsif HINT_ROW
    `input secret (poly = ROW, domain = coefficients)
    `input secret (poly = W, count = K, domain = coefficients)
    `output public (poly = WORK)
    `output public (flag)
    times_challenge (ROW)
    inverse_ntt (ROW, WORK)
    `if TAU << (D - 1) >= GAMMA2
        require_below (GAMMA2, ROW, stop = done)
    `endif
    apply (CONST_MUL, Q - M, WORK, ROW)
    copy_for_row (ROW, W, dst_step = 0, src_step = 1)
    add (WORK, ROW)
    high_bits (ROW + 1, WORK)
    high_bits (WORK, ROW)
    subtract_from (WORK, ROW + 1)
    c0 = 1
    flag = compare (c0, 0)

`elsif OPEN
    `input public (poly = ROW, count = L, domain = coefficients)
    `input public (poly = WORK, domain = coefficients)
    `output public (poly = C_HAT, domain = ntt)
    `for j in range(L)
        require_below (GAMMA1 - BETA, ROW + j, stop = done)
    `endfor
    transform_vector
    ntt (C_HAT, WORK)
    apply (CONST_MUL, Q - (1 << D), WORK, C_HAT)
    copy (C_HAT, WORK)

`elsif VERIFY_ROW
    `input public (poly = T1, domain = coefficients)
    times_challenge (T1)
    matrix_row (onto_work = 1)
    `ifdef WHOLE
        `output public (poly = ROW, domain = coefficients)
    `else
        `output public (poly = WORK, domain = coefficients)
        to_digits (ROW, via = WORK)
        `if M == 16 and not can_multiply(SWAPPING)
            rotate_digits (WORK, ROW, spare = ROW + 1)
        `else
            swap_digits (WORK, ROW)
        `endif
    `endif

`else
    `error "choose a routine, as in -D KEY_ROW"
`endif

done: end
