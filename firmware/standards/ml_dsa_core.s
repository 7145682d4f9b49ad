# The arithmetic of ML-DSA's key generation and verification. The host names a routine in c0.

`include "lib/ml_dsa_layout.s"

`define KEY_ROW    0    # RIGHT_WORK = -(row . s1) - ETA - 1
`define VERIFY_ROW 1    # LEFT_WORK = -(row . z - c * T1)
`define FIRST_ROW  2    # This is the same, after it has transformed CHALLENGE.
`define SECRET     3    # Transforms s1, which is in the vector.
`define RESPONSE   4    # Transforms z and clears CHALLENGE, with flag = 1 if z is small.

`define CHALLENGE  RIGHT - 2    # c times 2^D
`define SPARE      RIGHT - 1
`define C_HAT      2 * RIGHT - 2
`define T1         2 * RIGHT - 1

branch_if (c0, SECRET, secret)
if (flag == 1) goto response

    accumulate_arrivals (first = 0)
    branch_if (c0, VERIFY_ROW, verify_row)
    if (flag == 1) goto first_row
    inverse_ntt (LEFT_WORK, SUM)
    apply (CONST_SUB, ETA + 1, RIGHT_WORK, LEFT_WORK)
    end

first_row:
    ntt (C_HAT, CHALLENGE)
verify_row:
    ntt (SPARE, T1)
    multiply (SPARE, C_HAT)
    add (SUM, SPARE)
    inverse_ntt (LEFT_WORK, SUM)
    end

secret:
    transform_vector (ETA)
    end

response:
    `for j in range(L)
        reg = GAMMA1
        subtract_offset (j)
        flag = inf_norm_check (poly = ACROSS, bound = GAMMA1 - BETA - 1)
        if (flag == 0) goto done
        ntt (VECTOR, ACROSS)
    `endfor
    init (poly = CHALLENGE)
done: end
