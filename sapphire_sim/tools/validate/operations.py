"""Single transforms and samplers, beside the paper's Tables 1 and 4 to 6."""

from collections.abc import Sequence
from typing import NamedTuple

from sapphire_sim.chip import power, timing
from sapphire_sim.chip.description import Chip
from sapphire_sim.isa.architecture import Ring
from sapphire_sim.isa.spec import Instruction
from sapphire_sim.isa.table import SPECS
from sapphire_sim.runner.entropy import RandomStream
from sapphire_sim.soc.host.driver import MeteredHost
from sapphire_sim.storage.cdt import gaussian_cdt
from sapphire_sim.support import bundle
from sapphire_sim.support.distribution import Distribution
from sapphire_sim.tools.validate.figures import Comparison, measured_point

_SEEDS = 400
_TRANSFORM_BOUND, _SAMPLER_BOUND = 0.01, 0.12
# The paper omits q or the precision for some samplers, and neither changes their cost.
_ANY_Q, _CDT_PRECISION = 12289, 16


class Operation(NamedTuple):
    name: str
    n: int
    q: int | None
    parameters: str
    cycles: Comparison
    energy_nj: Comparison


def _instructions(name: str, n: int, given: dict[str, str], chip: Chip) -> list[Instruction]:
    """Gives a measured row's instructions: a sampler, or else the paper's whole forward NTT."""
    specs = [SPECS[name]] if name in SPECS else [SPECS["mult_psi"], SPECS["transform"]]
    values = {
        "poly": 0,
        "poly_src": 0,
        "poly_dst": chip.bank_entries // n,
        "mode": "DIF_NTT",
        "seed": "r0",
    }
    values |= {
        "r": _CDT_PRECISION,
        **{key: int(text) if text.isdigit() else text for key, text in given.items()},
    }
    return [
        Instruction(
            spec, {each.name: values[each.name] for each in spec.operands if not each.optional}
        )
        for spec in specs
    ]


def operation(row: dict[str, str], seed: int, chip: Chip) -> Operation:
    name, n, q = row["operation"], int(row["n"]), int(row["q"] or 0)
    given = dict(pair.split("=") for pair in row["parameters"].split(";"))
    point, table = measured_point(), None
    if "sigma" in given:
        table = gaussian_cdt(float(given["sigma"]), int(given["s"]), _CDT_PRECISION)
    ring, instructions = Ring(n, q or _ANY_Q), _instructions(name, n, given, chip)
    # The paper's transform leaves out the copy that follows an even number of stages.
    counted = [timing.formulas(chip, each, ring)[0].power_class for each in instructions]
    statements = "\n".join(each.spell() for each in instructions)
    is_sampler = instructions[0].spec.draws is not None
    host = MeteredHost(chip, point, RandomStream(seed, 0))
    host.load(f"config (n = {n}, q = {ring.q})\n{statements}\nend", cdt=table)
    cycles, energy = Distribution(), Distribution()
    for _ in range(_SEEDS if timing.stream_words(chip, instructions[0], ring).may_reject else 1):
        host.ledger.reset(0)
        host.write_seed("r0", host.random_bytes(32))
        host.launch()
        (log,) = host.ledger.logs
        price = power.price(
            chip, {key: log[key] for key in log if key.power_class in counted}, point
        )
        cycles.add(price.cycles)
        energy.add(price.energy_nj)
    bound = _SAMPLER_BOUND if is_sampler else _TRANSFORM_BOUND
    return Operation(
        name,
        n,
        q or None,
        row["parameters"],
        Comparison(cycles.mean, int(row["cycles"]), cycles.standard_error, bound),
        Comparison(energy.mean, float(row["energy_nj"]), energy.standard_error),
    )


def measured_operations() -> Sequence[dict[str, str]]:
    return bundle.read_table("measurements/chip_operations.csv")
