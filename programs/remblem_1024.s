# R.EMBLEM-1024: Ring-LWE encryption with Gaussian errors from a table

`define NAME "remblem_1024"
`define N    1024
`define Q    12289

`include "lib/remblem.s"

end
