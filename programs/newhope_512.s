# NewHope-512: Ring-LWE encryption, with each message bit in 2 coefficients

`define NAME     "newhope_512"
`define N        512
`define ENCODING BINARY_2RED

`include "lib/newhope.s"

end
