"""What a signature scheme's steps give."""

from dataclasses import dataclass, field

from sapphire_sim.errors import RunError
from sapphire_sim.soc.host.ledger import Cost

STEPS = ("keygen", "sign", "verify")
MOST_ATTEMPTS = 1000  # FIPS 204, Appendix C, allows a limit of 814 or more


@dataclass(frozen=True, kw_only=True)
class Signing:
    signature: bytes = field(repr=False)
    attempts: int  # the rejected ones, and the accepted one
    cost: Cost


@dataclass(frozen=True, kw_only=True)
class Verification:
    """True or false as `valid` is, so that `if scheme.verify(...)` does what it says."""

    valid: bool
    cost: Cost

    def __bool__(self) -> bool:
        return self.valid


def never_accepted() -> RunError:
    return RunError(
        f"no signature was accepted in {MOST_ATTEMPTS:,} attempts: these parameters, or this "
        "key, reject nearly always"
    )
