"""A batch's values and kernels give each lane what plain ones give, or refuse."""

import numpy as np
import pytest

from sapphire_sim.core.lanes import NotInBatchError
from sapphire_sim.core.state import DivergenceError
from sapphire_sim.soc.host import bits, lane_bits
from sapphire_sim.soc.lane_values import LaneArray, LaneBytes, each_lane, joined

# There are as many lanes as rows and columns, so that a mistaken axis raises no error.
CUBE = np.random.default_rng(1).integers(-50, 50, (4, 4, 4))
PLAIN = np.arange(16).reshape(4, 4)
STRINGS = [bytes(row) for row in np.random.default_rng(2).integers(0, 256, (4, 53), np.uint8)]


@pytest.mark.parametrize(
    "expression",
    [
        "a[0] * PLAIN + a - 3",
        "PLAIN[None] % (abs(a[:, 1]) + 1)",
        "a[1, 2] < PLAIN",
        "a.astype(np.uint8) + 200",
        "a.T[::-1, None, ...].ravel()",
        "a[PLAIN % 4]",
        "a.take([3, 0], axis=-1).take([1, 7])",
        "np.reshape(a, (2, -1)).reshape(-1, 2).sum(axis=0)",
        "np.stack([a.max(), np.min(a), a.sum(), (a > 45).any(), np.all(a)])",
        "np.concatenate((PLAIN, a), axis=1)",
        "np.stack(list(a), axis=-1)",
        "np.split(a, [1])[1]",
        "np.where(a[0] > 0, PLAIN, -a)",
        "np.searchsorted((-9, 0, 9), a)",
        "sum(a) * len(a) * np.size(a) * a.ndim",
    ],
)
def test_an_array_in_lanes_is_each_lanes_array(expression):
    found = eval(expression, globals(), {"a": LaneArray(CUBE)}).data
    expected = np.stack([eval(expression, globals(), {"a": lane}) for lane in CUBE])
    assert found.dtype == expected.dtype and np.array_equal(found, expected)


@pytest.mark.parametrize(
    "statement",
    [
        *("a += 1", "a[0] = 1", "PLAIN[0] = a[0]", "PLAIN[a]", "a[a]", "a[0, [1]]", "a[True]"),
        *("a / 2", "a @ a", "a.sum() * 2", "np.array(a)", "np.sort(a)", "3 in a", "bool(a)"),
        *("str(a)", "int(a[0, 0])", "s[0]", "list(s)", "bytes(s)", "hash(s)", "f'{s}'", "s < s"),
        *(
            "bytearray(1) + s",
            "np.frombuffer(s)",
            "s == 1",
            "a[0, 0] + np.zeros(1 << 22, bool)",
            "a**2",
            "[1] * a[0, 0]",
        ),
    ],
)
def test_what_lanes_cannot_do_exactly_is_refused(statement):
    with pytest.raises((NotInBatchError, TypeError)):
        exec(statement, globals(), {"a": LaneArray(CUBE), "s": LaneBytes.of(STRINGS)})


def test_bytes_in_lanes_are_each_lanes_bytes():
    def work(string):
        return joined([b"<" + string[3:-40:2], b"", (string[50:] + b">").ljust(9, b".")])

    assert each_lane(work(LaneBytes.of(STRINGS)), 4) == [work(each) for each in STRINGS]


def test_a_condition_is_plain_only_if_the_lanes_agree():
    strings = LaneBytes.of([b"ab", b"ac", b"ab"])
    assert (strings[:1] == b"a") is True and (strings != b"a") is True
    with pytest.raises(DivergenceError) as caught:
        _ = strings == b"ab"
    assert sorted(part.tolist() for part in caught.value.parts()) == [[0, 2], [1]]


@pytest.fixture(params=["plain", pytest.param("compiled", marks=pytest.mark.slow)])
def kernels(request, monkeypatch):
    twin = None
    if request.param == "compiled":
        pytest.importorskip("numba")
        from sapphire_sim.soc.host import lane_bits_fast as twin
    monkeypatch.setattr(lane_bits, "_twin", lambda values: twin)


def fields_of(string, width, order="little"):
    number, count = int.from_bytes(string, order), 8 * len(string) // width
    starts = [
        i * width if order == "little" else 8 * len(string) - (i + 1) * width for i in range(count)
    ]
    return [number >> start & (1 << width) - 1 for start in starts]


@pytest.mark.parametrize("length", [0, 1, 24, 53])
def test_fields_of_every_width_are_unpacked_and_packed(kernels, length):
    strings = [each[:length] for each in STRINGS]
    for width in range(1, 25):
        for order, pack, unpack in (
            ("little", bits.pack, bits.unpack),
            ("big", bits.pack_msb_first, bits.unpack_msb_first),
        ):
            fields = unpack(LaneBytes.of(STRINGS)[:length], width)
            assert fields.data.tolist() == [fields_of(each, width, order) for each in strings]
            assert each_lane(pack(fields, width), 4) == [pack(row, width) for row in fields.data]


@pytest.mark.parametrize("count", [1, 14, 17, 20, 35])
def test_each_lane_accepts_its_own_first_fields(kernels, count):
    values, parsed = lane_bits.accepted(LaneBytes.of(STRINGS).data, 12, 0x7FF, 1000, count)
    for lane, string in enumerate(STRINGS):
        fields = [field & 0x7FF for field in fields_of(string, 12)]
        taken = [index for index, field in enumerate(fields) if field < 1000][:count]
        assert parsed[lane] == (taken[-1] + 1 if len(taken) == count else 0)
        assert not parsed[lane] or values[lane].tolist() == [fields[index] for index in taken]


@pytest.mark.parametrize("least", [0, -17, -18, -99])
def test_only_negative_entries_are_reduced(least):
    values = np.arange(least, 100).reshape(1, -1)
    expected = [value % 17 if value < 0 else value for value in range(least, 100)]
    assert lane_bits.entries(values, 17, 99).tolist() == [expected]
    with pytest.raises(NotInBatchError):
        lane_bits.entries(values, 17, 98)
