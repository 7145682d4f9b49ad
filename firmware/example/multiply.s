# PRODUCT = A * B modulo x^n + 1 and q. It destroys A and B.

`define A       0
`define B       1
`define A_HAT   cache_entries() / 2 / 256   # the first slot of the second bank
`define B_HAT   A_HAT + 1
`define PRODUCT A_HAT

config (n = 256, q = 7681)
`input public (poly = A)
`input public (poly = B)
`output public (poly = PRODUCT)

mult_psi (poly = A)
transform (mode = DIF_NTT, poly_dst = A_HAT, poly_src = A)
mult_psi (poly = B)
transform (mode = DIF_NTT, poly_dst = B_HAT, poly_src = B)
poly_copy (poly_dst = A, poly_src = A_HAT)
poly_op (op = MUL, poly_dst = A, poly_src = B_HAT)
transform (mode = DIT_INTT, poly_dst = PRODUCT, poly_src = A)
mult_psi_inv (poly = PRODUCT)
end
