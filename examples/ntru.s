# The core's part of ntru.py, which chooses a routine and defines N, Q and ETA.

`define RIGHT cache_entries() / 2 / N      # An instruction on two polynomials takes one from each bank.

`define F         0
`define H         1
`define H_INVERSE 2
`define LEFT_WORK 3
`define C          RIGHT
`define M          RIGHT + 1
`define R          RIGHT + 2
`define RIGHT_WORK RIGHT + 3

`macro sample (dst, size, nonce)
    bin_sample (prng = SHAKE-256, seed = r1, c0 = 0, c1 = nonce, k = size, poly = dst)
`endmacro

`macro ntt (dst, src)
    mult_psi (poly = src)
    transform (mode = DIF_NTT, poly_dst = dst, poly_src = src)
`endmacro

`macro inverse_ntt (dst, src)
    transform (mode = DIT_INTT, poly_dst = dst, poly_src = src)
    mult_psi_inv (poly = dst)
`endmacro

`macro multiply (dst, src)
    poly_op (op = MUL, poly_dst = dst, poly_src = src)
`endmacro

`macro with_constant (operation, constant, dst, src)
    reg = constant
    poly_op (op = operation, poly_dst = dst, poly_src = src)
`endmacro

config (n = N, q = Q)

`if defined(KEYGEN)     # It ends with flag = 1 if f and g have inverses.
    `define G       M
    `define PRODUCT C
    `define INVERSE R
    `input secret (r1)
    `output secret (poly = F, domain = ntt)
    `output secret (poly = H_INVERSE, domain = ntt)
    `output public (poly = H, domain = ntt)
    `output public (flag)

    sample (RIGHT_WORK, ETA, 0)
    ntt (LEFT_WORK, RIGHT_WORK)
    with_constant (CONST_MUL, 3, RIGHT_WORK, LEFT_WORK)
    with_constant (CONST_ADD, 1, F, RIGHT_WORK)     # The transform of 1 is 1 in every place.
    sample (RIGHT_WORK, ETA, 1)
    ntt (LEFT_WORK, RIGHT_WORK)
    with_constant (CONST_MUL, 3, G, LEFT_WORK)

    # One inversion serves both keys. By Fermat's theorem, 1 / x is x to the power of q - 2.
    poly_copy (poly_dst = H, poly_src = G)
    poly_copy (poly_dst = PRODUCT, poly_src = F)
    multiply (PRODUCT, H)
    poly_copy (poly_dst = LEFT_WORK, poly_src = PRODUCT)
    `for bit in range(22, -1, -1)
        `if (Q - 2) >> (bit + 1)
            poly_copy (poly_dst = RIGHT_WORK, poly_src = LEFT_WORK)
            multiply (LEFT_WORK, RIGHT_WORK)
            `if (Q - 2) >> bit & 1
                multiply (LEFT_WORK, PRODUCT)
            `endif
        `endif
    `endfor
    poly_copy (poly_dst = INVERSE, poly_src = LEFT_WORK)

    multiply (H, G)                 # h = (3g)^2 / 3gf
    multiply (H, INVERSE)
    poly_copy (poly_dst = RIGHT_WORK, poly_src = F)
    multiply (RIGHT_WORK, F)        # 1 / h = f^2 / 3gf
    poly_copy (poly_dst = H_INVERSE, poly_src = RIGHT_WORK)
    multiply (H_INVERSE, INVERSE)

    multiply (LEFT_WORK, PRODUCT)   # This is 1 in every place that had an inverse.
    with_constant (CONST_SUB, 1, RIGHT_WORK, LEFT_WORK)
    flag = inf_norm_check (poly = RIGHT_WORK, bound = 0)

`elif defined(ENCAPS)
    `input secret (r1)
    `input public (poly = H, domain = ntt)
    `output public (poly = C, domain = ntt)
    `output secret (r0)

    sample (M, 1, 0)
    sample (R, 1, 1)
    sha3_init
    sha3_256_absorb (poly = M)
    sha3_256_absorb (poly = R)
    r0 = sha3_256_digest
    ntt (LEFT_WORK, R)
    poly_copy (poly_dst = C, poly_src = H)
    multiply (C, LEFT_WORK)
    ntt (LEFT_WORK, M)
    poly_op (op = ADD, poly_dst = C, poly_src = LEFT_WORK)

`elif defined(DECRYPT)  # It leaves c f, for the host to reduce modulo 3.
    `input secret (poly = F, domain = ntt)
    `input public (poly = C, domain = ntt)
    `output secret (poly = M, domain = coefficients)

    multiply (F, C)
    inverse_ntt (M, F)

`elif defined(RECOVER)  # It ends with flag = 1 if r is ternary.
    `input secret (poly = H_INVERSE, domain = ntt)
    `input secret (poly = M, domain = coefficients)
    `input public (poly = C, domain = ntt)
    `output secret (r0, flag)

    sha3_init
    sha3_256_absorb (poly = M)
    ntt (LEFT_WORK, M)
    poly_op (op = SUB, poly_dst = LEFT_WORK, poly_src = C)      # This is c - m.
    poly_copy (poly_dst = RIGHT_WORK, poly_src = H_INVERSE)
    multiply (LEFT_WORK, RIGHT_WORK)
    inverse_ntt (R, LEFT_WORK)
    sha3_256_absorb (poly = R)
    r0 = sha3_256_digest
    flag = inf_norm_check (poly = R, bound = 1)
`endif
end
