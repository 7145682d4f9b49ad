# Centred binomial noise, in [-NOISE_K, NOISE_K]. Under one seed no nonce may come twice:
# it would give the same noise again.
`macro noise (dst, nonce)
    bin_sample (prng = SHAKE-256, seed = r1, c0 = 0, c1 = nonce, k = NOISE_K, poly = dst)
`endmacro
