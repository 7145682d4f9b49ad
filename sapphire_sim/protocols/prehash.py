"""The hash functions of HashML-DSA (FIPS 204, section 5.4), by their names in NIST's vectors."""

import hashlib
import re

from sapphire_sim.errors import InputError, shown
from sapphire_sim.soc.host.driver import Host

_OID_STEM = bytes.fromhex("06096086480165030402")  # 2.16.840.1.101.3.4.2, in DER
# The names are in the order of their object identifiers' last numbers, from 1.
NAMES = (
    *("SHA2-256", "SHA2-384", "SHA2-512", "SHA2-224", "SHA2-512/224", "SHA2-512/256"),
    *("SHA3-224", "SHA3-256", "SHA3-384", "SHA3-512", "SHAKE-128", "SHAKE-256"),
)


def _plain(name: str) -> str:
    """Normalizes a name, so that SHA-256, sha256 and sha512_256 are understood too."""
    return re.sub(r"[-_/ ]", "", re.sub(r"^sha2[-_]", "sha", name.lower()))


_BY_PLAIN_NAME = {_plain(name): name for name in NAMES}


def find_name(name: object) -> str:
    if not isinstance(name, str) or _plain(name) not in _BY_PLAIN_NAME:
        raise InputError(f"prehash is one of {', '.join(NAMES)}; not {shown(name)}")
    return _BY_PLAIN_NAME[_plain(name)]


def identified_digest(host: Host, name: str, message: bytes) -> bytes:
    """Gives the hash function's object identifier, and then the message's digest."""
    family, _, size = name.partition("-")
    if family == "SHAKE":
        digest = host.shake128(message, 32) if size == "128" else host.shake256(message, 64)
    elif family == "SHA3":
        digest = host.sha3(int(size), message)
    else:
        digest = _sha2(host, size, message)
    return _OID_STEM + bytes((NAMES.index(name) + 1,)) + digest


def _sha2(host: Host, size: str, message: bytes) -> bytes:
    """Computes SHA-2 in the host's software, since the chip has no hardware for it."""
    block = 64 if size in ("224", "256") else 128
    blocks = (len(message) + block // 8) // block + 1
    host.charge("sha2_block", blocks * block // 64)
    if "/" not in size:
        return hashlib.new(f"sha{size}", message).digest()
    from Crypto.Hash import SHA512  # Not every build of hashlib has the truncated forms.

    return SHA512.new(message, truncate=size[-3:]).digest()
