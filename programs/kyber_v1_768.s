# Kyber-v1-768: Module-LWE encryption of rank 3

`define NAME    "kyber_v1_768"
`define RANK    3
`define NOISE_K 4

`include "lib/kyber_v1.s"

end
