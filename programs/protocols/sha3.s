# SHA-3 of the seed registers: of r0 alone, or with BOTH of r0 then r1. The digest replaces them.
#
# For inputs of just 32 or 64 bytes this is far cheaper than driving the Keccak core by software.

`define WIDTH 512
`define BOTH  0

`macro absorb (seed)
    `if WIDTH == 512
        sha3_512_absorb (seed)
    `else
        sha3_256_absorb (seed)
    `endif
`endmacro

`input secret (r0, r1)
`output secret (r0, r1)

sha3_init
absorb (r0)
`if BOTH
    absorb (r1)
`endif
`if WIDTH == 512
    r0 || r1 = sha3_512_digest
`else
    r0 = sha3_256_digest
`endif
end
