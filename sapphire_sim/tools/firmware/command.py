"""`sapphire-sim firmware`."""

import contextlib
import os
import sys
from typing import Any

import click

from sapphire_sim import options
from sapphire_sim.errors import RunError
from sapphire_sim.report.progress import Progress
from sapphire_sim.report.timeline import Timeline
from sapphire_sim.report.trace import tracing
from sapphire_sim.runner.observer import Observers
from sapphire_sim.soc.stepping import Stepper
from sapphire_sim.soc.taint.check import ConstantTimeCheck
from sapphire_sim.support import disk, streams
from sapphire_sim.targets.firmware import FirmwareTarget
from sapphire_sim.tools.firmware.api import Output, result_of
from sapphire_sim.tools.firmware.report import firmware_json, firmware_text
from sapphire_sim.tools.firmware.secrets import name_secrets


class _Terminal:
    """The firmware's standard input and output, which are this command's."""

    def __init__(self, progress: Progress) -> None:
        self.is_mid_line = self.has_written = False
        self._progress = progress

    def read(self, count: int) -> bytes:
        self._progress.clear()
        return sys.stdin.buffer.read(count) if sys.stdin else b""

    def write(self, data: bytes) -> None:
        if data:
            self._progress.clear()
            streams.write_bytes(data)
            self.is_mid_line, self.has_written = not data.endswith(b"\n"), True

    def show(self, instructions: int) -> None:
        if not self.is_mid_line:  # The bar would wipe out an unfinished line.
            self._progress.show(f"{instructions:,} instructions")


@click.command(short_help="Run C or an ELF file on the whole chip: the RISC-V host and the core.")
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@options.chip_option
@options.vdd_option
@options.fmhz_option
@options.seed_option
@options.max_instructions_option
@click.option("-D", "defines", multiple=True, metavar="NAME[=VALUE]", help="Define a macro.")
@options.build_options
@click.option("-o", "--output", metavar="FILE", help="Keep the ELF file that is built.")
@click.option(
    "--gdb", type=click.IntRange(0, 65535), metavar="PORT", help="Wait for GDB on 127.0.0.1."
)
@click.option("--trace", metavar="FILE", help="Write a JSON line for each instruction that runs.")
@click.option("--plot", metavar="FILE", help="Draw power against time, as PNG, SVG or PDF.")
@options.constant_time_option
@click.option(
    "--secret",
    multiple=True,
    metavar="WHAT",
    help="Check with this secret: a variable or stdin, or some of its bytes, as in key[0:16].",
)
@options.json_option
def firmware(
    *,
    files: tuple[str, ...],
    output: str | None,
    gdb: int | None,
    trace: str | None,
    plot: str | None,
    constant_time: bool,
    secret: tuple[str, ...],
    as_json: bool,
    **settings: Any,
) -> int:
    """Run one ELF file, or build the sources FILE... and run them.

    It exits with 0 if the firmware does, with 1 if the firmware exits otherwise or does not pass
    the constant-time check, and with 2 at a fault.
    """

    options.check_plot_name(plot)
    if gdb is not None and (trace or plot):
        raise click.UsageError("--gdb goes with neither --trace nor --plot")
    if gdb is not None and (constant_time or secret):
        raise click.UsageError("--gdb goes with neither --constant-time nor --secret")
    if output and os.path.splitext(output)[1] in (".c", ".h", ".s", ".S"):
        raise click.UsageError(f"-o writes an ELF file, and {output} is the name of a source")
    target = FirmwareTarget.create(files[0], beside=files[1:], **settings)
    sys.stderr.write(target.built.messages)
    for caution in target.cautions:
        options.warn(caution)
    options.claim_outputs({"-o": output, "--trace": trace, "--plot": plot}, target.input_files())
    if output:
        disk.write_bytes(output, target.built.image.file)
    kept, timeline = Output(), Timeline(target.chip) if plot else None
    with contextlib.ExitStack() as stack:
        terminal = _Terminal(stack.enter_context(Progress(1, "run")))
        write = kept.write if as_json else terminal.write
        machine = target.machine(terminal.read, write, options.warn)
        stack.callback(lambda: terminal.is_mid_line and print())
        if gdb is not None:
            from sapphire_sim.tools.firmware.gdb.server import serve

            if not serve(machine, gdb, options.warn):
                options.warn("GDB has ended the run before the firmware exited")
                return 1
        if check := ConstantTimeCheck(machine) if constant_time or secret else None:
            name_secrets(check, secret)
        tracer = stack.enter_context(tracing(trace, options.warn)) if trace else None
        observers = Observers(timeline, tracer, check)
        try:
            (Stepper(machine, observers) if observers else machine).run(terminal.show)
        except RunError:
            if kept:  # There will be no JSON, and what led up to the fault is worth seeing.
                options.warn(kept.decode(errors="replace").rstrip("\n"))
            raise
    result = result_of(machine, target.point, target.seed, bytes(kept), (), check)
    report = firmware_json if as_json else firmware_text
    print("\n" * terminal.has_written + report(target, result), flush=True)
    if plot and timeline:
        from sapphire_sim.report.power_plot import save_power_plot

        save_power_plot(plot, result.cost, timeline, os.path.basename(target.name))
    verdict = result.constant_time
    return int(bool(result.exit_code) or (verdict is not None and not verdict.passed))
