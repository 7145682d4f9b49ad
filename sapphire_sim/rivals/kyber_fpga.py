"""The polynomial ring processor of Chen et al., for round-1 Kyber. docs/rivals.md describes it.

A word of its memory holds the same coefficient of two polynomials, so a vector of k polynomials is
k/2 rows of 256 words. Its one DSP does a multiplication a cycle, so a command's cycles are the
multiplications that it makes, and the pipeline's depth.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from sapphire_sim.core.alu import Poly
from sapphire_sim.core.ntt import bit_reversal, powers
from sapphire_sim.rivals.meter import Meter

N, Q, PSI = 256, 7681, 62

_BITS = Q.bit_length()
_N_INVERSE = pow(N, -1, Q)
_REVERSED = bit_reversal(N)
_POWERS = powers(PSI, N, Q)[_REVERSED]
_INVERSE_POWERS = powers(pow(PSI, -1, Q), N, Q)


def _columns(words: Poly) -> Poly:
    """Parts each row of words into its two polynomials. The first has the high bits."""
    return np.stack((words >> _BITS, words & (1 << _BITS) - 1), axis=1).reshape(-1, words.shape[-1])


def _words(polys: Poly) -> Poly:
    """Undoes `_columns`. A lone polynomial leaves the low column empty."""
    words: Poly = polys[::2] << _BITS
    words[: len(polys) // 2] |= polys[1::2]
    return words


def _command(unit: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Makes a method a command, whose arguments name places in the memory."""

    def decorate(method: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(method)
        def run(self: "Datapath", *places: str) -> None:
            self.multiplications = 0
            method(self, *places)
            cycles = self.multiplications + self.depth
            self.meter.book(unit, method.__name__.upper(), ", ".join(places), cycles)

        return run

    return decorate


class Datapath:
    def __init__(self, meter: Meter) -> None:
        self.meter, self.multiplications = meter, 0
        self.depth = int(meter.rival.published("pipeline_stages"))
        self._k = meter.rival.build["k"]
        # The DSP's accumulator holds k products.
        self._sum_mask = (1 << 2 * _BITS + self._k.bit_length() - 1) - 1
        self._memory: dict[str, Poly] = {}

    # ---- Transfers, which the paper does not time ----

    def write(self, place: str, polys: Any) -> None:
        self._memory[place] = _words(np.reshape(polys, (-1, N)) % Q)

    def read(self, place: str, count: int) -> Poly:
        return _columns(self._memory[place])[:count]

    # ---- The three formulas of the paper's Table 2, whose operands are written already ----

    def noisy_product(self) -> None:
        """t = A s + e, where A is in the NTT domain. It leaves s there too."""
        self.pv_ntt("s")
        self.pm_pwm("t", "A", "s")
        self.pv_intt("t")
        self.pv_madd("t", "e")

    def masked_message(self) -> None:
        """v = b . s + e2 + m, where s is in the NTT domain."""
        self.pv_ntt("b")
        self.pv_pwm("v", "b", "s")
        self.pv_intt("v")
        self.poly_madd2("v", "e2", "m")

    def noisy_message(self) -> None:
        """m = v - s . u, where s is in the NTT domain."""
        self.pv_ntt("u")
        self.pv_pwm("m", "u", "s")
        self.pv_intt("m")
        self.poly_msub("m", "v")

    # ---- The commands. Each writes its first operand. ----

    @_command("transforms")
    def pv_ntt(self, vector: str) -> None:
        self._transform(self._memory[vector], inverse=False)

    @_command("transforms")
    def pv_intt(self, vector: str) -> None:
        """Leaves the factor 1/n to the next command."""
        self._transform(self._memory[vector], inverse=True)

    @_command("products")
    def pm_pwm(self, result: str, matrix: str, vector: str) -> None:
        self._inner_products(result, matrix, vector)

    @_command("products")
    def pv_pwm(self, result: str, first: str, second: str) -> None:
        self._inner_products(result, first, second)

    @_command("sums")
    def pv_madd(self, vector: str, error: str) -> None:
        self._memory[vector] = _words(self._scaled(vector, self._k, self.read(error, self._k)))

    @_command("sums")
    def poly_msub(self, poly: str, minuend: str) -> None:
        self._memory[poly] = _words((self.read(minuend, 1) - self._scaled(poly, 1)) % Q)

    @_command("sums")
    def poly_madd2(self, poly: str, error: str, message: str) -> None:
        total = self._scaled(poly, 1, self.read(error, 1)) + self.read(message, 1)
        self._memory[poly] = _words(total % Q)

    # ---- The butterfly ----

    def _multiply(self, first: Poly, second: Poly | int) -> Poly:
        products: Poly = first * second
        self.multiplications += products.size
        return products

    def _reduced(self, sums: Poly) -> Poly:
        return (sums & self._sum_mask) % Q

    def _scaled(self, place: str, count: int, addend: Poly | int = 0) -> Poly:
        return self._reduced(self._multiply(self.read(place, count), _N_INVERSE) + addend)

    def _inner_products(self, result: str, rows: str, vector: str) -> None:
        entries = _columns(self._memory[rows]).reshape(-1, self._k, N)
        sums = self._multiply(entries, self.read(vector, self._k)).sum(axis=1)
        self._memory[result] = _words(self._reduced(sums))

    def _transform(self, words: Poly, *, inverse: bool) -> None:
        """Runs the one loop of both transforms, in place. A stage's butterflies are independent."""
        for m in (1 << stage for stage in range(N.bit_length() - 1)):
            t = N // 2 // m
            i, j = np.divmod(np.arange(N // 2), t)
            first, second = 2 * i * t + j, 2 * i * t + j + t
            if inverse:
                first, second = _REVERSED[first], _REVERSED[second]
            # The swap registers turn two words into two butterflies, one for each column.
            u, v = _columns(words[:, first]), _columns(words[:, second])
            if inverse:
                twisted = self._multiply((u - v) % Q, _INVERSE_POWERS[(2 * j + 1) * m])
                u, v = u + v, self._reduced(twisted)
            else:
                twisted = self._reduced(self._multiply(v, _POWERS[m + i]))
                u, v = u + twisted, u - twisted
            words[:, first], words[:, second] = _words(u % Q), _words(v % Q)
