# The routines of K-PKE, for ML-KEM and every round of Kyber. -D chooses one:
#
#   SECRET     s or y, written to ROW, becomes VECTOR: the operand that every row is multiplied by
#   KEY_ROW    SUM = ROW . VECTOR + NOISE, as the public key holds it
#   U_ROW      SUM = Compress_DU(ROW . VECTOR + NOISE)
#   V_ROW      SUM = Compress_DV(ROW . VECTOR + NOISE + MESSAGE), where ROW is t
#   U_VECTOR   u, from CIPHERTEXT, becomes VECTOR, and v goes to MESSAGE
#   DECRYPT    SUM = Compress_1(v - ROW . VECTOR), where ROW is s; with UNROUNDED, it stops
#              with the difference in SCRATCH
#
# The host passes a row's number in c0 (U_ROW) or c1 (KEY_ROW). With COMPARE, U_ROW and V_ROW also
# leave flag = 1 if SUM equals that part of CIPHERTEXT. With CHIP, the core draws the matrix from
# r0 and the noise from r1; without, the host writes them.

`define K    3
`define Q    3329
`define PSI  17
`define ETA1 2
`define ETA2 2
`define DU   10
`define DV   4
`define DT   0          # round 1 compresses t to this many bits, outside the NTT domain
`define CHIP 0

`include "operations.s"

# q = 3329 has no 512th root of unity. A polynomial is then held as its even coefficients
# followed by its odd ones, and each half is transformed alone, at n = 128.
`define HALVES Q % 512 != 1

# ---- Slots of 256 entries, ACROSS of them in each bank. Slot p is the halves 2p and 2p + 1. ----
#
# ROW straddles the banks, so that its first product can gather the others. Entry j of VECTOR
# faces entry j of ROW, at (ROW + j) ^ ACROSS.
`define ACROSS       cache_entries() / 512
`define ROW          ACROSS - 1
`define VECTOR_FIRST 2 * ACROSS - 1
`define VECTOR_REST  0
`define CIPHERTEXT   K - 1      # u and v, still compressed
`define SCRATCH      ROW - 2
`define NOISE        VECTOR_FIRST - 3
`define MESSAGE      NOISE + 1
`define SUM          NOISE + 2
# Halves
`define GAMMAS       2 * (ROW - 1)  # the constants of the base-case products
`define SLOPE_FIRST  GAMMAS + 1     # of each entry of VECTOR: its odd half minus its even half
`define SLOPE_REST   2 * (ROW + K)

require_bank (256 * (2 * K + 3), f"k = {K}")

`include "kyber_products.s"
`include "kyber_rounding.s"

`macro draw_noise (eta, dst)
    `input secret (r1)
    bin_sample (prng = SHAKE-256, seed = r1, k = eta, poly = dst)
`endmacro

# One counter holds the row's number. The other runs along the row, and on to K for the noise.
`macro take_row (number, counter, eta)
    `input public (number)
    `if CHIP
        `input public (r0)
        whole_polynomials
        `for j in range(K)
            counter = j
            rej_sample (prng = SHAKE-128, seed = r0, poly = ROW + j)
        `endfor
        counter = K
        draw_noise (eta, NOISE)
    `else
        `input public (poly = ROW, count = K, n = 256, domain = ntt)
        `input secret (poly = NOISE, n = 256, domain = coefficients)
    `endif
`endmacro

# SCRATCH = ROW . VECTOR + NOISE, out of the NTT domain
`macro noisy_product
    inner_product
    from_ntt (SCRATCH, SUM)
    whole_polynomials
    add (SCRATCH, NOISE)
`endmacro

`ifdef SECRET
    `if CHIP
        whole_polynomials
        c1 = 0
        `for j in range(K)
            c0 = j
            draw_noise (ETA1, ROW + j)
        `endfor
    `else
        `input secret (poly = ROW, count = K, n = 256, domain = coefficients)
    `endif
    prepare_vector

`elsif KEY_ROW
    `output public (poly = SUM, n = 256)
    take_row (c1, c0, ETA1)
    `if DT
        noisy_product
        compress_to_sum (DT)
    `else
        inner_product
        to_ntt (SCRATCH, NOISE)
        whole_polynomials
        add (SUM, SCRATCH)
    `endif

`elsif U_ROW
    `output public (poly = SUM, n = 256, domain = coefficients)
    take_row (c0, c1, ETA2)
    noisy_product
    compress_to_sum (DU)
    `ifdef COMPARE
        compare_with_row (c0, SUM, CIPHERTEXT, K, stop = done)
    `endif

`elsif V_ROW
    `input secret (poly = MESSAGE, n = 256, domain = coefficients)
    `output public (poly = SUM, n = 256, domain = coefficients)
    `if CHIP
        whole_polynomials
        c0 = K
        c1 = K
        draw_noise (ETA2, NOISE)
    `else
        `input secret (poly = NOISE, n = 256, domain = coefficients)
    `endif
    `if not DT
        `input public (poly = ROW, count = K, n = 256, domain = ntt)
    `else
        `input public (poly = ROW, count = K, n = 256, domain = coefficients)
        transforms
        `for j in range(K)
            `define VIA SCRATCH * (j > 0) + SUM * (j == 0)
            to_ntt (VIA, ROW + j)
            copy (ROW + j, VIA)
        `endfor
    `endif
    noisy_product
    add (SCRATCH, MESSAGE)
    compress_to_sum (DV)
    `ifdef COMPARE
        `input public (poly = CIPHERTEXT, count = K + 1, n = 256, domain = coefficients)
        `output secret (flag)
        flag = eq_check (poly0 = SUM, poly1 = CIPHERTEXT + K)
    `endif

`elsif U_VECTOR
    `input public (poly = CIPHERTEXT, count = K + 1, domain = coefficients)
    `output public (poly = MESSAGE, domain = coefficients)
    `if can_multiply(WIDE)
        config (n = 256, q = WIDE)
    `endif
    decompress (DU, SUM, CIPHERTEXT)
    copy (ROW, SUM)
    `for j in range(1, K)
        decompress (DU, ROW + j, CIPHERTEXT + j)
    `endfor
    decompress (DV, MESSAGE, CIPHERTEXT + K)
    prepare_vector

`elsif DECRYPT
    `input secret (poly = ROW, count = K, n = 256, domain = ntt)
    `input public (poly = MESSAGE, n = 256, domain = coefficients)
    inner_product
    from_ntt (SCRATCH, SUM)
    whole_polynomials
    subtract_from (SCRATCH, MESSAGE)
    `ifdef UNROUNDED
        `output secret (poly = SCRATCH, n = 256, domain = coefficients)
    `else
        `output secret (poly = SUM, n = 256, domain = coefficients)
        compress_to_sum (1)
    `endif

`else
    `error "choose a routine, as in -D KEY_ROW"
`endif

done: end
