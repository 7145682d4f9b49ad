# The source of the format_2 files: each kind of slot operand, above 127 and above 255.
config (n = 64, q = 7681)
random (r0)
rej_sample (prng = SHAKE-128, seed = r0, c0 = 1, c1 = 2, poly = 200)
uni_sample (prng = SHAKE-256, seed = r0, c0 = 3, c1 = 4, eta = 5, poly = 1023)
mult_psi (poly = 1023)
transform (mode = DIF_NTT, poly_dst = 300, poly_src = 1023)
poly_copy (poly_dst = 512, poly_src = 200)
poly_op (op = MUL, poly_dst = 512, poly_src = 300)
reg = (poly = 512)[63]
(poly = 300)[c0] = reg
reg = max (poly = 300)
flag = eq_check (poly0 = 300, poly1 = 512)
flag = inf_norm_check (poly = 512, bound = 9)
sha3_256_absorb (poly = 512)
random (poly = 700, encoding = BINARY_0RED, "message")
load (poly = 701, "message")
save (poly = 701, "copy")
encode_compare ("message", "copy", encoding = BINARY_0RED)
end
