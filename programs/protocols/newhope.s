# The routines of NewHope's public-key encryption. -D chooses one:
#
#   KEYGEN    A = A * s + e, and SECRET_HAT = s, both in the NTT domain
#   ENCRYPT   A = u = A * s' + e' in the NTT domain, and RESULT = Compress_3(B * s' + e'' + MESSAGE)
#   DECRYPT   RESULT = V - A * SECRET_HAT, where A holds u
#
# With CHIP, the core draws A from r0 and the noise from r1, and KEYGEN first makes both seeds
# from r0; without, the host writes A and the noise. With HOST_ROUNDS, ENCRYPT leaves v whole, in V.

`define N           1024
`define PSI         7
`define ETA         8
`define CHIP        0
`define HOST_ROUNDS 0

`define Q 12289

`include "operations.s"

`define RIGHT      cache_entries() / 2 / N
`define A          0
`define B          1
`define SECRET     2
`define ERROR      3
`define V          B
`define SECRET_HAT RIGHT
`define ERROR_HAT  RIGHT + 1
`define LAST_ERROR RIGHT + 2
`define RESULT     ERROR_HAT
`define MESSAGE    cache_entries() / 256 - 1    # in slots of 256: one copy of the encoded message

require_bank (4 * N, f"n = {N}")

`macro reverse (dst, src)
    poly_op (op = BITREV, poly_dst = dst, poly_src = src)
`endmacro

`macro draw_noise (dst, nonce)
    c1 = nonce
    bin_sample (prng = SHAKE-256, seed = r1, k = ETA, poly = dst)
`endmacro

# NewHope takes its noise to be in bit-reversed order, and keeps transforms in natural order.
# The chip's form is compatible with nothing else, so it keeps the core's own order.
`if CHIP
    `define ORDER ntt
`else
    `define ORDER ntt_natural
`endif

`macro noise_to_ntt (dst, src, nonce)
    `if CHIP
        draw_noise (src, nonce)
        ntt (dst, src)
    `else
        reverse (dst, src)
        ntt (src, dst)
        reverse (dst, src)
    `endif
`endmacro

`macro lwe_sample
    `output public (poly = A, domain = ORDER)
    `if not CHIP
        `input public (poly = A, domain = ORDER)
        `input secret (poly = SECRET, count = 2, domain = reversed)
    `else
        rej_sample (prng = SHAKE-128, seed = r0, c0 = 0, c1 = 0, poly = A)
    `endif
    noise_to_ntt (SECRET_HAT, SECRET, nonce = 0)
    noise_to_ntt (ERROR_HAT, ERROR, nonce = 1)
    multiply (A, SECRET_HAT)
    add (A, ERROR_HAT)
`endmacro

# slot = slot * SECRET_HAT, out of the NTT domain. It destroys SECRET_HAT.
`macro times_secret (slot)
    `if CHIP
        multiply (SECRET_HAT, slot)
    `else
        multiply (slot, SECRET_HAT)
        reverse (SECRET_HAT, slot)
    `endif
    inverse_ntt (slot, SECRET_HAT)
`endmacro

config (n = N, q = Q, psi = PSI)

`ifdef KEYGEN
    `output secret (poly = SECRET_HAT, domain = ORDER)
    `if CHIP
        `input secret (r0)
        `output public (r0)
        sha3_init
        sha3_512_absorb (r0)
        r0 || r1 = sha3_512_digest
    `endif
    lwe_sample

`elsif ENCRYPT
    `input public (poly = B, domain = ORDER)
    `input secret (poly = MESSAGE, n = 256, domain = coefficients)
    lwe_sample
    `if CHIP
        `input public (r0)
        `input secret (r1)
        draw_noise (LAST_ERROR, nonce = 2)
    `else
        `input secret (poly = LAST_ERROR, domain = coefficients)
    `endif
    times_secret (B)
    add (B, LAST_ERROR)
    config (n = 256, q = Q)
    `for part in range(N / 256)
        add (B * N / 256 + part, MESSAGE)
    `endfor
    `if HOST_ROUNDS
        `output public (poly = V, domain = coefficients)
    `else
        `output public (poly = RESULT, domain = coefficients)
        config (n = N, q = Q)
        compress (3, RESULT, B, N)
    `endif

`elsif DECRYPT
    `input public (poly = A, domain = ORDER)
    `input public (poly = V, domain = coefficients)
    `input secret (poly = SECRET_HAT, domain = ORDER)
    `output secret (poly = RESULT, domain = coefficients)
    `if CHIP
        multiply (A, SECRET_HAT)
    `else
        multiply (SECRET_HAT, A)
        reverse (A, SECRET_HAT)
    `endif
    inverse_ntt (RESULT, A)
    subtract_from (RESULT, V)

`else
    `error "choose a routine, as in -D KEYGEN"
`endif

end
