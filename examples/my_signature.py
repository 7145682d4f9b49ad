"""A small Ring-LWE signature with aborts, to start a scheme of your own from."""

from sapphire_sim import Host
from sapphire_sim.protocols import SignatureScheme

N, Q = 512, 8380417
T_BITS, Z_BITS = 23, 17
GAMMA = (1 << Z_BITS - 1) - 1  # A mask is from -GAMMA to GAMMA.

# The core's part. The key is t = a s1 + s2, and a signature is z = y + c s, where the
# challenge c comes from a hash of the message and of w = a y1 + y2.
SOURCE = """
`define A     0     # The left bank starts at slot 0, and the right at half of the cache.
`define S     1     # s1 and s2
`define T     3
`define Y     4     # y1 and y2, or in verification z1 and z2
`define LEFT  6
`define Z     cache_entries() / 2 / N   # z1 and z2
`define W     Z + 2
`define C     Z + 3
`define TAU   32    # The challenge has so many coefficients of 1 or -1.
`define BOUND GAMMA - TAU * ETA
config (n = N, q = Q)

`macro ntt (dst, src)
    mult_psi (poly = src)
    transform (mode = DIF_NTT, poly_dst = dst, poly_src = src)
`endmacro
`macro small_pair (dst, size)
    `for i in range(2)
        uni_sample (prng = SHAKE-256, seed = r1, c0 = 0, c1 = i, eta = size, poly = W)
        ntt (dst + i, W)
    `endfor
`endmacro
`macro a_times (pair)       # W = a times the first, plus the second
    poly_copy (poly_dst = W, poly_src = A)
    poly_op (op = MUL, poly_dst = W, poly_src = pair)
    poly_op (op = ADD, poly_dst = W, poly_src = pair + 1)
`endmacro
`macro hash_w               # r0 = the hash of r0 and w
    sha3_init
    sha3_256_absorb (r0)
    sha3_256_absorb (poly = W)
    r0 = sha3_256_digest
`endmacro
`macro challenge (seed)
    tri_sample_1 (prng = SHAKE-256, seed = seed, c0 = 0, c1 = 0, m = TAU, poly = LEFT)
    ntt (C, LEFT)
`endmacro

`if ROUTINE == "public"
    `input public (r0)
    `output public (poly = A, domain = ntt)
    rej_sample (prng = SHAKE-128, seed = r0, c0 = 0, c1 = 0, poly = A)
`elif ROUTINE == "key"
    `input secret (r1)
    `input public (poly = A, domain = ntt)
    `output secret (poly = S, count = 2, domain = ntt)
    `output public (poly = W, domain = ntt)
    small_pair (S, ETA)
    a_times (S)
`elif ROUTINE == "sign"     # It ends with flag = 1 if z is small enough to publish.
    `input public (r0)
    `input public (poly = A, domain = ntt)
    `input secret (r1)
    `input secret (poly = S, count = 2, domain = ntt)
    `output public (r0, flag)
    small_pair (Y, GAMMA)
    a_times (Y)
    hash_w
    challenge (r0)
    `for i in range(2)
        poly_copy (poly_dst = W, poly_src = S + i)
        poly_copy (poly_dst = LEFT, poly_src = C)
        poly_op (op = MUL, poly_dst = W, poly_src = LEFT)
        poly_op (op = ADD, poly_dst = Y + i, poly_src = W)
        transform (mode = DIT_INTT, poly_dst = Z + i, poly_src = Y + i)
        mult_psi_inv (poly = Z + i)
        flag = inf_norm_check (poly = Z + i, bound = BOUND)
        if (flag != 1) goto done    # waive secret-branch: a rejected attempt is never used
    `endfor
`elif ROUTINE == "verify"   # It makes the hash again, from w = a z1 + z2 - c t.
    `input public (r0, r1)
    `input public (poly = A, domain = ntt)
    `input public (poly = T, domain = ntt)
    `input public (poly = Z, count = 2, domain = coefficients)
    `output public (r0, flag)
    `for i in range(2)
        flag = inf_norm_check (poly = Z + i, bound = BOUND)
        if (flag != 1) goto done
        ntt (Y + i, Z + i)
    `endfor
    a_times (Y)
    challenge (r1)
    poly_op (op = MUL, poly_dst = T, poly_src = C)
    poly_op (op = SUB, poly_dst = T, poly_src = W)      # This is W - T.
    poly_copy (poly_dst = W, poly_src = T)
    hash_w
`endif
done: end
"""


class MySignature(SignatureScheme):
    eta = 1  # A secret's coefficients are from -eta to eta.

    # -D and `sweep` may change this.
    VARIABLE = {"eta": range(1, 9)}

    @property
    def sizes(self) -> dict[str, int]:
        return {
            "public_key": 32 + N * T_BITS // 8,
            "secret_key": 96,
            "signature": 32 + 2 * N * Z_BITS // 8,
        }

    def keygen(self, host: Host) -> tuple[bytes, bytes]:
        seeds = host.sha3(512, host.random_bytes(32), on_core=True)
        rho, sigma = seeds[:32], seeds[32:]
        self.run(host, "public", r0=rho)
        self.run(host, "key", r1=sigma)
        public_key = rho + host.pack(host.read_poly("W"), T_BITS)
        return public_key, rho + sigma + host.sha3(256, public_key)

    def sign(
        self, host: Host, secret_key: bytes, message: bytes, context: bytes = b""
    ) -> tuple[bytes, int]:
        rho, sigma, key_hash = secret_key[:32], secret_key[32:64], secret_key[64:]
        mu = host.sha3(256, key_hash + host.sha3(256, context) + message)
        self.run(host, "public", r0=rho)
        self.run(host, "key", r1=sigma)
        attempts = 1
        while not self.run(host, "sign", r0=mu, r1=host.random_bytes(32)):
            attempts += 1
        z = (host.read_poly("Z", count=2).ravel() + GAMMA) % Q
        host.charge("adjust", len(z))  # The ledger cannot see what Python has just done.
        return host.read_seed("r0") + host.pack(z, Z_BITS), attempts

    def verify(
        self, host: Host, public_key: bytes, message: bytes, signature: bytes, context: bytes = b""
    ) -> bool:
        mu = host.sha3(256, host.sha3(256, public_key) + host.sha3(256, context) + message)
        self.run(host, "public", r0=public_key[:32])
        host.write_poly("T", host.unpack(public_key[32:], T_BITS) % Q)
        host.write_poly("Z", host.unpack(signature[32:], Z_BITS).reshape(2, N) - GAMMA)
        is_small = self.run(host, "verify", r0=mu, r1=signature[:32])
        return is_small and host.equal(host.read_seed("r0"), signature[:32])

    def run(self, host: Host, routine: str, **seeds: bytes) -> bool:
        """Launches a routine with these seeds, and says whether it has left the flag at 1."""
        values = {"N": N, "Q": Q, "GAMMA": GAMMA, "ETA": self.eta}
        host.load(SOURCE, defines={"ROUTINE": f'"{routine}"', **values})
        for register, seed in seeds.items():
            host.write_seed(register, seed)
        host.launch()
        return host.read_register("flag") == 1
