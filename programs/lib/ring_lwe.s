# ---- Ring-LWE with the public key and u in the NTT domain. ----
#
#   public key  b = a*s + e
#   ciphertext  u = a*r + e1,  v = b*r + e2 + m
#   decryption  v - u*s = m + small noise
#
# It needs the macro `ephemeral_noise (r, e1)`, and U_FILE and V_FILE.

# A name that ends in _HAT holds a polynomial in the NTT domain.
`define A_HAT      LEFT          # turns into b, or into u
`define B_HAT      LEFT + 1
`define SMALL      LEFT + 2      # s or r
`define ERROR      LEFT + 3
`define SMALL_HAT  RIGHT
`define ERROR_HAT  RIGHT + 1
`define MESSAGE    RIGHT + 2
`define LAST_ERROR RIGHT + 3

# A_HAT = a * SMALL + ERROR, which leaves SMALL_HAT for later.
`macro lwe_sample
    ntt (SMALL_HAT, SMALL)
    ntt (ERROR_HAT, ERROR)
    public_poly (A_HAT, 0, 0)
    multiply (A_HAT, SMALL_HAT)
    add (A_HAT, ERROR_HAT)
`endmacro

`ifdef KEYGEN
    draw_key_seeds
    noise (SMALL, nonce = 0)
    noise (ERROR, nonce = 1)
    lwe_sample
    save (r0, f"{FILES}/pk_1")
    save (poly = A_HAT, f"{FILES}/pk_2")
    save (poly = SMALL_HAT, f"{FILES}/sk")
`endif

`ifdef ENCRYPT
    load (r0, f"{FILES}/pk_1")
    load (poly = B_HAT, f"{FILES}/pk_2")
    random (r1)
    random (poly = MESSAGE, encoding = ENCODING, f"{FILES}/pt_in")

    ephemeral_noise (SMALL, ERROR)
    lwe_sample
    save (poly = A_HAT, f"{FILES}/{U_FILE}")

    `define V SMALL             # r is no longer needed there
    multiply (SMALL_HAT, B_HAT)
    inverse_ntt (V, SMALL_HAT)
    noise (LAST_ERROR, nonce = 2)
    add (V, LAST_ERROR)
    add (V, MESSAGE)
    save (poly = V, f"{FILES}/{V_FILE}")
`endif

`if defined(DECRYPT) and not defined(OWN_DECRYPT)
    `define U_HAT LEFT
    `define V     LEFT + 1
    load (poly = U_HAT, f"{FILES}/{U_FILE}")
    load (poly = V, f"{FILES}/{V_FILE}")
    load (poly = SMALL_HAT, f"{FILES}/sk")

    multiply (U_HAT, SMALL_HAT)
    inverse_ntt (MESSAGE, U_HAT)
    unmask_and_compare (MESSAGE, V)
`endif
