"""A sweep's grid. Each case is run, or shares a run, and is priced at each operating point."""

import contextlib
import itertools
import json
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from sapphire_sim.chip.rivals import Accelerator, Rival
from sapphire_sim.errors import InputError
from sapphire_sim.protocols.catalogue import rival_for
from sapphire_sim.support import limits
from sapphire_sim.tools.sweep.axes import Defines, Value
from sapphire_sim.tools.sweep.chips import Chips, Variant

Key = tuple[str, str]  # of the defines, and of the chip


def defines_key(defines: Defines) -> str:
    return json.dumps(defines, sort_keys=True)


class Case(NamedTuple):
    """A combination of defines, on one chip."""

    defines: Defines
    variant: Variant

    @property
    def key(self) -> Key:
        return defines_key(self.defines), self.variant.key


class Grid(NamedTuple):
    vdds: list[Any]  # They are floats, but None on the Kyber FPGA.
    fmhzs: list[float | None]  # None stands for the highest clock for the voltage.
    defines: dict[str, list[Value]]
    chips: Chips

    def cases(self) -> Iterator[Case]:
        for values in itertools.product(*self.defines.values()):
            defines = dict(zip(self.defines, values, strict=True))
            yield from (Case(defines, variant) for variant in self.chips.variants)

    def possible_cases(self) -> Iterator[Case]:
        return (case for case in self.cases() if case.variant.chip)

    def build_for(self, case: Case) -> Accelerator | None:
        """Gives a case's chip. A rival's build follows the scheme's parameters too."""
        if isinstance(chip := case.variant.chip, Rival):
            with contextlib.suppress(InputError):  # Its run has the same error.
                return rival_for(chip, self.chips.target, case.defines)
        return chip

    def rivals(self) -> list[Rival]:
        builds = map(self.build_for, self.cases() if self.chips.are_rivals else ())
        return list(dict.fromkeys(each for each in builds if isinstance(each, Rival)))

    @property
    def only_chip(self) -> Accelerator | None:
        if rivals := self.rivals():
            return None if rivals[1:] else rivals[0]
        return self.chips.only

    def check_size(self) -> None:
        if (chips := self.chips.count) > limits.SWEEP_CHIPS:
            raise InputError(f"the grid has {chips:,} chips, and may have {limits.SWEEP_CHIPS:,}")
        cases = chips * math.prod(map(len, self.defines.values()))
        size = cases * len(self.vdds) * len(self.fmhzs)
        if size > limits.SWEEP_POINTS:
            raise InputError(f"the grid has {size:,} points, and may have {limits.SWEEP_POINTS:,}")
        if size * (keys := len(self.chips.values)) > limits.SWEEP_CHIP_VALUES:
            raise InputError(
                f"the grid has {size:,} points, and with {keys:,} keys of a chip it may have "
                f"{limits.SWEEP_CHIP_VALUES // keys:,}"
            )
