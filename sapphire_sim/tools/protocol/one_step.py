"""One step of a scheme on files: it reads those that it takes, and writes those that it makes."""

import io
import itertools
import os
from collections.abc import Mapping
from typing import Any, NamedTuple

from sapphire_sim.errors import InputError, one_of
from sapphire_sim.protocols.base import STEP_INPUTS, Outcome
from sapphire_sim.protocols.ml_dsa import MlDsa
from sapphire_sim.protocols.user_scheme import UserScheme
from sapphire_sim.runner.entropy import RandomBytes, random_source
from sapphire_sim.soc.host.ledger import Cost
from sapphire_sim.support import disk, limits
from sapphire_sim.targets.round_trips import RoundTrips
from sapphire_sim.targets.scheme import SchemeTarget, Trip
from sapphire_sim.tools.protocol import key_files
from sapphire_sim.tools.protocol.key_files import Contents

# Each step makes these, in the order of its results.
_STEP_OUTPUTS: Mapping[str, tuple[str, ...]] = {
    "keygen": ("public_key", "secret_key"),
    "encaps": ("ciphertext", "shared_secret"),
    "decaps": ("shared_secret",),
    "sign": ("signature",),
    "verify": (),
}
_SECRETS = ("secret_key", "shared_secret")
_FILE_ENDINGS = (".bin", ".hex", ".txt")  # A context that ends so was meant as a file.


class StepFile(NamedTuple):
    path: str | None  # A context that is given as text has none.
    form: str
    size_bytes: int  # This counts the bytes of the value, and not those of the file.
    written: bool = False
    key_form: str | None = None
    kept_as: str | None = None  # The file that it replaced now has this name.


def option(kind: str) -> str:
    return f"--{kind.replace('_', '-')}"


class OneStep:
    """A step with its files. Making one checks the request, and touches no file."""

    def __init__(
        self,
        target: SchemeTarget,
        paths: Mapping[str, str],
        *,
        context: str | None,
        key_form: str | None,
        seed: int | None,
    ) -> None:
        if not target.step:
            raise InputError(f"a step of {target.name} is {one_of(target.steps)}")
        self.study, self.step, self.seed = RoundTrips(target), target.step, seed
        self._target, self._paths, self._context = target, paths, context
        self._scheme: Any = target.scheme
        self._takes, self._makes = STEP_INPUTS[self.step], _STEP_OUTPUTS[self.step]
        self._check_options()
        self._key_form = self._checked_key_form(key_form)
        self.files: dict[str, StepFile] = {}
        self.expansion: Cost | None = None  # This is the cost of making a key from its seed.
        self.valid: bool | None = None
        self.reason = ""

    @property
    def inputs(self) -> list[str]:
        files = [self._paths[kind] for kind in self._takes]
        return [*files, *filter(None, [self._context]), *self._target.input_files()]

    @property
    def outputs(self) -> dict[str, str]:
        return {option(kind): self._paths[kind] for kind in self._makes}

    def _check_options(self) -> None:
        uses = (*self._takes, *self._makes)
        sides = ("reads", self._takes), ("writes", self._makes)
        duty = ", and ".join(
            f"{verb} {' and '.join(map(option, kinds))}" for verb, kinds in sides if kinds
        )
        if idle := [kind for kind in self._paths if kind not in uses]:
            raise InputError(f"{self.step} has no use for {option(idle[0])}: it {duty}")
        if missing := [kind for kind in uses if not self._paths.get(kind)]:
            raise InputError(f"{self.step} needs {option(missing[0])} FILE: it {duty}")
        if self._context is not None:
            if "message" not in uses:
                raise InputError("--context is only for sign and verify")
            if not isinstance(self._scheme, (MlDsa, UserScheme)):
                raise InputError(f"{self._scheme.name} takes no --context, as ML-DSA does")
        for kind in self._makes:
            key_files.check_output(self._paths[kind], kind, self._scheme)

    def _checked_key_form(self, chosen: str | None) -> str | None:
        if self.step != "keygen" or not key_files.is_standard(self._scheme):
            if chosen:
                raise InputError("--key-form is only for keygen of the standard ML-KEM and ML-DSA")
            return None
        is_bare = key_files.form_of(self._paths["secret_key"]) in ("raw", "hex")
        if is_bare and chosen == "both":
            raise InputError("--key-form both needs a secret key whose name ends in .pem or .der")
        return chosen or ("expanded" if is_bare else "seed")

    def run(self) -> None:
        scheme, random = self._scheme, random_source(self.seed, None)
        inputs = [self._read(kind) for kind in self._takes]
        options = {} if self._context is None else {"context": self._read_context(self._context)}
        key_seed = random(scheme.keygen_randomness) if self._key_form else None
        host = self._power_up(io.BytesIO(key_seed).read if key_seed else random)
        made, attempts = getattr(scheme, self.step)(host, *inputs, **options), 0
        if self.step == "verify":
            self.valid, made = made, ()
            if len(inputs[-1]) != scheme.sizes["signature"]:
                path = self._paths["signature"]
                self.reason = key_files.wrong_size(path, inputs[-1], "signature", scheme)
        elif self.step == "sign":
            *made, attempts = made
        elif self.step == "decaps":
            made = (made,)
        outcome = Outcome(self.valid is not False, attempts)
        self.study.add(Trip({self.step: host.totals()}, outcome, scheme.verdict(host)))
        self._write(dict(zip(self._makes, made, strict=True)), key_seed)

    def _power_up(self, random: RandomBytes) -> Any:
        return self._scheme.power_up(self._target.accelerator, self._target.point, random)

    def _note(self, kind: str, contents: Contents, *, written: bool = False) -> None:
        has_forms = kind == "secret_key" and key_files.is_standard(self._scheme)
        size = len(contents.data or b"") + len(contents.seed or b"")
        key_form = contents.key_form if has_forms else None
        self.files[kind] = StepFile(self._paths[kind], contents.form, size, written, key_form)

    def _read(self, kind: str) -> bytes:
        path = self._paths[kind]
        if kind == "message":
            contents = Contents("raw", disk.read_bytes(path, limits.STEP_FILE_BYTES))
        else:
            contents = key_files.read(path, kind, self._scheme)
        self._note(kind, contents)
        if contents.seed is None:
            return contents.data or b""
        host = self._power_up(io.BytesIO(contents.seed).read)
        expanded: bytes = self._scheme.keygen(host)[1]
        if contents.data is None:
            self.expansion = host.cost()
        elif contents.data != expanded:
            raise InputError(f"{path} is damaged: its seed does not give its expanded key")
        return expanded

    def _read_context(self, given: str) -> bytes:
        """Reads the file of this name if there is one, and otherwise takes the text itself."""
        is_file = os.path.exists(given) and not os.path.isdir(given)
        if is_file or given.lower().endswith(_FILE_ENDINGS):
            contents = key_files.read_context(given)
            context = contents.data or b""
            self.files["context"] = StepFile(given, contents.form, len(context))
        else:
            context = os.fsencode(given)
            self.files["context"] = StepFile(None, "text", len(context))
        return context

    def _write(self, made: Mapping[str, bytes], key_seed: bytes | None) -> None:
        files, kept = {}, {}
        for kind, data in made.items():
            path = self._paths[kind]
            contents = Contents(key_files.form_of(path), data)
            if kind == "secret_key" and self._key_form in ("seed", "both"):
                expanded = data if self._key_form == "both" else None
                contents = Contents(contents.form, expanded, key_seed)
            self._note(kind, contents, written=True)
            files[path] = key_files.encoded(contents, kind, self._scheme)
            # A key cannot be made again, so keygen keeps what it replaces.
            old = (
                disk.read_bytes(path, limits.STEP_FILE_BYTES) if self._replaces_a_key(path) else b""
            )
            if old not in (b"", files[path]):
                spare = self._spare_name(path)
                kept[spare], self.files[kind] = old, self.files[kind]._replace(kept_as=spare)
        secret = [*kept, *(self._paths[kind] for kind in made if kind in _SECRETS)]
        # The secret comes last in a step's results, and first here: no public part is without it.
        disk.write_together(kept | dict(reversed(files.items())), secret)

    def _replaces_a_key(self, path: str) -> bool:
        return self.step == "keygen" and os.path.isfile(path)

    def _spare_name(self, path: str) -> str:
        stem, ending = os.path.splitext(path)
        taken = set(map(os.path.realpath, self._paths.values()))
        names = (f"{stem}.old{number}{ending}" for number in itertools.count(1))
        return next(n for n in names if not (os.path.lexists(n) or os.path.realpath(n) in taken))
