"""A small Ring-LWE key encapsulation, to start a scheme of your own from."""

from sapphire_sim import Host
from sapphire_sim.protocols import Kem, Noise

N, Q = 256, 7681
KEY_BITS = 13

# The core's part. It makes RESULT = FACTOR * s + e + TERM, with noise from the seed in r1.
SOURCE = """
`define FACTOR 0    # The left bank starts at slot 0, and the right at half of the cache.
`define TERM   1
`define WORK   2
`define RESULT cache_entries() / 2 / N
`define NOISE  RESULT + 1
`input secret (r1)
`output secret (poly = RESULT, domain = coefficients)
config (n = N, q = Q)

bin_sample (prng = SHAKE-256, seed = r1, c0 = 0, c1 = 0, k = ETA, poly = NOISE)     # s
mult_psi (poly = NOISE)
transform (mode = DIF_NTT, poly_dst = WORK, poly_src = NOISE)
`ifdef UNIFORM      # The factor is a, which is as uniform in the NTT domain.
    `input public (r0)
    rej_sample (prng = SHAKE-128, seed = r0, c0 = 0, c1 = 0, poly = NOISE)
`else
    `input public (poly = FACTOR, domain = coefficients)
    `input secret (poly = TERM, domain = coefficients)
    mult_psi (poly = FACTOR)
    transform (mode = DIF_NTT, poly_dst = NOISE, poly_src = FACTOR)
`endif
poly_op (op = MUL, poly_dst = WORK, poly_src = NOISE)
transform (mode = DIT_INTT, poly_dst = RESULT, poly_src = WORK)
mult_psi_inv (poly = RESULT)

`ifdef DECRYPT
    poly_op (op = SUB, poly_dst = RESULT, poly_src = TERM)      # This is TERM - RESULT.
`else
    bin_sample (prng = SHAKE-256, seed = r1, c0 = 0, c1 = NONCE, k = ETA, poly = WORK)  # e
    poly_op (op = ADD, poly_dst = RESULT, poly_src = WORK)
    `ifndef UNIFORM
        poly_op (op = ADD, poly_dst = RESULT, poly_src = TERM)
    `endif
`endif
end
"""


class MyKem(Kem):
    eta = 4  # Noise is from -eta to eta.
    du, dv = 11, 4  # The two parts of a ciphertext keep so many bits of each coefficient.

    # -D and `sweep` may change these.
    VARIABLE = {"eta": range(1, 33), "du": range(1, 13), "dv": range(1, 13)}

    @property
    def sizes(self) -> dict[str, int]:
        public_key = 32 + N * KEY_BITS // 8
        return {
            "public_key": public_key,
            "secret_key": 64 + public_key,
            "ciphertext": N * (self.du + self.dv) // 8,
            "shared_secret": 32,
        }

    def keygen(self, host: Host) -> tuple[bytes, bytes]:
        seeds = host.sha3(512, host.random_bytes(32), on_core=True)
        rho, sigma = seeds[:32], seeds[32:]
        self.load(host, "UNIFORM", "NONCE=1")
        host.write_seed("r0", rho)
        host.write_seed("r1", sigma)
        host.launch()
        public_key = rho + host.pack(host.read_poly("RESULT"), KEY_BITS)
        return public_key, sigma + host.random_bytes(32) + public_key

    def encaps(self, host: Host, public_key: bytes) -> tuple[bytes, bytes]:
        return self.encrypt(host, public_key, host.random_bytes(32))

    def decaps(self, host: Host, secret_key: bytes, ciphertext: bytes) -> bytes:
        sigma, z, public_key = secret_key[:32], secret_key[32:64], secret_key[64:]
        u, v = ciphertext[: N * self.du // 8], ciphertext[N * self.du // 8 :]
        self.load(host, "DECRYPT")
        host.write_seed("r1", sigma)
        host.write_poly("FACTOR", host.unpack(u, self.du, decompress=True))
        host.write_poly("TERM", host.unpack(v, self.dv, decompress=True))
        host.launch()
        message = host.pack(host.read_poly("RESULT"), 1, compress=True)

        # A ciphertext that its message does not give again gets an unrelated secret.
        again, shared_secret = self.encrypt(host, public_key, message)
        rejection = host.shake256(z + ciphertext, 32)
        return shared_secret if host.equal(again, ciphertext) else rejection

    def noise(self) -> tuple[Noise, float, int]:
        """This is optional, and lets `--computed` find the failure rate.

        Decryption leaves e * r - e1 * s + e2, and compression adds to e1 and e2. Each of the N
        coefficients is right while that is within Q / 4.
        """
        e = r = s = Noise.binomial(self.eta)
        e1, e2 = (e + Noise.rounding(Q, bits) for bits in (self.du, self.dv))
        return (e * r - e1 * s).sum(N) + e2, Q / 4, N

    def encrypt(self, host: Host, public_key: bytes, message: bytes) -> tuple[bytes, bytes]:
        hashed = host.sha3(512, message + host.sha3(256, public_key), on_core=True)
        shared_secret, coins = hashed[:32], hashed[32:]
        self.load(host, "UNIFORM", "NONCE=1")
        host.write_seed("r0", public_key[:32])
        host.write_seed("r1", coins)
        host.launch()
        u = host.pack(host.read_poly("RESULT"), self.du, compress=True)
        self.load(host, "NONCE=2")
        host.write_poly("FACTOR", host.unpack(public_key[32:], KEY_BITS) % Q)
        host.write_poly("TERM", host.unpack(message, 1, decompress=True))
        host.launch()
        return u + host.pack(host.read_poly("RESULT"), self.dv, compress=True), shared_secret

    def load(self, host: Host, *defines: str) -> None:
        host.load(SOURCE, defines=[f"N={N}", f"Q={Q}", f"ETA={self.eta}", *defines])
