"""The inputs of a scheme's step: its key, what it is sent, and the random bytes that it draws."""

import os
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from Crypto.Hash import SHAKE256
from numpy.typing import NDArray

from sapphire_sim.core.lanes import Lanes
from sapphire_sim.errors import Diagnostic, InputError, did_you_mean, one_of, shown
from sapphire_sim.isa.architecture import SEED_BYTES
from sapphire_sim.protocols.base import STEP_INPUTS
from sapphire_sim.runner.entropy import entropy_for
from sapphire_sim.soc.host.driver import Host
from sapphire_sim.soc.host.lane_host import LaneRandom
from sapphire_sim.soc.lane_values import LaneBytes, rows_of
from sapphire_sim.storage.values import as_bytes
from sapphire_sim.support import limits
from sapphire_sim.targets.scheme import MESSAGE_BYTES, SchemeTarget
from sapphire_sim.targets.trips_in_lanes import in_groups
from sapphire_sim.tools.leakage.roles import (
    FIXED,
    RANDOM,
    VARY,
    Inputs,
    Key,
    Rows,
    names_and_values,
)

KEY, RANDOMNESS = "key", "randomness"

Values = Mapping[Key, bytes]  # These are the inputs of one trace.

_DRAW = re.compile(r"draw_([1-9][0-9]{0,5})")
_KEY_PAIR = ("public_key", "secret_key")


class _Design(NamedTuple):
    keys: tuple[str, ...]  # The step needs these, or what makes its other arguments does.
    varied: str | None  # The test varies this by default.


_DESIGNS = {
    "keygen": _Design((), RANDOMNESS),
    "encaps": _Design(("public_key",), RANDOMNESS),
    "decaps": _Design(_KEY_PAIR, "ciphertext"),
    "sign": _Design(("secret_key",), KEY),
    "verify": _Design(_KEY_PAIR, None),
}


class StepInput(NamedTuple):
    name: str
    keys: set[Key]
    given: Values

    def __str__(self) -> str:
        return self.name


class Randomness:
    """A step's random bytes: SHAKE256 of one seed, but for the draws that have their own."""

    def __init__(self, seeds: Values) -> None:
        self.draws = 0
        self._seeds, self._stream = seeds, SHAKE256.new(seeds[RANDOMNESS])

    def __call__(self, size: int) -> bytes:
        self.draws += 1
        own = self._seeds.get(f"draw_{self.draws}")
        return (self._stream if own is None else SHAKE256.new(own)).read(size)


class StepInputs(Inputs[StepInput]):
    def __init__(self, target: SchemeTarget, roles: Mapping[str, object]) -> None:
        self._target, self._step = target, target.chosen_step
        self._design = _DESIGNS[self._step]
        others = [name for name in STEP_INPUTS[self._step] if name not in _KEY_PAIR]
        self._names = [*[KEY] * bool(self._design.keys), *others, RANDOMNESS]
        chosen, given = self._chosen(roles)
        draws = sorted(chosen.keys() - self._names)
        named = []
        for name in *self._names, *draws:
            keys = set[Key](self._design.keys if name == KEY else [name])
            values = {key: given[key] for key in keys & given.keys()}
            if values and values.keys() != keys:
                (missing,) = keys - values.keys()
                raise InputError(f"a test of {self._step} needs both keys: give the {missing} too")
            role = chosen.get(name, FIXED if name == KEY else RANDOM)
            named.append((StepInput(name, keys, values), role))
        self._message_bytes = len(given.get("message", b"")) or MESSAGE_BYTES
        super().__init__(named)
        self.largest = dict.fromkeys(self.reference, 255)

    def _chosen(self, roles: Mapping[str, object]) -> tuple[dict[str, str], dict[Key, bytes]]:
        """Gives the user's roles and values. If they vary nothing, the usual input varies."""
        chosen: dict[str, str] = {}
        given: dict[Key, bytes] = {}
        for role, option in roles.items():
            for typed, value in names_and_values(option):
                key = self._known(typed)
                name = KEY if key in _KEY_PAIR else key
                if chosen.setdefault(name, role) != role or key in given:
                    raise InputError(f"the {name} is named twice")
                if value is not None and role == RANDOM:
                    raise InputError(f"the {name} is random, so it takes no value")
                if value is not None:
                    given[key] = self._checked(key, value)
        if VARY not in chosen.values():
            if self._design.varied:
                chosen.setdefault(self._design.varied, VARY)
            elif RANDOM not in chosen.values():
                raise InputError(
                    f"{self._step} handles no secret, so no input is varied unless you name one: "
                    + one_of(self._names[:-1])
                )
        if "signature" in chosen:  # It would not be valid for any other message.
            chosen.setdefault("message", chosen["signature"])
        return chosen, given

    def _known(self, typed: object) -> str:
        name = typed.strip().lower().replace("-", "_") if isinstance(typed, str) else ""
        if name in (*self._names, *self._design.keys) or _DRAW.fullmatch(name):
            return name
        raise InputError(
            f"an input of {self._step} is {one_of([*self._names, 'draw_N'])}, not {shown(typed)}"
            + did_you_mean(name, self._names)
        )

    def _checked(self, key: str, value: Any) -> bytes:
        scheme, what = self._target.scheme, key.replace("_", " ")
        if key == KEY:
            wanted = " and ".join(f"{each}=FILE" for each in self._design.keys)
            raise InputError(f"a key of your own is given as {wanted}")
        if isinstance(value, (str, os.PathLike)):
            what = f"{what} in {os.fspath(value)}"
            value = self._target.snapshot.read(value, limits.ARRAY_FILE_BYTES)
        if key in scheme.sizes:
            return scheme.sized(value, what, scheme.sizes[key])
        data = as_bytes(value, f"the {what}")
        if not data or (key != "message" and len(data) != SEED_BYTES):
            wanted = "1 or more" if key == "message" else f"{SEED_BYTES}, as it is a seed"
            raise InputError(f"the {what} has {len(data):,} bytes, but needs {wanted}")
        return data

    def doubts(self) -> list[Diagnostic]:
        """Warns where a ciphertext or a signature is not valid, since the step then does less."""
        roles = {each.name: role for each, role in self.named}
        made = "ciphertext" if "ciphertext" in roles else "signature"
        if made not in roles:
            return []
        messages = [
            f"the fixed {made} is valid only for the fixed {name}, so some traces reject it"
            for name in (KEY, "message")
            if name in roles
            and roles[made] != RANDOM
            and roles[name] != FIXED
            and (roles[name], roles[made]) != (VARY, VARY)
        ]
        if self.named[0][0].given and not self._keys_agree():
            messages.append(f"a {made} made with these two keys is rejected: are they a pair?")
        return [Diagnostic("warning", message) for message in messages]

    def _keys_agree(self) -> bool:
        scheme: Any = self._target.scheme
        values, hosts = self.values(self.reference, 0), [self._host("pair", i) for i in (0, 1)]
        public_key, secret_key = (values[key] for key in _KEY_PAIR)
        if self._step == "decaps":
            ciphertext, secret = scheme.encaps(hosts[0], public_key)
            return bool(scheme.decaps(hosts[1], secret_key, ciphertext) == secret)
        signature, _ = scheme.sign(hosts[0], secret_key, values["message"])
        return bool(scheme.verify(hosts[1], public_key, values["message"], signature))

    def values(self, rows: Rows, row: int) -> dict[Key, bytes]:
        """Gives all the inputs of one trace of a span."""
        return {
            key: each[row % len(each)].tobytes() for key, each in (self.reference | rows).items()
        }

    def values_in_lanes(self, rows: Rows, own: Lanes) -> dict[Key, Any]:
        """Gives those of several traces. What all traces share stays plain bytes."""
        return {
            key: each.tobytes() if len(each) == 1 else LaneBytes(each[own])
            for key, each in (self.reference | rows).items()
        }

    def run(self, host: Host, values: Values) -> None:
        getattr(self._target.scheme, self._step)(host, *map(values.get, STEP_INPUTS[self._step]))

    def _random(self, label: str, trace: int) -> Randomness:
        seed = entropy_for(self._target.seed, trace)(f"step {label}", SEED_BYTES)
        return Randomness({RANDOMNESS: seed})

    def _host(self, label: str, trace: int) -> Any:
        target = self._target
        return target.scheme.power_up(target.chip, target.point, self._random(label, trace))

    def _given(self, each: StepInput) -> Rows:
        return {key: np.array([_as_row(each.given[key])]) for key in sorted(each.given)}

    def _draw(self, each: StepInput, label: str, span: range, known: Rows) -> Rows:
        if each.name not in (KEY, "ciphertext", "signature"):
            size = self._message_bytes if each.name == "message" else SEED_BYTES
            drawn = (
                entropy_for(self._target.seed, trace)(f"input {label}", size) for trace in span
            )
            return {each.name: np.array(list(map(_as_row, drawn)))}

        def together(traces: list[int]) -> Rows:
            host = self._target.lane_host(LaneRandom([self._random(label, i) for i in traces]))
            own = np.subtract(traces, span.start)
            made = self._made(each.name, host, self.values_in_lanes(known, own))
            return {key: rows_of(made[key], len(traces)) for key in each.keys}

        def alone(trace: int) -> Rows:
            values = self.values(known, trace - span.start)
            made = self._made(each.name, self._host(label, trace), values)
            return {key: _as_row(made[key])[None] for key in each.keys}

        groups, parts = zip(*in_groups(span, self._target.lanes, together, alone), strict=True)
        order = np.concatenate(groups).argsort()
        return {key: np.vstack([part[key] for part in parts])[order] for key in sorted(each.keys)}

    def _made(self, name: str, host: Host, known: Values) -> Values:
        """Makes a key, a ciphertext or a signature with the scheme's other steps, untraced."""
        scheme: Any = self._target.scheme
        if name == KEY:
            return dict(zip(_KEY_PAIR, scheme.keygen(host), strict=True))
        if name == "ciphertext":
            return {name: scheme.encaps(host, known["public_key"])[0]}
        return {name: scheme.sign(host, known["secret_key"], known["message"]).signature}


def _as_row(data: bytes) -> NDArray[np.uint8]:
    return np.frombuffer(data, np.uint8)
