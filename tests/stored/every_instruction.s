# The source of the format_* files: every row of the instruction table, and every keyword.
`cdt [67, 196, 304, 511]
`define STREAM_A SHAKE-128
`for n in [64, 128, 256, 512, 1024, 2048]
    config (n = n, q = 12289)
`endfor
config (n = 256, q = 8380417, psi = 1753)
clock_config (keccak = GATE, ntt = UNGATE, sampler = UNGATE)
clock_config (keccak = UNGATE, ntt = GATE, sampler = UNGATE)
clock_config (keccak = UNGATE, ntt = UNGATE, sampler = UNGATE)
nop
random (r0)
again: random (r1)
c0 = 513
c1 = c1 + 3
c0 = c0 - 2
flag = compare (c1, 6)
if (flag == -1) goto again
if (flag != 0) goto again
if (flag == 1) goto again
tmp = 70000
reg = tmp
reg = 3
`for op in [ADD, SUB, MUL, AND, OR, XOR, RSHIFT, LSHIFT]
    tmp = tmp op reg
`endfor
flag = compare (tmp, 99999)
rej_sample (prng = STREAM_A, seed = r0, c0 = 258, c1 = 772, poly = 1)
bin_sample (prng = SHAKE-256, seed = r1, k = 32, poly = 2)
cdt_sample (prng = SHAKE-256, seed = r0, r = 10, s = 3, poly = 3)
uni_sample (prng = SHAKE-128, seed = r1, eta = 5, bitlen = 6, poly = 4)
tri_sample_1 (prng = SHAKE-128, seed = r0, m = 200, poly = 5)
tri_sample_2 (prng = SHAKE-128, seed = r0, m0 = 7, m1 = 9, poly = 6)
`for k in range(1, 8)
    tri_sample_3 (prng = SHAKE-128, seed = r0, rho = 1/2**k, poly = 7)
`endfor
reg = (poly = 1)[255]
reg = (poly = 2)[c1]
(poly = 3)[129] = reg
(poly = 4)[c0] = reg
reg = max (poly = 1)
reg = sum (poly = 2)
reg = sum_elems (poly = 3)
flag = eq_check (poly0 = 1, poly1 = 31)
flag = inf_norm_check (poly = 2, bound = 131072)
mult_psi (poly = 1)
mult_psi_inv (poly = 2)
`for mode in [DIF_NTT, DIF_INTT, DIT_NTT, DIT_INTT]
    poly_copy (poly_dst = 8, poly_src = 1)
    transform (mode = mode, poly_dst = 17, poly_src = 8)
`endfor
init (poly = 18)
`for op in [ADD, SUB, MUL, BITREV, CONST_ADD, CONST_SUB, CONST_MUL,
            CONST_AND, CONST_OR, CONST_XOR, CONST_RSHIFT, CONST_LSHIFT]
    poly_op (op = op, poly_dst = 18, poly_src = 1)
`endfor
shift_poly (ring = x^N+1, poly_dst = 19, poly_src = 1)
shift_poly (ring = x^N-1, poly_dst = 19, poly_src = 1)
sha3_init
sha3_256_absorb (r1)
sha3_256_absorb (poly = 19)
r1 = sha3_256_digest
sha3_512_absorb (r0)
sha3_512_absorb (poly = 19)
r0 || r1 = sha3_512_digest
save (r0, "seed")
load (r1, "seed")
random (poly = 9, encoding = TRUNC_256, "message")
load (poly = 10, "message")
save (poly = 10, "copy é")
print (flag)
print (poly = 10)
encode_print (poly = 10, encoding = RECON_SIMPLE)
encode_compare ("message", "copy é", encoding = BINARY_0RED)
end
