"""The encoding of the table's rows."""

import pytest

from sapphire_sim.isa import codec
from sapphire_sim.isa.table import SPECS


@pytest.mark.parametrize(
    "spec", [f for f in SPECS.values() if not f.is_debug], ids=lambda f: f.name
)
def test_fields_and_opcodes_do_not_overlap(spec):
    others = [
        byte for other in SPECS.values() if other is not spec for byte in codec.top_bytes(other)
    ]
    assert not set(codec.top_bytes(spec)) & {*others, *range(0xF0, 0x100), 0}
    used = {None: spec.opcode << 24}
    for operand in spec.operands:
        field = operand.field
        assert not used.get(field.prefix, 0xFF000000) & field.mask
        used[field.prefix] = used.get(field.prefix, 0xFF000000) | field.mask
        largest = (
            operand.allowed[-1] if isinstance(operand.allowed, range) else len(operand.allowed) - 1
        )
        assert largest < 1 << field.width * (1 if field.high_lsb is None else 2)
