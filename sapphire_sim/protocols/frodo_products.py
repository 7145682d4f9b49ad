"""Frodo's matrix products, for each sampling. Both take a matrix as its eight long vectors.

`Tiles` drives programs/protocols/frodo_tiles.s, and `Blocks` frodo_blocks.s.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sapphire_sim.core.alu import Poly
from sapphire_sim.protocols.routines import Routines
from sapphire_sim.protocols.sampling import shake_bytes
from sapphire_sim.soc.host.driver import Host
from sapphire_sim.soc.host.loadable import Routine
from sapphire_sim.soc.lane_values import joined

NBAR = 8
_SHORTEST = 64  # The core has no shorter polynomial.


@dataclass(frozen=True, kw_only=True)
class Parameters:
    n: int
    d: int
    b: int
    shake: int
    table: tuple[int, ...]
    # The chip paper cuts a vector into tiles of these sizes, and takes `width` vectors in a pass.
    tiles: tuple[int, int]
    width: int

    @property
    def q(self) -> int:
        return 1 << self.d

    def hash(self, host: Host, data: bytes, length: int) -> bytes:
        return shake_bytes(host, self.shake, data, length)


def _padded(values: Poly, size: int) -> Poly:
    """Pads the last axis with zeros up to `size`."""
    *rows, width = values.shape
    return np.concatenate((values, np.zeros((*rows, size - width), np.int64)), axis=-1)


def _write(host: Host, slot: str, values: Poly) -> None:
    host.write_poly(slot, values.reshape(-1, _SHORTEST), n=_SHORTEST)


def _read(host: Host, slot: str, count: int) -> Poly:
    return host.read_poly(slot, count=-(-count // _SHORTEST), n=_SHORTEST).ravel()[:count]


class Tiles:
    """The products with chip sampling. The core draws A again for each pass of 1 or 2 vectors."""

    # Each stream of noise starts at its own counter, in place of the specification's first byte.
    _KEY_NOISE, _CIPHERTEXT_NOISE, _LAST_NOISE = 0, 2 * NBAR, 4 * NBAR

    def __init__(self, parameters: Parameters) -> None:
        p = self._p = parameters
        big, small = p.tiles
        self._routines = Routines(
            "frodo_tiles.s", p.table, N=p.n, Q=p.q, BIG=big, SMALL=small, WIDTH=p.width
        )
        self._secrets = ("SECRET", "SECOND")[: p.width]
        self._outputs = ("OUTPUT", "NEXT_OUTPUT")[: p.width]

    def keygen(self, host: Host, seed_a: bytes, seed_se: bytes) -> tuple[Poly, Poly]:
        """Gives the columns of S, and those of B."""
        self._write_seeds(host, seed_a, seed_se)
        secret, public = [], []
        for first in range(0, NBAR, self._p.width):
            public += self._pass(host, "KEY_PASS", self._KEY_NOISE + first)
            secret += [_read(host, slot, self._p.n) for slot in self._secrets]
        return np.stack(secret), np.stack(public)

    def encrypt(
        self, host: Host, seed_a: bytes, seed_se: bytes, columns: Poly, message: Poly
    ) -> tuple[Poly, Poly]:
        """Computes B' and C from the columns of B."""
        self._write_seeds(host, seed_a, seed_se)
        host.load(self._routines["LAST_NOISE"])
        _write(host, "RESULT", message)
        host.write_register("c0", self._LAST_NOISE)
        host.launch()
        rows = []
        for first in range(0, NBAR, self._p.width):
            rows += self._pass(host, "ENCRYPT_PASS", self._CIPHERTEXT_NOISE + first)
            self._multiply_by_columns(host, first, columns)
        return np.stack(rows), _read(host, "RESULT", NBAR * NBAR)

    def add_products(self, host: Host, start: Poly, rows: Poly, columns: Poly) -> Poly:
        """Computes start + rows · columns, as 64 values."""
        host.load(self._routines["PRODUCTS"])
        _write(host, "RESULT", start)
        for first in range(0, NBAR, self._p.width):
            for slot, row in zip(self._secrets, rows[first:], strict=False):
                _write(host, slot, _padded(row, sum(self._p.tiles)))
            self._multiply_by_columns(host, first, columns)
        return _read(host, "RESULT", NBAR * NBAR)

    def _write_seeds(self, host: Host, seed_a: bytes, seed_se: bytes) -> None:
        host.write_seed("r0", seed_a.ljust(32, b"\0"))
        host.write_seed("r1", seed_se.ljust(32, b"\0"))

    def _pass(self, host: Host, routine: str, noise_number: int) -> list[Poly]:
        host.load(self._routines[routine])
        host.write_register("c0", noise_number)
        host.launch()
        return [_read(host, slot, self._p.n) for slot in self._outputs]

    def _multiply_by_columns(self, host: Host, first_row: int, columns: Poly) -> None:
        host.load(self._routines["PRODUCTS"])
        for j, column in enumerate(_padded(columns, sum(self._p.tiles))):
            _write(host, "ROW", column)
            host.write_register("c1", NBAR * first_row + j)
            host.launch()


class Blocks:
    """The products with standard sampling. The host expands A once, a block of rows at a time.

    Eight whole vectors need not fit the cache, so a block is multiplied by one tile at a time.
    """

    _ROWS, _WIDEST = 16, 512

    def __init__(self, parameters: Parameters) -> None:
        self._p = parameters

    def keygen(self, host: Host, seed_a: bytes, seed_se: bytes) -> tuple[Poly, Poly]:
        n = self._p.n
        secret, error = np.split(self._noise(host, b"\x5f" + seed_se, 2 * n * NBAR), 2)
        secret, error = secret.reshape(NBAR, n), error.reshape(n, NBAR)
        public = [
            self.add_products(host, error[rows], block, secret)
            for rows, block in self._matrix(host, seed_a)
        ]
        return secret, np.concatenate(public).reshape(n, NBAR).T

    def encrypt(
        self, host: Host, seed_a: bytes, seed_se: bytes, columns: Poly, message: Poly
    ) -> tuple[Poly, Poly]:
        n = self._p.n
        noise = self._noise(host, b"\x96" + seed_se, (2 * n + NBAR) * NBAR)
        secret, sums = noise[: 2 * n * NBAR].reshape(2, NBAR, n)
        for rows, block in self._matrix(host, seed_a):
            combined = []
            for span, size in self._tiles(host, "COMBINE", secret[:, rows].T):
                self._multiply_tile(host, sums[:, span], block[:, span], size)
                tiles = [host.read_poly(slot, count=NBAR // 2) for slot in ("VECTORS", "MORE")]
                combined.append(np.concatenate(tiles)[:, : span.stop - span.start])
            sums = np.concatenate(combined, axis=1)
        host.load(self._routine("ADD_ROW", _SHORTEST))
        host.write_poly("TABLE", noise[2 * n * NBAR :])
        host.write_poly("ROW", message)
        host.launch()
        return sums, self.add_products(host, host.read_poly("TABLE"), secret, columns)

    def add_products(self, host: Host, start: Poly, rows: Poly, columns: Poly) -> Poly:
        for span, size in self._tiles(host, "PRODUCTS", start):
            self._multiply_tile(host, columns[:, span], rows[:, span], size)
        return _read(host, "TABLE_START", start.size)

    def _routine(self, name: str, size: int) -> Routine:
        return Routines("frodo_blocks.s", Q=self._p.q, TILE=size)[name]

    def _tiles(self, host: Host, routine: str, table: Poly) -> Iterator[tuple[slice, int]]:
        """Loads each tile's routine, and yields the tile's entries and its size in the core."""
        n = self._p.n
        for first in range(0, n, self._WIDEST):
            width = min(self._WIDEST, n - first)
            size = 1 << (width - 1).bit_length()
            host.load(self._routine(routine, size))
            if not first:
                _write(host, "TABLE_START", table)
            yield slice(first, first + width), size

    def _multiply_tile(self, host: Host, vectors: Poly, rows: Poly, size: int) -> None:
        for slot, half in zip(
            ("VECTORS", "MORE"), np.split(_padded(vectors, size), 2), strict=True
        ):
            host.write_poly(slot, half)
        host.write_register("c0", 0)
        # Past a row's end the vectors are zero, or are not wanted, so what lies there may stay.
        for row in _padded(rows, -(-rows.shape[1] // _SHORTEST) * _SHORTEST):
            _write(host, "ROW_START", row)
            host.launch()

    def _matrix(self, host: Host, seed: bytes) -> Iterator[tuple[slice, Poly]]:
        p = self._p
        for first in range(0, p.n, self._ROWS):
            numbers = range(first, first + self._ROWS)
            stream = joined(host.shake128(i.to_bytes(2, "little") + seed, 2 * p.n) for i in numbers)
            yield slice(first, numbers.stop), host.unpack(stream, 16).reshape(-1, p.n) % p.q

    def _noise(self, host: Host, seed: bytes, count: int) -> Poly:
        """Samples noise, and charges for comparing each word with every entry, in constant time."""
        p = self._p
        words = host.unpack(p.hash(host, seed, 2 * count), 16)
        host.charge("arithmetic", count * len(p.table))
        sizes = np.searchsorted(p.table, words >> 1)
        return np.where(words & 1, -sizes, sizes) % p.q
