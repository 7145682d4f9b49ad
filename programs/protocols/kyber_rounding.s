# ---- Kyber's Compress and Decompress. kyber.s names the slots. ----
#
# The quickest way multiplies under a second modulus. A chip that cannot, for its kind of multiplier
# or its narrow entries, shifts and adds instead, and destroys NOISE.

`define WIDE 2 ** 24 - 1

# dst += (factor - 1) * src, for an odd factor, under the modulus 2^bits. The spare is in src's bank.
`macro add_multiple (factor, bits, dst, src, spare)
    `for shift in range(1, bits)
        `if factor >> shift & 1
            apply (CONST_AND, (1 << (bits - shift)) - 1, NOISE, src)
            apply (CONST_LSHIFT, shift, spare, NOISE)
            add (dst, spare)
        `endif
    `endfor
`endmacro

# SUM = Compress(SCRATCH). It may destroy ROW.
`macro compress_to_sum (bits)
    `if can_multiply(1 << 14) or Q / 2 % (1 << bits) == 0
        compress (bits, SUM, SCRATCH, 256)
    `else
        remainder_of_compression (bits, SCRATCH, via = SUM)
        apply (CONST_AND, (1 << bits) - 1, SUM, SCRATCH)
        config (n = 256, q = 1 << bits)
        apply (CONST_SUB, Q / 2 % (1 << bits), SCRATCH, SUM)
        copy (SUM, SCRATCH)
        add_multiple (pow(Q, -1, 1 << bits), bits, SUM, SCRATCH, spare = ROW)
    `endif
`endmacro

# dst = round(src * Q / 2^bits). It destroys SCRATCH, and needs the modulus WIDE if the chip has it,
# which keeps the product whole.
#
# With h = 2^(bits-1), that quotient d satisfies d * 2^bits = src * Q + h - r, where
# r = (src * Q + h) mod 2^bits. So d = (h - r) / 2^bits modulo Q.
`macro decompress (bits, dst, src)
    `if can_multiply(WIDE)
        apply (CONST_MUL, Q, dst, src)
        apply (CONST_ADD, 1 << (bits - 1), SCRATCH, dst)
        apply (CONST_RSHIFT, bits, dst, SCRATCH)
    `else
        config (n = 256, q = 1 << bits)
        apply (CONST_ADD, 1 << (bits - 1), dst, src)
        add_multiple (Q, bits, dst, src, spare = SCRATCH)
        whole_polynomials
        apply (CONST_SUB, 1 << (bits - 1), SCRATCH, dst)
        apply (CONST_MUL, pow(-1 << bits, -1, Q), dst, SCRATCH)
    `endif
`endmacro
