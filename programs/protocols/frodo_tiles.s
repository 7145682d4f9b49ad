# Frodo's matrix products in the chip paper's tiles, with the core's samplers. -D chooses one:
#
#   KEY_PASS      OUTPUT = WIDTH columns of A S + E, and SECRET = those of S
#   ENCRYPT_PASS  OUTPUT = WIDTH rows of S' A + E', and SECRET = those of S'
#   PRODUCTS      adds each SECRET . ROW to an entry of RESULT: that at c1, and 8 further on
#   LAST_NOISE    adds E'' to RESULT
#
# A comes from r0, by its row in c0 and its tile in c1. The noise comes from r1: the host passes
# the first vector's number in c0, and its error's is 8 more.
#
# A vector of N entries is a tile of BIG, and then one of SMALL, which may be 0. What lies past N
# is zero in SECRET, and means nothing elsewhere.

`define N     640
`define Q     1 << 15
`define BIG   512
`define SMALL 128
`define WIDTH 2                 # vectors a pass

`include "operations.s"

`define TILES   1 + (SMALL > 0)
`define STRIDE  BIG * TILES     # the power of two that holds a vector
`define SPACING STRIDE / 64

# ---- Slots of 64 entries: ROW starts the right bank. A product takes one vector from each. ----
`define SECRET      0
`define TERM        SPACING
`define RESULT      63
`define ROW         cache_entries() / 128
`define OUTPUT      ROW + SPACING
# A pass's second vectors
`define NEXT_OUTPUT OUTPUT + SPACING
`define SECOND      OUTPUT + 2 * SPACING

require_bank (4096, "Frodo")

# It also defines what the slots of a tile need: vector v's is at v * 64 / SIZE + TILE.
`macro select (t)
    `define SIZE BIG * (t == 0) + SMALL * t
    `define TILE t * BIG / SIZE
    `define ROW_TILE  ROW * 64 / SIZE + TILE
    `define TERM_TILE TERM * 64 / SIZE + TILE
    config (n = SIZE, q = Q)
`endmacro

# For the coefficient at a counter, in whichever tile it lies.
`macro select_vectors
    config (n = STRIDE, q = Q)
`endmacro

`macro draw (vector)
    cdt_sample (prng = SHAKE-256, seed = r1, r = 16, poly = vector * 64 / SIZE + TILE)
`endmacro

`macro draw_vectors
    `input secret (r1)
    `input public (r0, c0)
    `for t in range(TILES)
        select (t)
        c1 = t
        `for w in range(WIDTH)
            draw (SECOND * w)
            c0 = c0 + 8
            draw (OUTPUT + w * SPACING)
            `if w + 1 < WIDTH
                c0 = c0 - 7
            `endif
        `endfor
        `if t + 1 < TILES
            c0 = c0 - (7 + WIDTH)
        `endif
    `endfor
    `if N < BIG + SMALL
        select_vectors
        reg = 0
        c0 = N
        pad:
        `for w in range(WIDTH)
            (poly = SECOND * w / SPACING)[c0] = reg
        `endfor
        repeat_until (BIG + SMALL, pad)
    `endif
    c0 = 0
`endmacro

`macro repeat_until (limit, start)
    c0 = c0 + 1
    flag = compare (c0, limit)
    if (flag == -1) goto start
`endmacro

`macro draw_row_tile (t)
    select (t)
    c1 = t
    rej_sample (prng = SHAKE-128, seed = r0, poly = ROW_TILE)
`endmacro

# The first vector's products replace ROW, and the second's go to TERM.
`macro multiply_tile
    `if WIDTH == 2
        copy (TERM_TILE, ROW_TILE)
        multiply (TERM_TILE, SECOND * 64 / SIZE + TILE)
    `endif
    multiply (ROW_TILE, TILE)
`endmacro

# Adds the products of vector w to the coefficient at the counter, in a slot of n entries.
`macro gather (w, slot, n, counter)
    tmp = 0
    `for t in range(TILES)
        select (t)
        reg = sum_elems (poly = TERM_TILE * w + ROW_TILE * (1 - w))
        tmp = tmp + reg
    `endfor
    config (n = n, q = Q)
    add_to_coefficient (slot * 64 / n, counter)
`endmacro

`ifdef KEY_PASS
    draw_vectors
    next_row:
    `for t in range(TILES)
        draw_row_tile (t)
        multiply_tile
    `endfor
    `for w in range(WIDTH)
        gather (w, OUTPUT + w * SPACING, STRIDE, c0)
    `endfor
    repeat_until (N, next_row)

`elsif ENCRYPT_PASS
    draw_vectors
    next_row:
    `for t in range(TILES)
        draw_row_tile (t)
    `endfor
    `for w in range(WIDTH)
        select_vectors
        reg = (poly = SECOND * w / SPACING)[c0]
        `for t in range(TILES)
            select (t)
            poly_op (op = CONST_MUL, poly_dst = TERM_TILE, poly_src = ROW_TILE)
            add ((OUTPUT + w * SPACING) * 64 / SIZE + TILE, TERM_TILE)
        `endfor
    `endfor
    repeat_until (N, next_row)

`elsif PRODUCTS
    `input public (c1)
    `input public (poly = ROW, count = (BIG + SMALL) / 64, n = 64)
    `input secret (poly = RESULT, n = 64)
    `for t in range(TILES)
        select (t)
        multiply_tile
    `endfor
    `for w in range(WIDTH)
        `input secret (poly = SECOND * w, count = (BIG + SMALL) / 64, n = 64)
        `if w
            c1 = c1 + 8
        `endif
        gather (w, RESULT, 64, c1)
    `endfor

`elsif LAST_NOISE
    `input secret (r1)
    `input public (c0)
    `input secret (poly = RESULT)
    config (n = 64, q = Q)
    c1 = 0
    cdt_sample (prng = SHAKE-256, seed = r1, r = 16, poly = ROW)
    add (RESULT, ROW)

`else
    `error "choose a routine, as in -D KEY_PASS"
`endif

`if defined(KEY_PASS) or defined(ENCRYPT_PASS)
    `for w in range(WIDTH)
        `output secret (poly = SECOND * w, count = (BIG + SMALL) / 64, n = 64)
        `output public (poly = OUTPUT + w * SPACING, count = (BIG + SMALL) / 64, n = 64)
    `endfor
`else
    `output secret (poly = RESULT, n = 64)
`endif

end
