"""A user's own scheme as a target."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from sapphire_sim.errors import Diagnostic
from sapphire_sim.protocols.definitions import Definition
from sapphire_sim.protocols.user_code import trial_run
from sapphire_sim.protocols.user_scheme import OWN_SAMPLING, UserScheme, user_scheme
from sapphire_sim.runner.observer import Observer
from sapphire_sim.soc.host.lane_host import LaneHost, LaneRandom
from sapphire_sim.support import limits
from sapphire_sim.targets.base import Fingerprint, short_digests
from sapphire_sim.targets.scheme import SchemeTarget


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class UserSchemeTarget(SchemeTarget):
    DESCRIPTION = "a scheme of your own"

    definition: Definition
    sampling: str = OWN_SAMPLING

    @property
    def steps(self) -> Sequence[str]:
        return list(self.definition.cls.STEPS)

    @cached_property
    def scheme(self) -> UserScheme:
        return user_scheme(self.definition, self.changes, self.snapshot)

    def lane_host(self, random: LaneRandom, observer: Observer | None = None) -> LaneHost:
        return LaneHost(self.chip, self.point, random, observer, self.scheme.sources)

    @cached_property
    def _files(self) -> Sequence[str]:
        """Only a run shows what the scheme loads. Its faults are left for the real run to report.

        This also assembles its programs, which then go with it to workers that lack the files.
        """
        scheme = self.scheme
        with trial_run():
            self.round_trip(0)
        loaded = (file for code in scheme.sources.programs for file in code.files)
        return list(dict.fromkeys([*self.definition.files(), *loaded]))

    def prepare(self) -> Sequence[Diagnostic]:
        self.input_files()
        return ()

    def input_files(self) -> Sequence[str]:
        return self._files

    def fingerprint(self, iterations: int) -> Fingerprint:
        """Hashes every file, since no edit of Python can be known to change nothing."""
        if not self.definition.is_as_on_disk():
            return Fingerprint()
        parts: dict[str, Any] = {
            file: hashlib.sha256(self.snapshot.read(file, limits.WORD_FILE_BYTES))
            for file in self._files
        }
        whole = hashlib.sha256(b"".join(sorted(part.digest() for part in parts.values())))
        return Fingerprint(whole.hexdigest(), short_digests(parts))
