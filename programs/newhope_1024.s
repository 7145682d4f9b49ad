# NewHope-1024: Ring-LWE encryption, with each message bit in 4 coefficients

`define NAME     "newhope_1024"
`define N        1024
`define ENCODING BINARY_4RED

`include "lib/newhope.s"

end
