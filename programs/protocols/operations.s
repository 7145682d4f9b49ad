# ---- What the host's routines share. An operation on two polynomials takes one from each bank. ----

`include "../lib/polynomials.s"

`macro copy (dst, src)
    poly_copy (poly_dst = dst, poly_src = src)
`endmacro

# dst = src - dst
`macro subtract_from (dst, src)
    poly_op (op = SUB, poly_dst = dst, poly_src = src)
`endmacro

# dst = src OPERATION constant
`macro apply (operation, constant, dst, src)
    reg = constant
    poly_op (op = operation, poly_dst = dst, poly_src = src)
`endmacro

# Stop at once, with flag = 0, if a coefficient's size reaches the limit.
`macro require_below (limit, slot, stop)
    flag = inf_norm_check (poly = slot, bound = limit - 1)
    `output public (flag)
    if (flag == 0) goto stop    # waive secret-branch: a rejected attempt is never used
`endmacro

# Adds tmp to the coefficient at the counter.
`macro add_to_coefficient (slot, counter)
    reg = (poly = slot)[counter]
    tmp = tmp + reg
    reg = tmp
    (poly = slot)[counter] = reg
`endmacro

# flag = 1 if the slot equals the one of `count` rows that the counter names. A slot's number is
# part of its instruction, so that row is reached by branches.
`macro compare_with_row (counter, slot, rows, count, stop)
    `input public (poly = rows, count = count, n = 256, domain = coefficients)
    `output secret (flag)
    `for i in range(count)
        flag = compare (counter, i)
        if (flag != 0) goto other_row
        flag = eq_check (poly0 = slot, poly1 = rows + i)
        if (flag != -1) goto stop   # waive secret-branch: it is always taken, as flag is 0 or 1
        other_row:
    `endfor
`endmacro

# dst = round(src * 2^bits / Q) mod 2^bits, without a division. It destroys src, and may leave
# another modulus in force.
#
# With h = (Q - 1) / 2, that quotient c satisfies c * Q = src * 2^bits - h + y, where
# y = (h - src * 2^bits) mod Q. So c = (y - h) / Q modulo 2^bits, which is y itself when
# 2^bits divides h.
`macro compress (bits, dst, src, n)
    remainder_of_compression (bits, src, via = dst)
    `if Q / 2 % (1 << bits)
        config (n = n, q = 1 << 14)
        apply (CONST_SUB, Q / 2, dst, src)
        apply (CONST_MUL, pow(Q, -1, 1 << 14), src, dst)
    `endif
    apply (CONST_AND, (1 << bits) - 1, dst, src)
`endmacro

# The slot becomes that y.
`macro remainder_of_compression (bits, slot, via)
    apply (CONST_MUL, -(1 << bits) % Q, via, slot)
    apply (CONST_ADD, Q / 2, slot, via)
`endmacro
