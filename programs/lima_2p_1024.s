# LIMA-2p-1024: Ring-LWE encryption, with a loop that rejects unlucky noise

`define NAME     "lima_2p_1024"
`define N        1024
`define Q        133121
`define NOISE_K  20
`define ENCODING TRUNC_256
`define U_FILE   "ct_2"
`define V_FILE   "ct_1"
`define MOST_SUM 1574

`include "lib/common.s"

`include "lib/binomial.s"

# A sampler without c0 and c1 among its operands uses the counters as they stand.
# Here c0 numbers the attempts, from 1, so none shares a stream with `noise`.
`macro weighed_noise (dst, nonce)
    c1 = nonce
    bin_sample (prng = SHAKE-256, seed = r1, k = NOISE_K, poly = dst)
    reg = sum (poly = dst)
    tmp = tmp + reg
`endmacro

`macro ephemeral_noise (r, e1)
    c0 = 0
again:                          # a label in a macro is local to each call
    c0 = c0 + 1
    tmp = 0
    weighed_noise (r, nonce = 0)
    weighed_noise (e1, nonce = 1)
    flag = compare (tmp, MOST_SUM)
    if (flag == +1) goto again
`endmacro

`include "lib/ring_lwe.s"

end
