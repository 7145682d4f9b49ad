# ---- What every scheme shares. It needs NAME, N and Q. ----

# Choose a step with -D KEYGEN, -D ENCRYPT or -D DECRYPT. With none, all three run in turn.
`if not (defined(KEYGEN) or defined(ENCRYPT) or defined(DECRYPT))
    `define KEYGEN
    `define ENCRYPT
    `define DECRYPT
`endif

# The steps hand their results on through files in this folder.
`define FILES f"data/{NAME}"

# The first slot of each bank. An instruction on two polynomials takes one from each bank,
# so every slot below is named by its bank.
`define LEFT  0
`define RIGHT cache_entries() / 2 / N

# One fresh seed becomes two: a public one in r0, and a secret one for noise in r1.
`macro draw_key_seeds
    random (r0)
    sha3_init
    sha3_512_absorb (r0)
    r0 || r1 = sha3_512_digest
`endmacro

# An entry of the public matrix. Uniform values are uniform in the NTT domain too,
# so it needs no transform.
`macro public_poly (dst, row, column)
    rej_sample (prng = SHAKE-128, seed = r0, c0 = column, c1 = row, poly = dst)
`endmacro

`include "polynomials.s"

require_bank (4 * N, NAME)

# The last step of decryption: v minus the product with the key is the message, plus noise.
`macro unmask_and_compare (product, v)
    poly_op (op = SUB, poly_dst = product, poly_src = v)    # src - dst
    save (poly = product, f"{FILES}/pt_out")
    encode_compare (f"{FILES}/pt_in", f"{FILES}/pt_out", encoding = ENCODING)
`endmacro

config (n = N, q = Q)
