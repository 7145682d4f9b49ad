# Frodo's matrix products for standard sampling, where each row of A costs the host a long hash.
# So all eight vectors meet a row at once, a tile of TILE entries at a time. -D chooses one:
#
#   PRODUCTS  adds each vector . ROW to an entry of TABLE, from that at c0 on
#   COMBINE   adds ROW to each vector, times an entry of TABLE, from that at c0 on
#   ADD_ROW   adds ROW to TABLE
#
# The first two leave c0 at the next row's entries.

`define Q    1 << 15
`define TILE 512

`if not (defined(PRODUCTS) or defined(COMBINE) or defined(ADD_ROW))
    `error "choose a routine, as in -D PRODUCTS"
`endif

`include "operations.s"

# ---- Four vectors lie in each bank, beside a copy of the row for the other four. ----
`define SPACING     512 / TILE
`define RIGHT       cache_entries() / 2 / TILE
`define VECTORS     0
`define ROW         4 * SPACING
`define TERM        5 * SPACING
`define TABLE       6 * SPACING
`define MORE        VECTORS + RIGHT
# The same, in slots of 64
`define ROW_START   ROW * TILE / 64
`define TABLE_START TABLE * TILE / 64

require_bank (4096, "Frodo")

config (n = TILE, q = Q)

`input public (poly = ROW)
`input secret (poly = TABLE_START, count = 2, n = 64)
copy (ROW + RIGHT, ROW)

`ifdef ADD_ROW
    `output secret (poly = TABLE)
    add (TABLE, ROW + RIGHT)
`else
    `input public (c0)
    `output public (c0)
    `for j in range(8)
        `define NEAR   RIGHT * (j >= 4)
        `define VECTOR NEAR + j % 4
        `define FAR_TERM TERM + RIGHT - NEAR
        `input secret (poly = VECTOR)
        `ifdef PRODUCTS
            `output secret (poly = TABLE_START, count = 2, n = 64)
            copy (FAR_TERM, ROW + NEAR)
            multiply (FAR_TERM, VECTOR)
            reg = sum_elems (poly = FAR_TERM)
            tmp = 0
            tmp = tmp + reg
            add_to_coefficient (TABLE, c0)
        `else
            `output secret (poly = VECTOR)
            reg = (poly = TABLE)[c0]
            poly_op (op = CONST_MUL, poly_dst = FAR_TERM, poly_src = ROW + NEAR)
            add (VECTOR, FAR_TERM)
        `endif
        c0 = c0 + 1
    `endfor
`endif

end
