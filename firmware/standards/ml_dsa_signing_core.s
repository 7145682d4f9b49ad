# The arithmetic of ML-DSA's signing. The host names a routine in c0, and a row or an entry in c1.

`include "lib/ml_dsa_layout.s"

# The host writes to LEFT_WORK and reads from there, unless a routine says otherwise.
`define COMMIT   0  # Gives -(row c1 . y). After the last row, it clears CHALLENGE.
`define TIMES_S2 1  # Gives c * s2 + BETA + 1, for pair c1. Pair 0 first transforms CHALLENGE.
`define RESPONSE 2  # Takes s1. The vector's entry c1 becomes GAMMA1 - z, with flag = 1 if small.
`define MASK     3  # Transforms y, which is in the vector.
`define SECRET   4  # Transforms the pairs of s2, which are in the slots from 0 on.
`define TIMES_T0 5  # Takes t0, and gives MOST_CT0 - c * t0, with flag = 1 if c * t0 is small.

# c * s2 is so small that one product serves two rows, with the second from this bit up.
`define LANE     11
`define BOTH     1 + (1 << LANE)
`define MOST_CT0 TAU << (D - 1)

# The slots that are left keep entries of the matrix from one attempt to the next. Each bank has
# the columns of its entries of y, from its last slot down, as far as there is room. Any other
# entry is written again for each attempt, and needs a slot to arrive in.
`if RIGHT < 16
    `define LEFT_ARRIVALS  L / 2
    `define RIGHT_ARRIVALS (L + 1) / 2
`else
    `define LEFT_ARRIVALS  1 + 2 * (ML_DSA == 87)
    `define RIGHT_ARRIVALS 2 + (ML_DSA == 87)
`endif
# A kept entry has instructions of its own, and ML-DSA-87's would outgrow a small program memory.
`define SAPPHIRE_PROGRAM_WORDS 256
`if ML_DSA == 87 and SAPPHIRE_PROGRAM_WORDS < 384
    `define USED min(RIGHT, 16)
`else
    `define USED RIGHT
`endif
`define CHALLENGE  RIGHT_WORK + 1
`define S2_HAT     RIGHT_WORK + RIGHT_ARRIVALS
`define LEFT_KEPT  USED - LEFT_WORK - LEFT_ARRIVALS
`define RIGHT_KEPT RIGHT + USED - S2_HAT - K / 2
`define KEPT_COLUMNS min(L, max(2 * -(-LEFT_KEPT / K) - 1, 2 * -(-RIGHT_KEPT / K)))

`macro times_challenge (offset)
    apply (CONST_SUB, offset, RIGHT_WORK, LEFT_WORK)
    ntt (LEFT_WORK, RIGHT_WORK)
    multiply (LEFT_WORK, CHALLENGE)
`endmacro

branch_if (c0, TIMES_S2, times_s2)
if (flag == 1) goto others

    accumulate_arrivals (first = KEPT_COLUMNS)
    `if KEPT_COLUMNS < L
        `define SHARED_SUM SUM
    `endif
    `for i in range(K)
        `if i < K - 1
            skip_unless (c1, i, other_row)
        `endif
        `if KEPT_COLUMNS < L
            `define SUM SHARED_SUM
        `endif
        `for j in range(KEPT_COLUMNS - 1, -1, -1)
            locate (j)
            `define PLACE j / 2 * K + i
            `if PLACE < LEFT_KEPT * (1 - j % 2) + RIGHT_KEPT * (j % 2)
                copy (ACROSS, RIGHT * (j % 2 + 1) - 1 - PLACE)
                accumulate (j, ACROSS)
            `elif j
                accumulate (j, ARRIVAL)
            `else
                copy (ACROSS, ARRIVAL)      # Every row's sum must end in the same slot.
                accumulate (j, ACROSS)
            `endif
        `endfor
        `if i < K - 1
            if (flag == 0) goto committed
        `endif
        other_row:
    `endfor
    init (poly = CHALLENGE)
committed:
    inverse_ntt (LEFT_WORK, RIGHT_WORK)
    end

times_s2:
    `for pair in range(K / 2)
        skip_unless (c1, pair, other_pair)
        `if pair
            copy (LEFT_WORK, CHALLENGE)
        `else
            ntt (LEFT_WORK, CHALLENGE)
            copy (CHALLENGE, LEFT_WORK)
        `endif
        multiply (LEFT_WORK, S2_HAT + pair)
        other_pair:
    `endfor
    inverse_ntt (RIGHT_WORK, LEFT_WORK)
    apply (CONST_ADD, (BETA + 1) * BOTH, LEFT_WORK, RIGHT_WORK)
    end

others:
branch_if (c0, MASK, mask)
if (flag == -1) goto response
flag = compare (c0, SECRET)
if (flag == 1) goto times_t0

    reg = ETA * BOTH
    `for pair in range(K / 2)
        poly_op (op = CONST_SUB, poly_dst = RIGHT_WORK, poly_src = pair)
        ntt (pair, RIGHT_WORK)
        copy (S2_HAT + pair, pair)
    `endfor
    end

mask:
    transform_vector (GAMMA1)
    end

# y was not kept, since adding it in the NTT domain costs the same.
response:
    times_challenge (offset = ETA)
    copy (RIGHT_WORK, LEFT_WORK)
    `for j in range(L)
        locate (j)
        `if j < L - 1
            skip_unless (c1, j, other_entry)
        `endif
        add (VECTOR, ACROSS)
        inverse_ntt (ACROSS, VECTOR)
        flag = inf_norm_check (poly = ACROSS, bound = GAMMA1 - BETA - 1)
        apply (CONST_ADD, GAMMA1, VECTOR, ACROSS)
        end
        other_entry:
    `endfor

# Only for ML-DSA-44 can c * t0 be too large. Otherwise the branch here has left flag = 1.
times_t0:
    times_challenge (offset = 1 << D - 1)
    inverse_ntt (RIGHT_WORK, LEFT_WORK)
    `if MOST_CT0 >= GAMMA2
        flag = inf_norm_check (poly = RIGHT_WORK, bound = GAMMA2 - 1)
    `endif
    apply (CONST_ADD, MOST_CT0, LEFT_WORK, RIGHT_WORK)
    end
