"""Searches the chip's variants for the least area or energy, by running a scheme on each."""

import functools
import hashlib
import itertools
import math
import operator
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from dilithium_py.ml_dsa import ML_DSA_65
from kyber_py.ml_kem import ML_KEM_768

import sapphire_sim
from sapphire_sim import protocols
from sapphire_sim.errors import FitError

Keys = Mapping[str, int | str]

KEM, DSA = "ML-KEM-768", "ML-DSA-65"
MODULI = {KEM: 3329, DSA: 8380417}
ATTEMPTS = 5  # FIPS 204's Table 1 expects 5.1 attempts for a signature of ML-DSA-65.
SUPPLIES = [hundredths / 100 for hundredths in range(68, 122)]

BUTTERFLIES = (1, 2, 4, 8, 16, 32)
MULTIPLIERS = ("both", "pseudo-configurable", "configurable", "fixed")
CHOICES = {
    "dma": (False, True),
    "ntt_max_n": (64, 128, 256),
    "cache_entries": (1024, 2048, 4096, 8192),
}
SAPPHIRE: Keys = sapphire_sim.describe_chip().design


class Workload(NamedTuple):
    scheme: str
    host: str


class Trial(NamedTuple):
    """A chip on which a round trip gave the right bytes."""

    keys: Keys  # These are the ones that differ from Sapphire's.
    area_kge: float
    cost: Any  # This is of the three steps together, at 1.1 V and 72 MHz.
    cheapest: Any  # This is the same cost, at the supply where its energy is least.


# An axis is a group of keys that change together. It gives their values to try on the best chip.
Axis = Callable[[Trial], list[Keys]]
AREA: Callable[[Trial], float] = operator.attrgetter("area_kge")
ENERGY: Callable[[Trial], float] = operator.attrgetter("cheapest.energy_nj")


def _bytes(purpose: str, number: int) -> bytes:
    return hashlib.sha3_256(f"{purpose} {number}".encode()).digest()


def round_trip(scheme: Any, number: int) -> tuple[list[bytes], Any, int]:
    """Gives the bytes, the cost and the signing attempts of the round trip with this number."""
    seed, z, message = (_bytes(purpose, number) for purpose in ("seed", "z", "message"))
    if scheme.name == KEM:
        keys = scheme.keygen(randomness=seed + z)
        sent = scheme.encaps(keys.public_key, randomness=message)
        last = scheme.decaps(keys.secret_key, sent.ciphertext)
        is_right, results = (
            last.shared_secret == sent.shared_secret,
            [sent.shared_secret, sent.ciphertext],
        )
    else:
        keys = scheme.keygen(randomness=seed)
        sent = scheme.sign(keys.secret_key, message, deterministic=True)
        last = scheme.verify(keys.public_key, message, sent.signature)
        is_right, results = last.valid, [sent.signature]
    assert is_right, f"round trip {number} of {scheme.name} fails"
    cost = keys.cost + sent.cost + last.cost
    return [keys.public_key, keys.secret_key, *results], cost, getattr(sent, "attempts", 0)


@functools.cache
def expected_bytes(name: str, number: int) -> list[bytes]:
    """Gives what another implementation makes of the same inputs."""
    seed, z, message = (_bytes(purpose, number) for purpose in ("seed", "z", "message"))
    if name == KEM:
        public, secret = ML_KEM_768.key_derive(seed + z)
        return [public, secret, *ML_KEM_768._encaps_internal(public, message)]
    public, secret = ML_DSA_65.key_derive(seed)
    return [public, secret, ML_DSA_65.sign(secret, message, deterministic=True)]


def first_taking(attempts: int, scheme: Any) -> int:
    """Numbers the first round trip whose signature, if it has one, takes so many attempts."""
    return next(each for each in itertools.count() if round_trip(scheme, each)[2] in (0, attempts))


@functools.cache
def _typical(name: str) -> int:
    return first_taking(ATTEMPTS, protocols.scheme(name))


def area_kge(keys: Keys) -> float:
    return _area_kge(frozenset(keys.items()))


@functools.cache
def _area_kge(keys: frozenset[tuple[str, int | str]]) -> float:
    return float(sapphire_sim.describe_chip(dict(keys)).area_kge)


class Search:
    """Runs one workload on chips, and keeps every outcome. None stands for a refusal."""

    def __init__(self, workload: Workload) -> None:
        self.workload = workload
        self.outcomes: dict[frozenset[tuple[str, int | str]], Trial | None] = {}

    def trial(self, keys: Keys) -> Trial | None:
        keys = {key: keys[key] for key, built in SAPPHIRE.items() if keys.get(key, built) != built}
        if (chip := frozenset(keys.items())) not in self.outcomes:
            try:
                cost = self._checked_cost(keys, _typical(self.workload.scheme))
            except FitError:
                self.outcomes[chip] = None
            else:
                cheapest = min((cost.at(vdd=vdd) for vdd in SUPPLIES), key=lambda at: at.energy_nj)
                self.outcomes[chip] = Trial(keys, area_kge(keys), cost, cheapest)
        return self.outcomes[chip]

    def _checked_cost(self, keys: Keys, number: int) -> Any:
        name, host = self.workload
        results, cost, _ = round_trip(protocols.scheme(name, host=host, chip=keys), number)
        # Wrong bytes are the simulator's fault, and must not pass for a chip that is too small.
        assert results == expected_bytes(name, number), f"{self.workload} is wrong on {keys}"
        return cost

    @functools.cached_property
    def sapphire(self) -> Trial:
        built = self.trial({})
        assert built is not None
        return built

    @functools.cached_property
    def least_area_with_keccak(self) -> Trial:
        return descend(self.sapphire, [*self._axes, _program_memory], self._smallest)

    @functools.cached_property
    def least_area(self) -> Trial:
        # A run without the Keccak core is slow to simulate, so that goes last.
        axes = [*self._axes, _program_memory, _keccak]
        return self._confirmed(descend(self.least_area_with_keccak, axes, self._smallest))

    @functools.cached_property
    def least_energy(self) -> Trial:
        # A smaller program memory saves no energy, and might keep out a program that does.
        roomy = {**self.least_area_with_keccak.keys, "program_words": SAPPHIRE["program_words"]}
        best = descend(self.trial(roomy) or self.sapphire, self._axes, self._cheapest)
        if self.workload.host == "firmware":  # The Python host does not measure its memory.
            # These go last, since memories that just fit would keep out other builds.
            best = descend(best, [_code_memory, _data_memory, _butterflies], self._cheapest)
        return self._confirmed(best)

    def _smallest(self, best: Trial, chips: list[Keys]) -> Trial:
        """Runs the smaller chips in order of area, which is known beforehand, until one works."""
        smaller = sorted((keys for keys in chips if area_kge(keys) < AREA(best)), key=area_kge)
        return next(filter(None, map(self.trial, smaller)), best)

    def _cheapest(self, best: Trial, chips: list[Keys]) -> Trial:
        return min([best, *filter(None, map(self.trial, chips))], key=ENERGY)

    def _confirmed(self, trial: Trial) -> Trial:
        """Runs other inputs, in case the chip was just large enough for the search's own."""
        self._checked_cost(trial.keys, _typical(self.workload.scheme) + 1)
        return trial

    @property
    def _axes(self) -> list[Axis]:
        choices = (functools.partial(_values, key) for key in CHOICES)
        return [*choices, _butterflies, self._multipliers]

    def _multipliers(self, best: Trial) -> list[Keys]:
        """These go with the width, since either can move Compress from the core to the host."""
        q = MODULI[self.workload.scheme]
        return [
            with_multiplier(kind, q) | {"entry_bits": bits}
            for kind, bits in itertools.product(
                MULTIPLIERS, (q.bit_length(), SAPPHIRE["entry_bits"])
            )
        ]


def descend(best: Trial, axes: list[Axis], choose: Callable[[Trial, list[Keys]], Trial]) -> Trial:
    """Takes the best value of each axis in turn, until a whole round changes nothing."""
    before = None
    while best is not before:
        before = best
        for axis in axes:
            best = choose(best, [{**best.keys, **change} for change in axis(best)])
    return best


def with_multiplier(kind: str, q: int) -> dict[str, int | str]:
    return {"multiplier": kind, "modulus": q if kind == "fixed" else 0}


def with_butterflies(count: int) -> Keys:
    """Keeps Sapphire's four SRAMs in a bank for each butterfly, as far as a bank can be divided."""
    return {"butterflies": count, "srams_per_bank": min(4 * count, 64)}


def _butterflies(best: Trial) -> list[Keys]:
    return [*map(with_butterflies, BUTTERFLIES)]


def _keccak(best: Trial) -> list[Keys]:
    return [{"keccak": False}]


def _values(key: str, best: Trial) -> list[Keys]:
    return [{key: value} for value in CHOICES[key]]


def _memory(key: str, used: str, unit: int, best: Trial) -> list[Keys]:
    """Gives a memory as much as the best chip's run used, and one unit less."""
    size = math.ceil(getattr(best.cost, used) / unit)
    return [{key: size}, {key: size - 1}]


_program_memory: Axis = functools.partial(_memory, "program_words", "program_words", 1)
_code_memory: Axis = functools.partial(_memory, "host_code_kb", "code_bytes", 1024)
_data_memory: Axis = functools.partial(_memory, "host_data_kb", "data_bytes", 1024)
