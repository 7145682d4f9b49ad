"""The hardware's own algorithms, one value at a time. Tests hold the kernels equal to these."""

from collections.abc import Iterator, Sequence

from Crypto.Hash import SHAKE128, SHAKE256

from sapphire_sim.chip.as_built import sapphire


def barrett_reduce(z: int, q: int) -> int:
    """Gives z mod q for z < q², as in the chip paper's section 3.1 and Appendix A."""
    if q == 65537:
        folded = (z & 0xFFFF) - (z >> 16 & 0xFFFF) + (z >> 32)
        return folded + q if folded < 0 else folded
    if (constants := sapphire().barrett_constants(q)) is None:
        return z & (q - 1)
    m, k = constants
    z -= (z * m >> k) * q
    return z - q if z >= q else z


def add(x: int, y: int, q: int) -> int:
    return x + y - q if x + y >= q else x + y


def subtract(x: int, y: int, q: int) -> int:
    return x - y + q if x < y else x - y


def multiply(x: int, y: int, q: int) -> int:
    return barrett_reduce(x * y, q)


def transform(poly: Sequence[int], mode: str, omega: int, q: int) -> list[int]:
    """Computes the chip paper's constant-geometry NTT (section 3.3): all stages are wired alike."""
    half = len(poly) // 2
    stages = half.bit_length()
    root = pow(omega, -1, q) if mode.endswith("INTT") else omega
    twiddles = [pow(root, exponent, q) for exponent in range(half)]
    source = list(poly)
    for stage in range(stages):
        target = [0] * len(source)
        for j in range(half):
            if mode.startswith("DIT"):
                shift = stages - 1 - stage
                a, b = source[2 * j], multiply(source[2 * j + 1], twiddles[j >> shift << shift], q)
                target[j], target[j + half] = add(a, b, q), subtract(a, b, q)
            else:
                a, b = source[j], source[j + half]
                target[2 * j] = add(a, b, q)
                target[2 * j + 1] = multiply(subtract(a, b, q), twiddles[j >> stage << stage], q)
        source = target
    return source


def mult_psi(poly: Sequence[int], psi: int, q: int, *, inverse: bool = False) -> list[int]:
    step, factor = (pow(psi, -1, q), pow(len(poly), -1, q)) if inverse else (psi, 1)
    result = []
    for coefficient in poly:
        result.append(multiply(coefficient, factor, q))
        factor = multiply(factor, step, q)
    return result


class Prng:
    """The Keccak core, shifted out 32 bits at a time."""

    def __init__(self, prng: str, seed: bytes, c0: int, c1: int) -> None:
        data = seed + c0.to_bytes(2, "big") + c1.to_bytes(2, "big")
        self._shake = SHAKE128.new(data) if prng == "SHAKE-128" else SHAKE256.new(data)
        self.words_used = 0

    def word(self, bits: int = 32) -> int:
        """Gives the low bits of the next word."""
        self.words_used += 1
        return int.from_bytes(self._shake.read(4), "big") % (1 << bits)

    def below(self, bound: int, bits: int) -> int:
        while (candidate := self.word(bits)) >= bound:
            pass
        return candidate


def rejection(prng: Prng, n: int, q: int, bound: int) -> list[int]:
    return [prng.below(bound, (bound - 1).bit_length()) % q for _ in range(n)]


def uniform(prng: Prng, n: int, q: int, eta: int, bitlen: int | None) -> list[int]:
    bits = bitlen or (2 * eta).bit_length()
    return [(prng.below(2 * eta + 1, bits) - eta) % q for _ in range(n)]


def binomial(prng: Prng, n: int, q: int, k: int) -> list[int]:
    poly = []
    for _ in range(n):
        a, b = divmod(prng.word(), 1 << 16) if k <= 16 else (prng.word(), prng.word())
        poly.append(sum((a >> bit & 1) - (b >> bit & 1) for bit in range(k)) % q)
    return poly


def cumulative(prng: Prng, n: int, q: int, r: int, table: Sequence[int]) -> list[int]:
    poly = []
    for _ in range(n):
        negative, x = divmod(prng.word(r), 1 << (r - 1))
        size = sum(entry < x for entry in table)
        poly.append((-size if negative else size) % q)
    return poly


def _free_positions(prng: Prng, poly: list[int], count: int) -> Iterator[int]:
    """Yields words that point at a zero coefficient. The caller fills each before the next."""
    for _ in range(count):
        while poly[(word := prng.word()) % len(poly)]:
            pass
        yield word


def trinary_weight(prng: Prng, n: int, q: int, m: int) -> list[int]:
    poly = [0] * n
    for word in _free_positions(prng, poly, m):
        poly[word % n] = q - 1 if word >> 31 else 1
    return poly


def trinary_counts(prng: Prng, n: int, q: int, m0: int, m1: int) -> list[int]:
    poly = [0] * n
    for value, count in (1, m0), (q - 1, m1):
        for word in _free_positions(prng, poly, count):
            poly[word % n] = value
    return poly


def trinary_density(prng: Prng, n: int, q: int, inverse_rho: int) -> list[int]:
    return [{0: 1, 1: q - 1}.get(prng.word(inverse_rho.bit_length()), 0) for _ in range(n)]
