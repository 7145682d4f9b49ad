# Kyber-v1-1024: Module-LWE encryption of rank 4
#
# Each step fits the chip's 256 words. All three together do not, so running them warns.

`define NAME    "kyber_v1_1024"
`define RANK    4
`define NOISE_K 3

`include "lib/kyber_v1.s"

end     # waive too-long: only all three steps together are, and the chip runs one at a time
