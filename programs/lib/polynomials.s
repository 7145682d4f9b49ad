# Into the NTT domain, where a product in Z_q[x]/(x^N + 1) is taken coefficient by coefficient.
# Both directions destroy src.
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

`macro add (dst, src)
    poly_op (op = ADD, poly_dst = dst, poly_src = src)
`endmacro

# Refuses a chip whose banks are too small for a layout of slots.
`macro require_bank (entries, user)
    `define HELD cache_entries() / 2
    `if entries > HELD
        `error f"{user} needs {entries} entries in one bank of the cache, which holds {HELD}: half of cache_entries"
    `endif
`endmacro
