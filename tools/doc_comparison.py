"""The generated parts of docs/comparison.md."""

from doc_tables import table

import sapphire_sim
from sapphire_sim.support import bundle
from sapphire_sim.support.workers import Workers
from sapphire_sim.targets.round_trips import RoundTrips, StepSummary
from sapphire_sim.targets.scheme import SchemeTarget

SEED, ITERATIONS = 1, 100
SAMPLINGS = ("standard", "chip")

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


def _published(design: str, quantity: str) -> float:
    rows = bundle.read_table("measurements/other_accelerators.csv")
    (value,) = (
        row["value"] for row in rows if (row["design"], row["quantity"]) == (design, quantity)
    )
    return float(value)


def _steps(name: str, sampling: str, vdd: float = 1.1) -> dict[str, StepSummary]:
    trips = RoundTrips(SchemeTarget.create(name, sampling=sampling, vdd=vdd, seed=SEED))
    trips.run(ITERATIONS, Workers(), lambda done: None)
    return trips.steps


def _cortex_m4() -> str:
    quoted = {
        (row["protocol"], row["step"]): row["cortex_m4_energy_uj"]
        for row in bundle.read_table("measurements/chip_protocols.csv")
        if row["kind"] == "kem"
    }
    rows = []
    for name in (
        f"{family}-{size}" for family in ("ML-KEM", "Kyber-v1") for size in (512, 768, 1024)
    ):
        by_sampling = [_steps(name, sampling) for sampling in SAMPLINGS]
        for step, standard in by_sampling[0].items():
            ours = (steps[step] for steps in by_sampling)
            rows.append(
                [
                    *(name * (step == "keygen"), step),
                    *(f"{standard.cortex_m4_cycles:,}", quoted.get((name, step), "")),
                    *(
                        cell
                        for each in ours
                        for cell in (
                            f"{each.mean('cycles'):,.0f}",
                            f"{each.mean('energy_nj') / 1000:.1f}",
                        )
                    ),
                ]
            )
    header = (
        "Scheme",
        "Step",
        "Cortex-M4: cycles",
        "µJ",
        "Sapphire, standard: cycles",
        "µJ",
        "Chip sampling: cycles",
        "µJ",
    )
    return table(header, rows, 2)


def _saber_asic() -> str:
    steps = ("keygen", "encaps", "decaps")
    rows = []
    for quantity, figure, label, vdd in (
        ("cycles", "cycles", "Cycles", 1.1),
        ("time", "time_us", "µs, at 1.1 V", 1.1),
        ("energy", "energy_nj", "nJ, at 0.7 V", 0.7),
    ):
        theirs = (_published("Saber ASIC", f"{step}_{quantity}") for step in steps)
        rows.append([label, "Saber ASIC", *(f"{value:,.0f}" for value in theirs)])
        for sampling in SAMPLINGS:
            ours = _steps("Saber", sampling, vdd).values()
            rows.append(
                ["", f"Sapphire, {sampling} sampling", *(f"{s.mean(figure):,.0f}" for s in ours)]
            )
        if quantity == "cycles":
            cores = (f"{s.cycles_by_part['core'].mean:,.0f}" for s in ours)
            rows.append(["", "Of that, the core", *cores])
    return table(("Measure", "Design", *steps), rows, 2)


def _kyber_fpga() -> str:
    rows = []
    for rank in 2, 4:
        design = f"Kyber FPGA (Kyber{256 * rank})"
        for formula, text in ("t", "t = As + e"), ("v", "v = tᵀr + e₂ + m"), ("m", "m′ = v − sᵀu"):
            time_us = _published(design, f"formula_{formula}_time")
            cycles = round(time_us * _published(design, "max_frequency"), -2)
            ours = sapphire_sim.run(
                FORMULAS, defines=[f"K={rank}", f'FORMULA="{formula}"'], seed=SEED
            )
            figures = f"{cycles:,.0f}", f"{time_us:.1f}", f"{ours.cycles:,}", f"{ours.time_us:.1f}"
            rows.append([str(rank), text, *figures])
    return table(("k", "Formula", "FPGA: cycles", "µs", "Sapphire's core: cycles", "µs"), rows, 2)


PARTS = {"cortex_m4": _cortex_m4, "saber_asic": _saber_asic, "kyber_fpga": _kyber_fpga}
