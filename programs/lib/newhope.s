`define Q       12289
`define NOISE_K 8
`define U_FILE  "ct_1"
`define V_FILE  "ct_2"

`include "common.s"

`include "binomial.s"

`macro ephemeral_noise (r, e1)
    noise (r, nonce = 0)
    noise (e1, nonce = 1)
`endmacro

`include "ring_lwe.s"
