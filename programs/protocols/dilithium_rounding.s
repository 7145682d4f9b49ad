# ---- Power2Round and Decompose, without a division. They need Q, D, GAMMA2 and `ring`. ----

# slot = t1 * 2^D + (2^(D-1) - t0): both parts, as the keys hold them, in one word.
# The sum may pass Q, so it is taken under the next modulus that the chip has a reduction for.
`macro power2round (slot, via)
    config (n = 256, q = 8404993)
    apply (CONST_ADD, (1 << (D - 1)) - 1, via, slot)
    apply (CONST_XOR, (1 << D) - 1, slot, via)
`endmacro

# Decompose writes r as high * 2 GAMMA2 + low, with M values of high. M * 2 GAMMA2 is -1 modulo Q, so
#
#     M * (GAMMA2 - r) mod Q  =  high + M * (GAMMA2 - low)
#
# exactly, in the corner near Q too. We call that r's *digits*: high is the last one in base M.
`define M (Q - 1) / (2 * GAMMA2)
`define LOW_WIDTH 19 - (M > 16)     # bits that hold GAMMA2 - low

`macro to_digits (slot, via)
    apply (CONST_MUL, Q - M, via, slot)
    apply (CONST_ADD, M * GAMMA2, slot, via)
`endmacro

`define SWAPPING (M << LOW_WIDTH) - 1   # Under this modulus, 2^LOW_WIDTH is the inverse of M.

# dst = high * 2^LOW_WIDTH + (GAMMA2 - low)
`macro swap_digits (dst, digits)
    config (n = 256, q = SWAPPING)
    apply (CONST_MUL, 1 << LOW_WIDTH, dst, digits)
    ring
`endmacro

# The same for M = 16, on a chip whose multiplier lacks that modulus. The spare is in the digits' bank.
`macro rotate_digits (dst, digits, spare)
    apply (CONST_AND, M - 1, dst, digits)
    apply (CONST_LSHIFT, LOW_WIDTH, spare, dst)
    apply (CONST_RSHIFT, 4, dst, digits)
    config (n = 256, q = M << LOW_WIDTH)
    add (dst, spare)
    ring
`endmacro

# It may destroy the digits.
`macro high_bits (dst, digits)
    `if M == 16
        apply (CONST_AND, M - 1, dst, digits)
    `else
        swap_digits (dst, digits)
        apply (CONST_RSHIFT, LOW_WIDTH, digits, dst)
        copy (dst, digits)
    `endif
`endmacro

# dst, in the digits' own bank, = -low. It keeps the digits.
`macro negated_low_bits (dst, digits, via)
    `if M == 16
        apply (CONST_RSHIFT, 4, via, digits)
    `else
        swap_digits (via, digits)
        apply (CONST_AND, (1 << LOW_WIDTH) - 1, dst, via)
        copy (via, dst)
    `endif
    apply (CONST_SUB, GAMMA2, dst, via)
`endmacro
