"""The tables that set Sapphire beside the Saber ASIC and the Kyber FPGA. All come from runs."""

import math

from doc_schemes import SEED, round_trips
from doc_tables import table

import sapphire_sim
from sapphire_sim import protocols
from sapphire_sim.chip.reading import accelerator_from
from sapphire_sim.chip.rivals import Rival
from sapphire_sim.protocols.base import SAMPLINGS
from sapphire_sim.targets.round_trips import StepSummary
from sapphire_sim.tools.validate.rivals import Check, validate_rival

STEPS = ("keygen", "encaps", "decaps")
PRODUCT = """
config (n = 256, q = 7681)
mult_psi (poly = 0)
transform (mode = DIF_NTT, poly_dst = 16, poly_src = 0)
mult_psi (poly = 17)
transform (mode = DIF_NTT, poly_dst = 1, poly_src = 17)
poly_op (op = MUL, poly_dst = 1, poly_src = 16)
transform (mode = DIT_INTT, poly_dst = 16, poly_src = 1)
mult_psi_inv (poly = 16)
end
"""

# The FPGA's three formulas, with its operands already in place, and no sampling or compression.
FORMULAS = """
config (n = 256, q = 7681)
`macro ntt (dst, src)
    mult_psi (poly = src)
    transform (mode = DIF_NTT, poly_dst = dst, poly_src = src)
`endmacro
`for j in range(K)
    ntt (16 + j, j)
    `if FORMULA == "v"
        ntt (4 + j, 20 + j)
    `endif
`endfor
`for i in range(1 + (K - 1) * (FORMULA == "t"))
    `for j in range(K)
        poly_op (op = MUL, poly_dst = 4 + j, poly_src = 16 + j)
        `if j
            poly_op (op = ADD, poly_dst = 24, poly_src = 4 + j)
        `else
            poly_copy (poly_dst = 24, poly_src = 4)
        `endif
    `endfor
    transform (mode = DIT_INTT, poly_dst = 8, poly_src = 24)
    mult_psi_inv (poly = 8)
    `for term in range(1 + (FORMULA == "v"))
        poly_op (op = ADD, poly_dst = 8, poly_src = 25 + term)
    `endfor
`endfor
end
"""


def _checks(design: str) -> dict[tuple[str, str, str], Check]:
    rival = accelerator_from(design)
    assert isinstance(rival, Rival)
    return {check[:3]: check for check in validate_rival(rival, (), SEED).checks}


def _one_multiplication() -> str:
    cost = protocols.scheme("Saber", chip="saber-asic", seed=SEED).keygen().cost
    units = {"evaluation": "EVALUATE", "mac": "MAC", "interpolation": "INTERPOLATE"}
    asic = sum(cost.breakdown[unit] // cost.actions[name] for unit, name in units.items())
    # The paper's Table 5 is four products of 256 coefficients.
    fpga_us = _checks("kyber-fpga")["Kyber-v1-512", "product of 1024", "us"].simulated / 4
    fpga_fmhz = protocols.scheme("Kyber-v1-512", chip="kyber-fpga").keygen().cost.point.fmhz
    core = sapphire_sim.run(PRODUCT, seed=SEED)
    rows = [
        ("Saber ASIC", "Toom-Cook, modulo 2¹³, with one small operand", 28, asic, cost.point.fmhz),
        ("Kyber FPGA", "NTT modulo 7681, a pair at a time", 1, fpga_us * fpga_fmhz, fpga_fmhz),
        ("Sapphire's core", "NTT modulo any suitable prime", 1, core.cycles, core.point.fmhz),
    ]  # fmt: skip
    cells = (
        [design, method, str(multipliers), f"{cycles:,.0f}", f"{fmhz:g}", f"{cycles / fmhz:.1f}"]
        for design, method, multipliers, cycles, fmhz in rows
    )
    return table(("Design", "Method", "Multipliers at work", "Cycles", "MHz", "µs"), cells, 2)


def _step_row(
    label: str, step: StepSummary, parts: list[str], low: StepSummary | None
) -> list[str]:
    total, by_part = step.mean("cycles"), step.cycles_by_part
    arithmetic = sum(by_part[part].mean for part in parts)
    hashing = by_part["keccak"].mean if "keccak" in by_part else 0
    cycles = total, arithmetic, hashing, total - arithmetic - hashing
    energy = low.mean("energy_nj") if low else math.nan
    return [
        label,
        *(f"{each:,.0f}" if each else "outside" for each in cycles),
        f"{step.mean('time_us'):,.0f}",
        "unknown" if math.isnan(energy) else f"{energy:,.0f}",
    ]


def _one_step() -> str:
    def encaps(name: str, **settings: str | float) -> StepSummary:
        return round_trips(name, **settings).steps["encaps"]

    rivals = {
        "Saber": ("Saber ASIC", "saber-asic", ["evaluation", "mac", "interpolation"]),
        "Kyber-v1-512": ("Kyber FPGA", "kyber-fpga", ["transforms", "products", "sums"]),
    }
    rows = []
    for name, (title, chip, parts) in rivals.items():
        low = encaps(name, chip=chip, vdd=0.7) if chip == "saber-asic" else None
        rows.append([name, *_step_row(title, encaps(name, chip=chip), parts, low)])
        for sampling in SAMPLINGS:
            high, low = (encaps(name, sampling=sampling, vdd=vdd) for vdd in (1.1, 0.7))
            rows.append(["", *_step_row(f"Sapphire, {sampling} sampling", high, ["core"], low)])
    header = "Scheme", "Design", "Cycles", "Arithmetic", "Hashing", "The rest", "µs", "nJ at 0.7 V"
    return table(header, rows, 2)


def _formulas() -> str:
    checks, rows = _checks("kyber-fpga"), []
    for rank in 2, 4:
        name = f"Kyber-v1-{256 * rank}"
        fmhz = protocols.scheme(name, chip="kyber-fpga").keygen().cost.point.fmhz
        for quantity in "t = As + e", "v = t.r + e2 + m", "m = v - s.u":
            time_us = checks[name, quantity, "us"].simulated
            defines = [f"K={rank}", f'FORMULA="{quantity[0]}"']
            ours = sapphire_sim.run(FORMULAS, defines=defines, seed=SEED)
            theirs = f"{time_us * fmhz:,.0f}", f"{time_us:.1f}"
            rows.append([str(rank), quantity, *theirs, f"{ours.cycles:,}", f"{ours.time_us:.1f}"])
    return table(("k", "Formula", "FPGA: cycles", "µs", "Sapphire's core: cycles", "µs"), rows, 2)


def _asic_units() -> str:
    steps = round_trips("Saber", chip="saber-asic").steps.values()
    checks, rival = _checks("saber-asic"), accelerator_from("saber-asic")
    rows = [
        [f"`{part}`", basis, *(f"{step.cycles_by_part[part].mean:,.0f}" for step in steps)]
        for part, basis in rival.parts.items()
    ]
    totals = [checks["Saber", step, "cycles"] for step in STEPS]
    rows += [
        ["In all", "", *(f"{each.simulated:,}" for each in totals)],
        ["The paper", "", *(f"{each.published:,.0f}" for each in totals)],
        ["Error", "", *(f"{each.error:+.2%}" for each in totals)],
        ["Words of memory, at most", "", *(str(step.memory_words) for step in steps)],
    ]
    return table(("Unit", "Basis", *STEPS), rows, 2)


def _fpga_checks() -> str:
    checks, rows = list(_checks("kyber-fpga").values()), []
    for pair in zip(checks[: len(checks) // 2], checks[len(checks) // 2 :], strict=True):
        cells = (
            f"{each.simulated:,} ({each.published:,.0f})"
            if each.unit == "cycles"
            else f"{each.simulated:.2f} ({each.published:.1f})"
            for each in pair
        )
        rows.append([pair[0].quantity, pair[0].unit.replace("us", "µs"), *cells])
    return table(("Quantity", "Unit", "k = 2: model (paper)", "k = 4: model (paper)"), rows, 2)


PARTS = {
    "one_multiplication": _one_multiplication,
    "one_step": _one_step,
    "kyber_formulas": _formulas,
    "asic_units": _asic_units,
    "fpga_checks": _fpga_checks,
}
