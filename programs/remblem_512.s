# R.EMBLEM-512: Ring-LWE encryption with Gaussian errors from a table

`define NAME "remblem_512"
`define N    512
`define Q    40961

`include "lib/remblem.s"

end
