"""The generated parts of docs/comparison.md."""

from doc_schemes import SEED, round_trips
from doc_tables import table

from sapphire_sim import protocols
from sapphire_sim.protocols.base import SAMPLINGS
from sapphire_sim.protocols.catalogue import STANDARDS
from sapphire_sim.support import bundle
from sapphire_sim.targets.round_trips import StepSummary


def _steps(name: str, sampling: str, vdd: float = 1.1) -> dict[str, StepSummary]:
    return round_trips(name, sampling=sampling, vdd=vdd).steps


def _by_step(file: str) -> dict[tuple[str, str], dict[str, str]]:
    rows = bundle.read_table(f"measurements/{file}.csv")
    return {(row["protocol"], row["step"]): row for row in rows}


def _signing_cycles(name: str, attempts: int) -> int:
    """Signs as OTBN's test does, with the first message that takes so many attempts."""
    python = protocols.scheme(name, seed=SEED)
    key, options = python.keygen().secret_key, {"context": bytes(32), "deterministic": True}
    messages = (bytes([each]) * 64 for each in range(256))
    message = next(m for m in messages if python.sign(key, m, **options).attempts == attempts)
    return int(protocols.scheme(name, host="firmware").sign(key, message, **options).cost.cycles)


def _firmware_cycles() -> str:
    m4, otbn, rows = _by_step("cortex_m4"), _by_step("otbn"), []
    for name in STANDARDS:
        for step, summary in round_trips(name, host="firmware").steps.items():
            ours, theirs = summary.mean("cycles"), otbn[name, step]
            label = [name * (step == "keygen"), step]
            micro = [f"{int(m4[name, step]['cycles']):,}", f"{summary.cortex_m4_ratio:.1f}"]
            if theirs["attempts"]:
                rows.append(["", "sign, mean", f"{ours:,.0f}", "", "", *micro])
                label, micro = ["", f"sign, {theirs['attempts']} attempts"], ["", ""]
                ours = _signing_cycles(name, int(theirs["attempts"]))
            peer = int(theirs["cycles"])
            rows.append([*label, f"{ours:,.0f}", f"{peer:,}", f"{peer / ours:.2f}", *micro])
    return table(("Scheme", "Step", "Sapphire", "OTBN", "Ratio", "Cortex-M4", "Ratio"), rows, 2)


def _firmware_memory() -> str:
    m4, otbn, rows = _by_step("cortex_m4"), _by_step("otbn"), []
    for name in STANDARDS:
        steps = round_trips(name, host="firmware").steps
        for kind in "code_bytes", "stack_bytes":
            sizes = [
                [
                    summary.memory_bytes[kind],
                    int(otbn[name, step][kind])
                    + int(otbn[name, step]["constant_bytes"]) * (kind == "code_bytes"),
                    int(m4[name, step][kind]),
                    int(m4[name, step][f"m4fstack_{kind}"]),
                ]
                for step, summary in steps.items()
            ]
            if kind == "code_bytes":
                label, sizes = [name, "code"], sizes[:1]
            else:
                label = ["", "stack"]
            columns = zip(*sizes, strict=True)
            rows.append([*label, *(" / ".join(f"{n / 1024:.1f}" for n in c) for c in columns)])
    header = "Scheme", "KB of", "Sapphire", "OTBN", "Cortex-M4, fastest", "Cortex-M4, least stack"
    return table(header, rows, 2)


def _cortex_m4() -> str:
    quoted = {
        (row["protocol"], row["step"]): row["cortex_m4_energy_uj"]
        for row in bundle.read_table("measurements/chip_protocols.csv")
        if row["kind"] == "kem"
    }
    rows = []
    for name in "Kyber-v1-512", "Kyber-v1-768", "Kyber-v1-1024":
        by_sampling = [_steps(name, sampling) for sampling in SAMPLINGS]
        for step, standard in by_sampling[0].items():
            ours = (steps[step] for steps in by_sampling)
            rows.append(
                [
                    *(name * (step == "keygen"), step),
                    *(f"{standard.cortex_m4_cycles:,}", quoted[name, step]),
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


PARTS = {
    "firmware_cycles": _firmware_cycles,
    "firmware_memory": _firmware_memory,
    "cortex_m4": _cortex_m4,
}
