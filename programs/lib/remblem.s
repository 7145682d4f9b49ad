`define ENCODING TRUNC_256_MSB

# A Gaussian of deviation 3, in 10 entries of 10 bits: sapphire-sim cdt 3.0 10 10 FILE
`cdt "../../cdt_files/cdt_file_3p0_10_10"

`include "common.s"

# ---- R.EMBLEM. Only the secret key is stored in the NTT domain. ----
#
#   public key  b = a*s + e
#   ciphertext  u = a*r + e1,  v = b*r + e2 + m
#   decryption  v - u*s = m + small noise

`define FACTOR_HAT LEFT         # a, b or u, in the NTT domain
`define SMALL      LEFT + 1     # s or r
`define ERROR      LEFT + 2
`define MESSAGE    LEFT + 3
`define SMALL_HAT  RIGHT
`define PRODUCT    RIGHT + 1
`define LOADED     RIGHT + 2    # b or u

# s or r, with coefficients in {-1, 0, 1}.
`macro draw_small
    uni_sample (prng = SHAKE-256, seed = r1, c0 = 0, c1 = 0, eta = 1, poly = SMALL)
    ntt (SMALL_HAT, SMALL)
`endmacro

`macro factor_times_small
    multiply (FACTOR_HAT, SMALL_HAT)
    inverse_ntt (PRODUCT, FACTOR_HAT)
`endmacro

# PRODUCT = factor * small + Gaussian noise
`macro noisy_product (nonce)
    factor_times_small
    cdt_sample (prng = SHAKE-256, seed = r1, c0 = 0, c1 = nonce, r = 10, poly = ERROR)
    add (PRODUCT, ERROR)
`endmacro

`ifdef KEYGEN
    draw_key_seeds
    draw_small
    public_poly (FACTOR_HAT, 0, 0)
    noisy_product (nonce = 1)
    save (r0, f"{FILES}/pk_1")
    save (poly = PRODUCT, f"{FILES}/pk_2")
    save (poly = SMALL_HAT, f"{FILES}/sk")
`endif

`ifdef ENCRYPT
    load (r0, f"{FILES}/pk_1")
    load (poly = LOADED, f"{FILES}/pk_2")
    random (r1)
    random (poly = MESSAGE, encoding = ENCODING, f"{FILES}/pt_in")
    draw_small

    public_poly (FACTOR_HAT, 0, 0)
    noisy_product (nonce = 1)
    save (poly = PRODUCT, f"{FILES}/ct_1")

    ntt (FACTOR_HAT, LOADED)
    noisy_product (nonce = 2)
    add (PRODUCT, MESSAGE)
    save (poly = PRODUCT, f"{FILES}/ct_2")
`endif

`ifdef DECRYPT
    `define V LEFT + 1
    load (poly = LOADED, f"{FILES}/ct_1")
    load (poly = V, f"{FILES}/ct_2")
    load (poly = SMALL_HAT, f"{FILES}/sk")

    ntt (FACTOR_HAT, LOADED)
    factor_times_small
    unmask_and_compare (PRODUCT, V)
`endif
