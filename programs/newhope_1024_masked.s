# NewHope-1024, with the chip paper's masked decryption

`define NAME     "newhope_1024"     # its keys and ciphertexts are the same
`define N        1024
`define ENCODING BINARY_4RED
`define OWN_DECRYPT

`include "lib/newhope.s"

# The sum of two ciphertexts decrypts to the XOR of their messages. So a fresh ciphertext hides
# what the key is multiplied by. The key itself is not masked, and the noise's variance doubles.
`ifdef DECRYPT
    `define U_HAT A_HAT
    `define V     SMALL
    `define MASK  ERROR

    # 1. Draw a secret message.
    random (poly = MESSAGE, encoding = ENCODING, f"{FILES}/mask")

    # 2. Encrypt it, to U_HAT and V.
    load (r0, f"{FILES}/pk_1")
    load (poly = B_HAT, f"{FILES}/pk_2")
    random (r1)
    ephemeral_noise (SMALL, ERROR)
    lwe_sample
    multiply (SMALL_HAT, B_HAT)
    inverse_ntt (V, SMALL_HAT)
    noise (LAST_ERROR, nonce = 2)
    add (V, LAST_ERROR)
    add (V, MESSAGE)

    # 3. Add the ciphertext.
    load (poly = ERROR_HAT, f"{FILES}/{U_FILE}")
    load (poly = LAST_ERROR, f"{FILES}/{V_FILE}")
    add (U_HAT, ERROR_HAT)
    add (V, LAST_ERROR)

    # 4. Decrypt the masked sum.
    load (poly = SMALL_HAT, f"{FILES}/sk")
    multiply (U_HAT, SMALL_HAT)
    inverse_ntt (ERROR_HAT, U_HAT)
    poly_op (op = SUB, poly_dst = ERROR_HAT, poly_src = V)

    # 5. Take the mask off. A host would do that to the decoded bits. Here the core does it before
    # they are decoded, so that the result can be compared.
    poly_copy (poly_dst = MASK, poly_src = MESSAGE)
    unmask_and_compare (MASK, ERROR_HAT)
`endif

end
