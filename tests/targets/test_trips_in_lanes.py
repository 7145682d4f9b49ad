"""A round trip is the same alone and in any batch."""

import numpy as np
import pytest
from helpers import ROOT, write
from toy_schemes import toy

from sapphire_sim.errors import RunError
from sapphire_sim.protocols.purity import impurity
from sapphire_sim.runner.entropy import RandomStream
from sapphire_sim.soc.host.lane_host import LaneRandom
from sapphire_sim.soc.lane_values import each_lane
from sapphire_sim.support.workers import Workers
from sapphire_sim.targets.round_trips import RoundTrips
from sapphire_sim.targets.scheme import SchemeTarget
from sapphire_sim.targets.trips_in_lanes import in_groups

MY_KEM = str(ROOT / "examples" / "my_kem.py")
# About one entry of ML-KEM's matrix in 120 needs a fourth block. One of these trips has such.
TRIPS = [3, 5, 6, 16, 17]


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


def steps_of(scheme, hosts):
    public, secret = scheme.keygen(hosts[0])
    ciphertext, sent = scheme.encaps(hosts[1], public)
    return public, secret, ciphertext, sent, scheme.decaps(hosts[2], secret, ciphertext)


def figures(host, lane=0):
    cost = host.totals().priced(host._point)
    by_name = {**vars(cost), **cost.actions}
    by_name |= {(part, "nJ"): energy for part, energy in cost.energy_breakdown_nj.items()}
    by_name |= {(part, "cycles"): cycles for part, cycles in cost.breakdown.items()}
    return {
        name: value[lane] if isinstance(value, np.ndarray) else value
        for name, value in by_name.items()
        if name != "_detail"
    }


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("ML-KEM-512", {}),
        (MY_KEM, {}),
        slow("ML-KEM-1024", {"sampling": "chip", "vdd": 0.8}),
        slow("ML-KEM-512", {"chip": {"keccak": False}}),
        slow("Kyber-v1-512", {}),
        slow("Kyber-v2-512", {}),
        slow("Kyber-v2-512", {"method": "paper"}),
        slow("LightSaber", {}),
        slow("LightSaber", {"sampling": "chip"}),
        slow("NewHope-512", {}),
        slow("NewHope-512", {"method": "paper"}),
    ],
)
def test_each_lane_has_the_bytes_and_the_costs_of_its_trip_alone(name, settings):
    target = SchemeTarget.create(name, seed=1, **settings)
    assert target.lanes
    random = LaneRandom([RandomStream(1, trip) for trip in TRIPS])
    hosts = [target.lane_host(random) for _ in range(3)]
    made = [each_lane(string, len(TRIPS)) for string in steps_of(target.scheme, hosts)]
    for lane, trip in enumerate(TRIPS):
        random = RandomStream(1, trip)
        alone = [target.scheme.power_up(target.chip, target.point, random) for _ in range(3)]
        assert tuple(strings[lane] for strings in made) == steps_of(target.scheme, alone)
        assert [figures(host, lane) for host in hosts] == [figures(host) for host in alone]


@pytest.mark.slow
@pytest.mark.parametrize("sampling", ["standard", "chip"])
def test_frodo_in_lanes(sampling):
    target = SchemeTarget.create("Frodo-640", seed=1, sampling=sampling)
    random = LaneRandom([RandomStream(1, trip) for trip in (1, 2)])
    hosts = [target.lane_host(random) for _ in range(3)]
    made = steps_of(target.scheme, hosts)
    random = RandomStream(1, 2)
    alone = [target.scheme.power_up(target.chip, target.point, random) for _ in range(3)]
    assert tuple(each_lane(string, 2)[1] for string in made) == steps_of(target.scheme, alone)
    assert [figures(host, 1) for host in hosts] == [figures(host) for host in alone]


def test_every_other_service_of_the_host_works_in_lanes():
    def work(host):
        seed = host.random_bytes(32)
        host.load("config (n = 64, q = 257)\nreg = 7\nend")
        host.write_seed("r0", bytes(range(32)))
        host.write_poly(0, [-host.unpack(seed, 4), np.arange(64)])
        host.write_poly(2, np.arange(64))
        host.launch()
        return [
            host.sha3(384, seed) + host.sha3(256, b"plain") + host.read_seed("r0"),
            host.shake128(seed, 3, customization=b"own") + host.squeeze(400),
            host.shake256(seed, 0) + host.squeeze(5) + host.squeeze(200),
            host.pack(host.read_poly(0, count=3), host.read_register("reg"), compress=True),
        ]

    target = SchemeTarget.create("ML-KEM-512")
    host = target.lane_host(LaneRandom([RandomStream(1, trip) for trip in TRIPS]))
    made = [each_lane(string, len(TRIPS)) for string in work(host)]
    for lane, trip in enumerate(TRIPS):
        alone = target.scheme.power_up(target.chip, target.point, RandomStream(1, trip))
        assert [strings[lane] for strings in made] == work(alone)
        assert figures(host, lane) == figures(alone)


def test_the_trips_above_include_one_that_squeezes_more():
    target = SchemeTarget.create("ML-KEM-512", seed=1)
    assert len({target.round_trip(i).totals["keygen"].counts["keccak_block"] for i in TRIPS}) > 1


def results(target, iterations):
    """Everything that `protocol`, `sweep` and `failures` take from a target."""
    study = RoundTrips(target)
    study.run(iterations, Workers(), lambda done: None)
    found = [study.iterations, study.mismatches]
    for step in study.steps.values():
        tallies = *step.figures.values(), *step.cycles_by_part.values()
        found += [
            np.stack(each.tally()).tolist() for each in (*tallies, *step.energy_by_part.values())
        ]
        found.append(list(step.action_totals.items()))
    for margins in {False, target.has_margins}:
        records = [task.run() for task in target.tasks(iterations, Workers(), margins=margins)]
        for name in "cycles", "ua_cycles", "mismatches", "worst_margins":
            found.append(np.concatenate([getattr(each, name) for each in records]).tolist())
    return found


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "defines"),
    [
        ("ML-KEM-512", ["du=7", "dv=3"]),
        ("LightSaber", []),
        ("NewHope-512-CPA", []),
        (MY_KEM, ["eta=20", "du=8"]),
    ],
)
def test_the_tools_get_the_same_from_batches_even_where_trips_fail(name, defines, monkeypatch):
    target = SchemeTarget.create(name, seed=2, defines=defines)
    sizes = [trip.trips for trip in target.round_trips(range(1, 16))]
    assert max(sizes) >= 4 and (len(sizes) > 1) == bool(defines)
    batched = results(target, 16)
    assert (0 < batched[1] < 16) == bool(defines)
    monkeypatch.setattr(SchemeTarget, "lanes", 0)
    assert results(target, 16) == batched


@pytest.mark.slow
@pytest.mark.parametrize("margins", [False, True])
@pytest.mark.parametrize(
    "name", ["ML-KEM-768", "Kyber-v1-512", "Saber", "NewHope-512", "NewHope-1024-CPA", "Frodo-640"]
)
def test_the_records_of_sweep_and_failures_come_from_batches(name, margins, monkeypatch):
    """A batch that fails is made again one trip at a time, so no result would show it."""
    target, alone = SchemeTarget.create(name, seed=1), []

    def watched(iterations, lanes, together, single, to_come):
        return in_groups(
            iterations, lanes, together, lambda i: alone.append(i) or single(i), to_come
        )

    monkeypatch.setattr("sapphire_sim.targets.scheme.in_groups", watched)
    assert sum(len(t.run().span) for t in target.tasks(5, Workers(), margins=margins)) == 5
    assert alone == [0]


@pytest.mark.parametrize(
    ("name", "settings"),
    [("ML-DSA-44", {}), ("ML-KEM-512", {"host": "firmware"}), ("Saber", {"chip": "saber-asic"})],
)
def test_signatures_firmware_and_rivals_run_alone(name, settings):
    assert not SchemeTarget.create(name, **settings).lanes


def trips_of(keygen, count=12, **routines):
    target = SchemeTarget.create(toy(keygen, **routines), seed=1)
    return target, target.round_trips(range(1, 1 + count))


def first_bytes(count):
    return [RandomStream(1, trip)(1)[0] for trip in range(1, 1 + count)]


def test_lanes_that_branch_apart_in_python_or_on_the_core_are_split():
    _, trips = trips_of(
        "host.load(ODD)|bits = host.unpack(host.random_bytes(1) + bytes(7), 1)"
        '|if bits[1]: host.charge("byte", 5)|host.write_poly(0, bits)|host.launch()',
        count=40,
        ODD="reg = (poly = 0)[0]|flag = compare (reg, 1)|if (flag != 0) goto done|nop|done:",
    )
    expected = np.unique([byte & 3 for byte in first_bytes(40)], return_counts=True)[1]
    assert sorted(trip.trips for trip in trips) == sorted(expected)
    assert len({sum(trip.totals["keygen"].cycles.values()) for trip in trips}) == 4


@pytest.mark.parametrize(
    "count",
    [
        "host.random_bytes(1)[0]",
        'int.from_bytes(host.random_bytes(1), "big")',
        'b"".join([host.random_bytes(1)])[0]',
        "int(host.unpack(host.random_bytes(1), 8)[0])",
        'int(f"{host.unpack(host.random_bytes(1), 8)[0]}")',
    ],
)
def test_a_step_that_needs_one_trips_value_runs_alone(count):
    target, trips = trips_of(f'host.charge("byte", {count} + 1)')
    assert target.lanes
    assert [trip.totals["keygen"].counts["byte"] - 1 for trip in trips] == first_bytes(12)


def test_values_too_large_for_many_lanes_are_made_one_trip_at_a_time():
    _, trips = trips_of("host.shake128(host.random_bytes(1), 1 << 20)", count=10)
    assert [trip.trips for trip in trips] == [1] * 10


def test_a_fault_in_one_lane_is_that_of_its_trip_alone():
    largest = max(first_bytes(12))
    with pytest.raises(RunError, match="ValueError while running keygen: too large"):
        trips_of(
            f"byte = host.unpack(host.random_bytes(1), 8)[0]|if byte == {largest}: "
            'raise ValueError("too large")'
        )


def test_a_warning_comes_once_for_each_trip_that_has_it():
    with pytest.warns(RuntimeWarning, match="not below q") as caught:
        trips_of(
            "host.load(SCALE)|values = host.unpack(host.random_bytes(1) + bytes(63), 8) << 5"
            "|host.write_poly(0, values)|host.launch()",
            count=40,
            SCALE="mult_psi (poly = 0)",
        )
    assert len(caught) == sum(byte << 5 >= 7681 for byte in first_bytes(40)) > 0


def test_what_a_step_prints_comes_once_for_each_trip(capsys):
    trips_of("print(len(host.random_bytes(3)))")
    assert capsys.readouterr().err == "3\n" * 12


SCHEME = """import functools, math, os, random
import numpy as np
from sapphire_sim.protocols import Kem

SEEN, TABLE, WRITABLE, calls = [], (1, (2, 3)), np.arange(4), 0

def pure(x, by=2):
    return [math.ceil(each / by) for each in x]

def remembers(x, seen=[]):
    seen.append(x)

def counter():
    count = 0
    def step():
        nonlocal count
        count += 1
    return step

tick = counter()

class Base(Kem):
    log = []
    sizes = dict.fromkeys(("public_key", "secret_key", "ciphertext", "shared_secret"), 1)

    def __init__(self, **changes):
        super().__init__(**changes)
        self.n = 4

    def encaps(self, host, public_key):
        return b"c", b"k"

    def decaps(self, host, secret_key, ciphertext):
        return b"k"

    def noisy(self):
        print("here")

    def save(self):
        pass

class Own(Base):
    def keygen(self, host):
        {}
        return b"p", b"s"
"""


@pytest.mark.parametrize(
    ("statement", "reason"),
    [
        ("pure(TABLE[1]), np.concatenate([np.zeros(self.n, np.int64)]), self.save()", None),
        ("self.scratch = host.random_bytes(2); host.sha3(256, self.scratch)", None),
        ("self.noisy()", "print"),
        ("super().noisy()", "print"),
        ("[open(each) for each in 'ab']", "open"),
        ("SEEN.append(1)", "SEEN"),
        ("self.log.append(1)", "log"),
        ("WRITABLE[0] += 1", "WRITABLE"),
        ("global calls; calls = 1", "global"),
        ("tick()", "nonlocal"),
        ("remembers(1)", "a default of remembers"),
        ("pure.calls = 1", "calls"),
        ("Own.n = 1", "Own"),
        ("self.__class__.log = 1", "log"),
        ("os.urandom(1)", "os.urandom"),
        ("random.random()", "random.random"),
        ("np.save('a', 1)", "numpy.save"),
        ("alias = np", "numpy.alias"),
        ("np.zeros(1).tofile('a')", "tofile"),
        ("import time", "import"),
        ("isinstance(host.random_bytes(1), bytes)", "isinstance"),
        ("host.ledger", "ledger"),
        ("try: host.random_bytes(1)[0]\n        except ValueError: pass", "try or with"),
    ],
)
def test_only_a_scheme_that_can_leave_no_mark_is_batched(statement, reason):
    target = SchemeTarget.create(write("own.py", SCHEME.format(statement)) + ":Own")
    assert getattr(impurity(target.definition.cls), "name", None) == reason
    assert bool(target.lanes) == (reason is None)


def test_a_long_study_in_this_process_fills_its_batches():
    target = SchemeTarget.create("ML-KEM-512")
    spans = [span for span, _ in target.spans(1024, Workers())]
    assert list(map(len, spans)) == [256] * 4
