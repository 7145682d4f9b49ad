"""Says what keeps a user's KEM out of batches, of which a run shows only the slowness."""

from collections.abc import Iterator

from sapphire_sim.core.lanes import NotInBatchError
from sapphire_sim.core.state import DivergenceError
from sapphire_sim.errors import Location
from sapphire_sim.protocols.interface import Kem
from sapphire_sim.protocols.purity import impurity
from sapphire_sim.protocols.user_code import own_places, place, short_path
from sapphire_sim.targets.trips_in_lanes import in_groups
from sapphire_sim.targets.user_scheme import UserSchemeTarget
from sapphire_sim.tools.check.findings import Finding

_TRIAL = range(1, 33)  # So many round trips are tried as one batch.


def unbatched(target: UserSchemeTarget) -> Iterator[Finding]:
    definition = target.definition
    if not issubclass(definition.cls, Kem):
        return
    path, text = definition.path, definition.text
    if found := impurity(definition.cls):
        name, file, line = found
        cause = f"a scheme in a batch may not use this ({name})"
        places = [place(file, line, path, text)] if file else []
    elif error := _obstacle(target):
        cause, places = _cause(error), own_places(error, path, text)
    else:
        return
    message = f"{cause}, so long studies run one trip at a time: see Batches in docs/prototyping.md"
    yield Finding("unbatched", message, places[0] if places else Location(short_path(path), 0))


def _obstacle(target: UserSchemeTarget) -> BaseException | None:
    """Gives what ended the last batch that failed, if most of the trial's trips are left alone."""
    errors: list[BaseException] = []
    alone: list[int] = []

    def together(iterations: list[int]) -> None:
        try:
            target.batch_of_trips(iterations)
        except Exception as error:
            errors.append(error.__cause__ or error)
            raise

    in_groups(_TRIAL, target.lanes, together, alone.append)
    return errors[-1] if errors and len(alone) > len(_TRIAL) / 2 else None


def _cause(error: BaseException) -> str:
    if isinstance(error, DivergenceError):
        return "too many round trips go different ways here"
    if isinstance(error, NotInBatchError):
        return f"a batch stops here ({error})"
    return "a batch's bytes and arrays do not allow this"
