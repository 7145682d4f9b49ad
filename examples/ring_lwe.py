"""A small Ring-LWE encryption scheme on Sapphire, and what each step costs."""

from sapphire_sim import Host

# RESULT = FACTOR * s + e + TERM, where the noise s and e is drawn from r1.
SOURCE = """
`define FACTOR 0    # slots 0 to 15 are the left bank, and 16 to 31 the right
`define TERM   1
`define RESULT 16
config (n = 256, q = 7681)
`ifdef PUBLIC
    rej_sample (prng = SHAKE-128, seed = r0, c0 = 0, c1 = 0, poly = FACTOR)
    init (poly = TERM)
`endif
bin_sample (prng = SHAKE-256, seed = r1, c0 = 0, c1 = 0, k = 4, poly = 17)
mult_psi (poly = 17)
transform (mode = DIF_NTT, poly_dst = 2, poly_src = 17)
mult_psi (poly = FACTOR)
transform (mode = DIF_NTT, poly_dst = 17, poly_src = FACTOR)
poly_op (op = MUL, poly_dst = 2, poly_src = 17)
transform (mode = DIT_INTT, poly_dst = RESULT, poly_src = 2)
mult_psi_inv (poly = RESULT)
bin_sample (prng = SHAKE-256, seed = r1, c0 = 0, c1 = NONCE, k = 4, poly = 2)
poly_op (op = ADD, poly_dst = RESULT, poly_src = 2)
poly_op (op = LAST, poly_dst = RESULT, poly_src = TERM)     # SUB is TERM - RESULT
end
"""
host = Host(seed=1)


def lwe(defines: str, secret: bytes, bits: int, **inputs: bytes) -> bytes:
    """Each input is 256 compressed coefficients, for the slot of its name."""
    host.load(SOURCE, defines=defines.split())
    host.write_seed("r1", secret)
    for slot, data in inputs.items():
        host.write_poly(slot, host.unpack(data, len(data) // 32, decompress=True))
    host.launch()
    return host.pack(host.read_poly("RESULT"), bits, compress=True)


def report(step: str) -> None:
    cost = host.cost(reset=True)
    print(f"{step:8}{cost.cycles:7,} cycles {cost.energy_nj:5.0f} nJ  {cost.breakdown}")


host.write_seed("r0", host.random_bytes(32))  # public: it gives a
key = host.random_bytes(32)
b = lwe("PUBLIC NONCE=1 LAST=ADD", key, 11)
report("keygen")
message, coins = b"thirty-two bytes to keep hidden.", host.random_bytes(32)
u = lwe("PUBLIC NONCE=1 LAST=ADD", coins, 11)
v = lwe("NONCE=2 LAST=ADD", coins, 4, FACTOR=b, TERM=message)
report("encrypt")
decrypted = lwe("NONCE=2 LAST=SUB", key, 1, FACTOR=u, TERM=v)
report("decrypt")
print(decrypted.decode())
