# Kyber-v1-512: Module-LWE encryption of rank 2

`define NAME    "kyber_v1_512"
`define RANK    2
`define NOISE_K 5

`include "lib/kyber_v1.s"

end
