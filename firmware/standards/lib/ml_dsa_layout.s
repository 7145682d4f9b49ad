# ---- ML-DSA's parameters, from Table 1 of FIPS 204, and the slots that both programs use. ----

`define ML_DSA 65
`if ML_DSA == 44
    `define K   4
    `define L   4
    `define TAU 39
`elif ML_DSA == 65
    `define K   6
    `define L   5
    `define TAU 49
`else
    `define K   8
    `define L   7
    `define TAU 60
`endif
`define Q      8380417
`define D      13
`define ETA    2 << (ML_DSA == 65)
`define BETA   TAU * ETA
`define GAMMA1 1 << 19 - 2 * (ML_DSA == 44)
`define GAMMA2 (Q - 1) / (32 + 56 * (ML_DSA == 44))

`include "routines.s"

# Keys and signatures hold a constant minus each coefficient. The host writes them as they are, and
# the core takes the constant away. So the cache has -s1, -y, -z and -t0, and A . y gives -w.
#
# An operation takes one polynomial from each bank. The vector's entries alternate between the
# banks, and so a row's running sum crosses over at each step, and is never copied.
require_cache (2 * 256 * (L + K / 2))
`define RIGHT      cache_entries() / 2 / 256
`define LEFT_WORK  (L + 1) / 2
`define RIGHT_WORK RIGHT + L / 2

# VECTOR is entry j of the vector. The host writes the matrix's entry that it multiplies to
# ARRIVAL, in the other bank. The last two columns arrive in the two slots for work.
`macro locate (j)
    `define VECTOR  RIGHT * (j % 2) + j / 2
    `define ACROSS  LEFT_WORK * (j % 2) + RIGHT_WORK * (1 - j % 2)
    `define ARRIVAL ACROSS + (L - 1 - j) / 2
`endmacro

# Multiplies the entry in `slot` by the vector's, and adds the sum of the columns after it.
`macro accumulate (j, slot)
    multiply (slot, VECTOR)
    `if j < L - 1
        add (slot, SUM)
    `endif
    `define SUM slot
`endmacro

`macro accumulate_arrivals (first)
    `for j in range(L - 1, first - 1, -1)
        locate (j)
        accumulate (j, ARRIVAL)
    `endfor
`endmacro

# It takes `reg` from each coefficient of entry j, and leaves that in ACROSS.
`macro subtract_offset (j)
    locate (j)
    poly_op (op = CONST_SUB, poly_dst = ACROSS, poly_src = VECTOR)
`endmacro

`macro transform_vector (offset)
    reg = offset
    `for j in range(L)
        subtract_offset (j)
        ntt (VECTOR, ACROSS)
    `endfor
`endmacro

config (n = 256, q = Q, psi = 1753)
