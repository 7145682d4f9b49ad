# Kyber's encryption as the chip paper describes it, for `--method paper`: each step is one
# program, and the host compresses. It draws what kyber.s draws with CHIP. -D chooses a step:
#
#   KEYGEN    OUTPUT = t and VECTOR = s, from the seed in r0, which becomes the matrix's
#   ENCRYPT   OUTPUT = u and then v, where KEY is t
#   DECRYPT   TERM = MESSAGE - KEY . U, where KEY is s and MESSAGE is v
#
# Round 2 takes Appendix K's way: a polynomial is its even half and then its odd half, and a
# product takes four products of halves. Its VECTOR lies in EVEN, ODD and SHIFTED.

`define K    3
`define Q    7681
`define PSI  62
`define ETA1 4
`define ETA2 4

`include "operations.s"

`define HALVES Q % 512 != 1

`include "kyber_products.s"

# ---- Slots of 256 entries: SUM starts the right bank. Slot p is the halves 2p and 2p + 1. ----
`define TERM    0
`define KEY     2           # K slots
`define U       6           # K slots
`define SUM     cache_entries() / 512
`define MESSAGE SUM + 1
`define COPY    SUM + 2
`define OUTPUT  SUM + 3     # K + 1 slots
`define VECTOR  SUM + 8     # K slots
# Halves, K of each
`define EVEN    2 * VECTOR
`define ODD     20
`define SHIFTED 24          # the odd half, times x^2

require_bank (4096, "the paper's method")
`if K > 4
    `error "the paper's ranks are 2 to 4"
`endif

# Only the halves need a change of n between transforms and the rest.
`macro by_halves
    `if HALVES
        transforms
    `endif
`endmacro

`macro as_wholes
    `if HALVES
        whole_polynomials
    `endif
`endmacro

`macro noise (eta, first, second, dst)
    bin_sample (prng = SHAKE-256, seed = r1, c0 = first, c1 = second, k = eta, poly = dst)
`endmacro

# Entry j of VECTOR, from a slot of the left bank
`macro prepare_entry (j, src)
    `if HALVES
        transforms
        shift_poly (ring = x^N+1, poly_dst = 2 * COPY, poly_src = 2 * src + 1)
        ntt (SHIFTED + j, 2 * COPY)
        ntt (EVEN + j, 2 * src)
        ntt (2 * COPY, 2 * src + 1)
        copy (ODD + j, 2 * COPY)
    `else
        ntt (VECTOR + j, src)
    `endif
`endmacro

`macro draw_vector
    `for j in range(K)
        as_wholes
        noise (ETA1, j, 0, TERM)
        prepare_entry (j, TERM)
    `endfor
    as_wholes
`endmacro

# SUM += src * entry j of VECTOR. It destroys src, which is in the left bank.
`macro accumulate (j, src)
    `if HALVES
        copy (COPY, src)
        transforms
        multiply (2 * src, EVEN + j)
        multiply (2 * src + 1, EVEN + j)
        multiply (2 * COPY, ODD + j)
        multiply (2 * COPY + 1, SHIFTED + j)
        `for half in range(2)
            add (2 * src + half, 2 * COPY + 1 - half)   # waive matrix: they are its two halves
        `endfor
        whole_polynomials
    `else
        multiply (src, VECTOR + j)
    `endif
    add (SUM, src)
`endmacro

`macro sum_to_term
    by_halves
    from_ntt (TERM, SUM)
    as_wholes
`endmacro

# Round 1: OUTPUT = the matrix, or its transpose, times VECTOR, plus noise
`macro unrolled_rows (transposed, eta)
    `for i in range(K)
        init (poly = SUM)
        `for j in range(K)
            `if transposed
                rej_sample (prng = SHAKE-128, seed = r0, c0 = i, c1 = j, poly = TERM)
            `else
                rej_sample (prng = SHAKE-128, seed = r0, c0 = j, c1 = i, poly = TERM)
            `endif
            accumulate (j, TERM)
        `endfor
        sum_to_term
        `if transposed
            noise (eta, i, K, OUTPUT + i)
        `else
            noise (eta, K, i, OUTPUT + i)
        `endif
        add (OUTPUT + i, TERM)
    `endfor
`endmacro

# Round 2, whose rows would not fit unrolled. The key stays in the NTT domain.
`macro looped_rows (row, column, eta, in_ntt)
    row = 0
    next_row:
    init (poly = SUM)
    `for j in range(K)
        column = j
        rej_sample (prng = SHAKE-128, seed = r0, poly = TERM)
        accumulate (j, TERM)
    `endfor
    column = K
    bin_sample (prng = SHAKE-256, seed = r1, k = eta, poly = COPY)
    `if in_ntt
        transforms
        to_ntt (TERM, COPY)
        whole_polynomials
        add (TERM, SUM)
    `else
        sum_to_term
        add (TERM, COPY)
    `endif
    `for i in range(K)
        flag = compare (row, i)
        if (flag != 0) goto other_row
        copy (OUTPUT + i, TERM)
        other_row:
    `endfor
    row = row + 1
    flag = compare (row, K)
    if (flag == -1) goto next_row
`endmacro

`if HALVES
    whole_polynomials
`else
    transforms
`endif

`ifdef KEYGEN
    `input secret (r0)
    `output public (r0)
    `output public (poly = OUTPUT, count = K)
    sha3_init
    sha3_512_absorb (r0)
    r0 || r1 = sha3_512_digest
    draw_vector
    `if HALVES
        looped_rows (c1, c0, ETA1, in_ntt = 1)
    `else
        unrolled_rows (transposed = 0, eta = ETA1)
    `endif

`elsif ENCRYPT
    `input public (r0)
    `input secret (r1)
    `input public (poly = KEY, count = K)
    `input secret (poly = MESSAGE, domain = coefficients)
    `output public (poly = OUTPUT, count = K + 1, domain = coefficients)
    draw_vector
    `if HALVES
        looped_rows (c0, c1, ETA2, in_ntt = 0)
    `else
        unrolled_rows (transposed = 1, eta = ETA2)
    `endif
    init (poly = SUM)
    `for j in range(K)
        `if not HALVES
            ntt (COPY, KEY + j)
            copy (KEY + j, COPY)
        `endif
        accumulate (j, KEY + j)
    `endfor
    sum_to_term
    noise (ETA2, K, K, OUTPUT + K)
    add (TERM, MESSAGE)
    add (OUTPUT + K, TERM)

`elsif DECRYPT
    `input secret (poly = KEY, count = K, domain = ntt)
    `input public (poly = U, count = K, domain = coefficients)
    `input public (poly = MESSAGE, domain = coefficients)
    `output secret (poly = TERM, domain = coefficients)
    init (poly = SUM)
    `for j in range(K)
        prepare_entry (j, U + j)
        as_wholes
        accumulate (j, KEY + j)
    `endfor
    sum_to_term
    subtract_from (TERM, MESSAGE)

`else
    `error "choose a step, as in -D KEYGEN"
`endif

end
