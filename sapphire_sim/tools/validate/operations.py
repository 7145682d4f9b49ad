"""Single transforms and samplers, beside the paper's Tables 1 and 4 to 6."""

from collections.abc import Iterator
from typing import NamedTuple

from sapphire_sim.chip import power
from sapphire_sim.runner.entropy import random_stream
from sapphire_sim.soc.host.driver import Host, bus_of
from sapphire_sim.storage.cdt import gaussian_cdt
from sapphire_sim.support import bundle
from sapphire_sim.support.distribution import Distribution
from sapphire_sim.tools.validate.figures import POINT, Figure

_SEEDS = 400
_TRANSFORM_TARGET, _SAMPLER_TARGET = 0.01, 0.12
# The paper gives neither for these samplers, and neither changes their cost.
_ANY_Q, _CDT_PRECISION = 12289, 16


class Operation(NamedTuple):
    name: str
    n: int
    q: int | None
    parameters: str
    cycles: Figure
    energy_nj: Figure


def _statements(name: str, n: int, given: dict[str, str]) -> str:
    if name == "ntt":
        transform = f"transform (mode = DIF_NTT, poly_dst = 4096 / {n}, poly_src = 0)"
        return f"mult_psi (poly = 0)\n{transform}"
    extra = {"bin_sample": f"k = {given.get('k')}, ", "cdt_sample": f"r = {_CDT_PRECISION}, "}
    return f"{name} (prng = {given['prng']}, seed = r0, {extra.get(name, '')}poly = 0)"


def _operation(row: dict[str, str], seed: int) -> Operation:
    name, n, q = row["operation"], int(row["n"]), int(row["q"] or 0)
    given = dict(pair.split("=") for pair in row["parameters"].split(";"))
    table = None
    if "sigma" in given:
        table = gaussian_cdt(float(given["sigma"]), int(given["s"]), _CDT_PRECISION)
    # The paper's transform leaves out the copy that follows an even number of stages.
    counted = ("mult_psi", "transform") if name == "ntt" else (name,)
    host = Host(randombytes=random_stream(seed, 0))
    host.load(f"config (n = {n}, q = {q or _ANY_Q})\n{_statements(name, n, given)}\nend", cdt=table)
    cycles, energy = Distribution(), Distribution()
    for _ in range(_SEEDS if name == "rej_sample" else 1):
        host.cost(reset=True)
        host.write_seed("r0", host.random_bytes(32))
        host.launch()
        (log,) = bus_of(host).ledger.logs.values()
        price = power.price({key: log[key] for key in log if key.power_class in counted}, POINT)
        cycles.add(price.cycles)
        energy.add(price.energy_nj)
    target = _TRANSFORM_TARGET if name == "ntt" else _SAMPLER_TARGET
    return Operation(
        name,
        n,
        q or None,
        row["parameters"],
        Figure(cycles.mean, int(row["cycles"]), cycles.standard_error, target),
        Figure(energy.mean, float(row["energy_nj"]), energy.standard_error),
    )


def operations(seed: int) -> Iterator[Operation]:
    return (_operation(row, seed) for row in bundle.read_table("measurements/chip_operations.csv"))
