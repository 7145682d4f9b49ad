`define N        256
`define Q        7681
`define ENCODING BINARY_0RED

`include "common.s"

`include "binomial.s"

# ---- Kyber of round 1, for any RANK up to 12. Only the secret key is stored in the NTT domain. ----
#
#   public key  t = A s + e
#   ciphertext  u = A^T r + e1,  v = t . r + e2 + m
#   decryption  v - s . u = m + small noise
#
# The matrix is never stored: each entry is drawn, multiplied and added in turn.

`define TERM      LEFT          # one entry of A, t or u, in the NTT domain
`define DOT       LEFT + 1      # an inner product, back from the NTT domain
`define SMALL     LEFT + 2
`define MESSAGE   LEFT + 3
`define SUM_HAT   RIGHT
`define OUTPUT    RIGHT + 1     # an entry of t or u, or v
`define LOADED    RIGHT + 2
`define SMALL_HAT RIGHT + 4     # the vector s or r, in RANK slots from here

`macro draw_small_vector
    `for j in range(RANK)
        noise (SMALL, nonce = j)
        ntt (SMALL_HAT + j, SMALL)
    `endfor
`endmacro

`macro accumulate (j)
    multiply (TERM, SMALL_HAT + j)
    add (SUM_HAT, TERM)
`endmacro

# OUTPUT = entry i of A * small + noise, or of A^T * small + noise
`macro noisy_row (i, transposed)
    init (poly = SUM_HAT)
    `for j in range(RANK)
        `if transposed
            public_poly (TERM, row = j, column = i)
        `else
            public_poly (TERM, row = i, column = j)
        `endif
        accumulate (j)
    `endfor
    inverse_ntt (DOT, SUM_HAT)
    noise (OUTPUT, nonce = RANK + i)
    add (OUTPUT, DOT)
`endmacro

# DOT = small . (the vector in the files {stem}_{first}, {stem}_{first + 1}, ...)
`macro dot_with_files (stem, first)
    init (poly = SUM_HAT)
    `for j in range(RANK)
        load (poly = LOADED, f"{FILES}/{stem}_{first + j}")
        ntt (TERM, LOADED)
        accumulate (j)
    `endfor
    inverse_ntt (DOT, SUM_HAT)
`endmacro

`ifdef KEYGEN
    draw_key_seeds
    draw_small_vector
    save (r0, f"{FILES}/pk_1")
    `for i in range(RANK)
        noisy_row (i, transposed = 0)
        save (poly = OUTPUT, f"{FILES}/pk_{i + 2}")
        save (poly = SMALL_HAT + i, f"{FILES}/sk_{i + 1}")
    `endfor
`endif

`ifdef ENCRYPT
    load (r0, f"{FILES}/pk_1")
    random (r1)
    random (poly = MESSAGE, encoding = ENCODING, f"{FILES}/pt_in")
    draw_small_vector
    `for i in range(RANK)
        noisy_row (i, transposed = 1)
        save (poly = OUTPUT, f"{FILES}/ct_{i + 1}")
    `endfor

    dot_with_files ("pk", first = 2)
    poly_copy (poly_dst = OUTPUT, poly_src = DOT)   # across banks, to face the noise and message
    noise (SMALL, nonce = 2 * RANK)
    add (OUTPUT, SMALL)
    add (OUTPUT, MESSAGE)
    save (poly = OUTPUT, f"{FILES}/ct_{RANK + 1}")
`endif

`ifdef DECRYPT
    `for j in range(RANK)
        load (poly = SMALL_HAT + j, f"{FILES}/sk_{j + 1}")
    `endfor
    dot_with_files ("ct", first = 1)
    load (poly = LOADED, f"{FILES}/ct_{RANK + 1}")
    unmask_and_compare (DOT, LOADED)
`endif
