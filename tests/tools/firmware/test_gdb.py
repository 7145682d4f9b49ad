"""The GDB stub, over a plain socket and under a real gdb-multiarch.

Packets and signal numbers are those of the appendix on the remote protocol in GDB's manual.
"""

import concurrent.futures
import contextlib
import json
import queue
import re
import shutil
import signal
import socket
import subprocess
import sys
import threading
from xml.etree import ElementTree

import pytest
from firmware_builds import transfer
from helpers import source, write
from riscv_programs import (
    A0,
    A1,
    A2,
    A7,
    CODE,
    DATA,
    ECALL,
    EXIT,
    compute,
    constant,
    elf,
    jal,
    load,
    packed,
    store,
)
from toolchains import GCC, require_compiler

import sapphire_sim
from sapphire_sim.targets.firmware import FirmwareTarget
from sapphire_sim.tools.firmware.gdb.server import serve

PATIENCE = 60
BUS, PROGRAM, R1, START, KECCAK_STATE, PERMUTE = 0x2000_0000, 0x8000, 0x8520, 0x8600, 0x8800, 0x8900
WFI, PC = 0x10500073, 32
LEAVE = [*constant(A7, EXIT), ECALL]
# It adds 5 to the first word of data, and exits with the sum. It loads at 8, and stores at 16.
ADD = [
    *constant(8, DATA),
    load("lw", A0, 8, 0),
    compute("addi", A0, A0, 5),
    store("sw", A0, 8, 0),
    *LEAVE,
]
FOR_EVER = [jal(0, 0)]


@pytest.fixture(autouse=True)
def quick_turns():
    """A running stub gives up the GIL briefly at each poll, and mostly takes it straight back.

    That restarts a waiting thread's timer, so with the usual interval the client could starve.
    """
    usual = sys.getswitchinterval()
    sys.setswitchinterval(5e-5)
    yield
    sys.setswitchinterval(usual)


def machine_of(file, **options):
    target = FirmwareTarget.create(file, seed=1, **options)
    return target.machine(lambda count: b"", print, print)


def word(value):
    return value.to_bytes(4, "little").hex()


def framed(data):
    return b"$%b#%02x" % (data, sum(data) % 256)


class Client:
    """GDB's end of a connection to a stub that runs in a thread."""

    def __init__(self, machine):
        said, self.machine, self.printed = queue.Queue(), machine, ""
        self._outcome = concurrent.futures.Future()
        threading.Thread(target=self._serve, args=(said.put,), daemon=True).start()
        self.announced = said.get(timeout=PATIENCE)
        self.port = int(self.announced.rpartition(":")[2])
        self.socket = socket.create_connection(("127.0.0.1", self.port), PATIENCE)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.acknowledges = True

    def _serve(self, announce):
        try:
            self._outcome.set_result(serve(self.machine, 0, announce))
        except Exception as error:
            self._outcome.set_exception(error)

    def outcome(self):
        return self._outcome.result(PATIENCE)

    def byte(self):
        data = self.socket.recv(1)
        assert data, "the stub has hung up"
        return data

    def send(self, data):
        self.socket.sendall(framed(data.encode("latin-1")))
        assert not self.acknowledges or self.byte() == b"+"

    def reply(self):
        packet = b""
        while packet[-3:-2] != b"#":
            packet += self.byte()
        assert packet == framed(packet[1:-3])
        if self.acknowledges:
            self.socket.sendall(b"+")
        text = packet[1:-3].decode()
        if text.startswith("O") and text != "OK":
            self.printed += bytes.fromhex(text[1:]).decode()
            return self.reply()
        return text

    def __call__(self, data):
        self.send(data)
        return self.reply()

    def register(self, number):
        return int.from_bytes(bytes.fromhex(self(f"p{number:x}")), "little")

    def monitor(self, line):
        self.printed = ""
        assert self(f"qRcmd,{line.encode().hex()}") == "OK"
        return self.printed


@pytest.fixture
def connect():
    with contextlib.ExitStack() as stack:

        def client(words=ADD, **options):
            made = Client(machine_of(write("a.elf", elf(words, packed([37, 0]))), **options))
            stack.enter_context(made.socket)
            return made

        yield client


def bus_store(offset, value):
    return [*constant(5, BUS + offset), *constant(6, value), store("sw", 6, 5, 0)]


def launch(body):
    """Loads and starts a program of the core. The last instruction is the store to `start`."""
    words = sapphire_sim.assemble(source(body)).words
    stores = [*((PROGRAM + 4 * i, each) for i, each in enumerate(words)), (START, len(words))]
    return [each for offset, value in stores for each in bus_store(offset, value)]


def test_it_says_where_it_listens_and_takes_one_connection(connect):
    gdb = connect()
    assert gdb.announced.endswith(f"target remote 127.0.0.1:{gdb.port}")
    assert gdb("?") == "S05"
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", gdb.port), PATIENCE)


def test_it_binds_the_loopback_address_alone(connect, monkeypatch):
    bound, bind = [], socket.socket.bind
    monkeypatch.setattr(socket.socket, "bind", lambda it, to: (bound.append(to), bind(it, to)))
    connect()
    assert bound == [("127.0.0.1", 0)]


def test_a_port_that_cannot_be_used():
    machine = machine_of(write("a.elf", elf(ADD, bytes(4))))
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(sapphire_sim.InputError, match=f"{port}: .*in use"):
            serve(machine, port, print)
    with pytest.raises(sapphire_sim.InputError, match="0 to 65,535"):
        serve(machine, 65536, print)


def test_damaged_packets_are_asked_for_again_and_replies_are_repeated(connect):
    gdb = connect()
    for damaged in b"$g#00", b"$g#zz", framed(b"m" * 100_000):
        gdb.socket.sendall(damaged)
        assert gdb.byte() == b"-"
    gdb.socket.sendall(b"noise\x03$cut off")
    for byte in framed(b"p20"):
        gdb.socket.sendall(bytes([byte]))
    assert (gdb.byte(), gdb.reply()) == (b"+", word(CODE))
    gdb.socket.sendall(b"-")
    assert gdb.reply() == word(CODE)
    assert gdb("QStartNoAckMode") == "OK"
    gdb.acknowledges = False
    gdb.socket.sendall(framed(b"p20") + framed(b"?"))
    assert (gdb.reply(), gdb.reply()) == (word(CODE), "S05")


def test_malformed_and_unknown_packets_change_nothing(connect):
    gdb = connect()
    before = gdb("g"), gdb(f"m{DATA:x},8")
    for packet in (
        *("m", "m10000000", "m-1,4", "m1_0,4", "mzz,4", "m" + "f" * 99 + ",4", "m0,4", "m\xff,4"),
        *("M10000000,4:00", "M10000000,1:0", "X10000000,1:", "M0,1:00", "M1000ffff,2:0000"),
        *("p", "p999", "P999=00000000", "P5=00", "P5", "G00", "g1", "Z0", "Z0,10000", "cx", "C"),
        *("c100000000", "qRcmd,6", "qXfer:features:read:other.xml:0,99", "qXfer:features:read"),
    ):
        assert re.fullmatch("E[0-9a-f]{2}", gdb(packet)), packet
    file = b"a.elf".hex()
    for packet in "", "\xff", "vMustReplyEmpty", f"vFile:open:{file},0,0", f"vRun;{file}", "Z9,0,4":
        assert gdb(packet) == ""
    assert (gdb("g"), gdb(f"m{DATA:x},8")) == before


def test_the_description_comes_in_parts_and_fits_the_registers(connect):
    gdb, text = connect(), ""
    while (part := gdb(f"qXfer:features:read:target.xml:{len(text):x},100"))[0] == "m":
        text += part[1:]
    registers = ElementTree.fromstring(text + part[1:]).findall("feature/reg")
    assert [each.get("name") for each in registers[31:35]] == ["x31", "pc", "r0", "r1"]
    for number, register in enumerate(registers):
        assert 4 * len(gdb(f"p{number:x}")) == int(register.get("bitsize"))
    assert gdb(f"P23={word(1)}").startswith("E")


def test_registers_are_read_and_written(connect):
    gdb = connect()
    assert gdb("g") == word(0) * 2 + word(0x1001_0000) + word(0) * 29 + word(CODE)
    values = [0xFFFFFF00 + i for i in range(32)]
    values[2] = 0x1000_8000
    assert gdb("G" + "".join(map(word, [*values, CODE + 12]))) == "OK"
    assert gdb("g") == "".join(map(word, [0, *values[1:], CODE + 12]))
    assert (gdb(f"Pa={word(0xFFFFFFFE)}"), gdb("s"), gdb.register(A0)) == ("OK", "T05", 3)
    assert (gdb(f"s{CODE + 12:x}"), gdb.register(A0)) == ("T05", 8)


def test_memory_is_read_and_written(connect):
    gdb = connect()
    assert gdb(f"m{DATA:x},4") == word(37)
    assert gdb(f"X{DATA:x},0:") == gdb(f"X{DATA + 1:x},7:}}\x03}}\x04}}]}}\n\x03-\n") == "OK"
    assert gdb(f"m{DATA + 1:x},7") == b"#$}*\x03-\n".hex()
    assert gdb(f"m{DATA:x},ffffffff").startswith("25")


def test_a_patch_to_code_that_has_run_takes_effect(connect):
    gdb = connect()
    assert (gdb(f"Z0,{CODE + 20:x},4"), gdb("c"), gdb.register(A0)) == ("OK", "T05", 42)
    assert gdb(f"M{CODE + 12:x},4:{word(compute('addi', A0, A0, 100))}") == "OK"
    assert (gdb(f"c{CODE:x}"), gdb.register(A0)) == ("T05", 142)


@pytest.mark.parametrize(("kind", "reason"), [(0, "swbreak"), (1, "hwbreak")])
def test_a_breakpoint_holds_until_it_is_removed(connect, kind, reason):
    gdb = connect()
    assert f"{reason}+" in gdb("qSupported:swbreak+;hwbreak+")
    assert gdb(f"Z{kind},{CODE + 12:x},4") == gdb(f"Z{kind},{CODE + 12:x},4") == "OK"
    assert gdb(f"m{CODE + 12:x},4") == word(ADD[3])
    for _ in range(2):
        assert gdb("c") == gdb("?") == f"T05{reason}:;"
        assert (gdb.register(PC), gdb.register(A0)) == (CODE + 12, 37)
    assert (gdb(f"z{kind},{CODE + 12:x},4"), gdb("c"), gdb.outcome()) == ("OK", "W2a", True)


@pytest.mark.parametrize(
    ("kind", "reason", "offset"), [(2, "watch", 16), (3, "rwatch", 8), (4, "awatch", 8)]
)
def test_a_watchpoint_stops_before_the_access(connect, kind, reason, offset):
    gdb = connect()
    assert gdb(f"Z{kind},{DATA + 3:x},2") == "OK"
    assert gdb("c") == gdb("s") == f"T05{reason}:{DATA + 3:x};"
    assert (gdb.register(PC), gdb(f"m{DATA:x},4")) == (CODE + offset, word(37))
    assert gdb(f"z{kind},{DATA + 3:x},2") == gdb(f"Z{kind},{DATA + 4:x},4") == "OK"
    assert (gdb(f"Z{kind},{DATA - 4:x},4"), gdb("c")) == ("OK", "W2a")


@pytest.mark.parametrize(("call", "kind", "reason"), [(63, 2, "watch"), (64, 3, "rwatch")])
def test_a_watchpoint_sees_a_system_calls_buffer(connect, call, kind, reason):
    arguments = {A0: call - 63, A1: DATA, A2: 8, A7: call}
    gdb = connect([*(w for pair in arguments.items() for w in constant(*pair)), ECALL, *LEAVE])
    assert gdb(f"Z{5 - kind},{DATA:x},4") == gdb(f"Z{kind},{DATA + 4:x},4") == "OK"
    assert (gdb("c"), gdb.register(PC)) == (f"T05{reason}:{DATA + 4:x};", CODE + 32)


def test_a_watchpoint_sees_a_permutation(connect):
    gdb, lane = connect([*bus_store(PERMUTE, 0), *LEAVE]), BUS + KECCAK_STATE
    assert (gdb(f"Z2,{lane:x},8"), gdb("c")) == ("OK", f"T05watch:{lane:x};")
    assert (gdb(f"z2,{lane:x},8"), gdb("s")) == ("OK", "T05")
    # This is the first lane of Keccak-f[1600] of the zero state, from its authors' examples.
    assert bytes.fromhex(gdb(f"m{lane:x},8"))[::-1].hex() == "f1258f7940e1dde7"


@pytest.mark.parametrize(
    ("kind", "reason", "at"), [(2, "watch", DATA + 68), (3, "rwatch", DATA + 4)]
)
def test_a_watchpoint_sees_dma(connect, kind, reason, at):
    gdb = connect([*transfer(DATA, DATA + 64, 2), *LEAVE], chip="dma=true")
    assert gdb(f"Z{kind},{at + 4:x},4") == gdb(f"Z{kind},{at:x},4") == "OK"
    assert (gdb("c"), gdb.register(PC)) == (f"T05{reason}:{at:x};", CODE + 4 * 14)


@pytest.mark.parametrize("watched", [False, True])
def test_an_interrupt_stops_a_run(connect, watched):
    gdb = connect(FOR_EVER)
    assert not watched or gdb(f"Z2,{DATA:x},4") == "OK"
    gdb.send("c")
    gdb.socket.sendall(b"\x03")
    assert (gdb.reply(), gdb.register(PC)) == ("S02", CODE)
    assert gdb("S02") == "T05"


@pytest.mark.parametrize(
    ("words", "number", "offset"),
    [
        ([*constant(8, DATA), 0xFFFFFFFF], 4, 8),
        ([*constant(8, DATA), load("lw", A0, 8, 2)], 10, 8),
        ([*constant(8, CODE), store("sw", 0, 8, 0)], 11, 8),
        ([*constant(8, 0x10000), compute("sub", 2, 2, 8)], 11, 8),
        (bus_store(START, 200), 6, 16),
        (FOR_EVER, 24, 0),
    ],
    ids=["instruction", "alignment", "access", "stack", "core", "limit"],
)
def test_a_fault_is_a_signal_and_passing_it_ends_the_run(connect, words, number, offset):
    gdb = connect([*words, *LEAVE], max_instructions=1000)
    assert (gdb("c"), gdb.register(PC)) == (f"S{number:02x}", CODE + offset)
    message = gdb.printed
    assert gdb("c") == f"S{number:02x}"
    assert gdb(f"C{number:02x}") == f"X{number:02x}"
    with pytest.raises(sapphire_sim.RunError) as caught:
        gdb.outcome()
    assert message == f"{caught.value}\n"


def test_a_fault_can_be_mended(connect):
    gdb = connect(ADD[2:])
    assert (gdb("c"), gdb(f"P8={word(DATA)}"), gdb("c")) == ("S0b", "OK", "W2a")
    assert gdb.outcome() is True


def test_detaching_from_a_fault_raises_it(connect):
    gdb = connect(ADD[2:])
    assert (gdb("c"), gdb("D")) == ("S0b", "OK")
    with pytest.raises(sapphire_sim.RunError):
        gdb.outcome()


def test_the_ways_to_leave(connect):
    detached, killed, lost, lost_in_a_run = (connect(FOR_EVER) for _ in range(4))
    assert detached("D") == "OK"
    killed.send("k")
    lost_in_a_run.send("c")
    lost.socket.close()
    lost_in_a_run.socket.close()
    outcomes = [each.outcome() for each in (detached, killed, lost, lost_in_a_run)]
    assert outcomes == [True, False, False, False]


def test_monitor_shows_the_core(connect):
    setup = [*bus_store(4 * 64, 7680), *bus_store(4 * 65, 13), *bus_store(R1, 0xA1B2C3D4)]
    setup += launch(
        "reg = sum_elems (poly = 1)\nflag = compare (reg, 99)\n"
        "transform (mode = DIF_NTT, poly_dst = 64, poly_src = 2)"
    )
    gdb = connect([*setup, WFI, *LEAVE])
    assert "no `config`" in gdb.monitor("slot 1")
    assert (gdb(f"Z0,{CODE + 4 * len(setup):x},4"), gdb("c")) == ("OK", "T05")
    assert "busy" in gdb.monitor("slot 1") and "busy" in gdb.monitor("registers")
    assert gdb("s") == "T05"
    rows = dict(line.split(maxsplit=1) for line in gdb.monitor("registers").splitlines())
    assert rows["r1"] == "0xa1b2c3d4" + "0" * 56
    assert (rows["reg"], rows["flag"], rows["config"]) == ("12", "-1", "n = 64, q = 7681")
    assert gdb.monitor("slot 1[0:3]").split() == ["[0]", "7680", "13", "0"]
    assert gdb.monitor("centred 1[:2]").split() == ["[0]", "-1", "13"]
    assert gdb.monitor("slot 1[1]").split() == ["[1]", "13"]
    assert len(gdb.monitor("slot 1").split()) == 64 + 8
    assert "junk" in gdb.monitor("slot 2")
    for line, answer in {
        "slot 128": "0 to 127",
        "slot 1[64]": "0 to 63",
        "slot": "expected a slot",
        "slot -1": "expected a slot",
        "centered 1": "did you mean 'centred'",
        "cycles 3": "does not take",
        "\x1b[2J": "no monitor command",
        "": "monitor slot N",
    }.items():
        assert answer in gdb.monitor(line) and "\x1b" not in gdb.printed


def test_monitor_counts_cycles(connect):
    gdb = connect()
    assert [gdb("s") for _ in range(5)] == ["T05"] * 5
    assert gdb.monitor("cycles") == "6 cycles, 5 host instructions\n"


FIRMWARE = """\
#define BUS ((volatile unsigned *) 0x20000000)
static const unsigned program[] = {WORDS};
volatile int total, limit = 4, spin, *pointer = &total;

int square(int x) {
    return x * x;
}

int sum_of_squares(void) {
    for (int i = 1; i <= limit; i++)
        total += square(i);
    return total;
}

void on_the_core(int value) {
    unsigned length = sizeof program / 4;
    BUS[64] = value;
    BUS[65] = 7680;
    BUS[0x8520 / 4] = 0xa1b2c3d4;
    for (unsigned i = 0; i < length; i++)
        BUS[0x8000 / 4 + i] = program[i];
    BUS[0x8600 / 4] = length;
    __asm__ volatile ("wfi");
}

int main(void) {
    on_the_core(sum_of_squares());
    while (spin) {}
    return *pointer + BUS[0x8540 / 4];
}
"""
OPTIONS = "--cc", GCC, "--cflags", "-O0", "--seed", "1", "--json"
SIMULATOR = sys.executable, "-m", "sapphire_sim", "firmware"


@contextlib.contextmanager
def started(*command, **streams):
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, text=True, **streams) as process:
        watchdog = threading.Timer(PATIENCE, process.kill)
        watchdog.start()
        try:
            yield process
        finally:
            watchdog.cancel()
            process.kill()


@contextlib.contextmanager
def session(*commands):
    """Starts the command line on FIRMWARE, and a GDB that gives it these commands."""
    require_compiler(GCC)
    if not shutil.which("gdb-multiarch"):
        pytest.skip("needs gdb-multiarch")
    body = "reg = sum_elems (poly = 1)\npoly_copy (poly_dst = 64, poly_src = 1)"
    words = sapphire_sim.assemble(source(body)).words
    write("main.c", FIRMWARE.replace("WORDS", ", ".join(map(hex, words))))
    options = *OPTIONS, "-o", "main.elf", "--gdb", "0"
    pipe = subprocess.PIPE
    with started(*SIMULATOR, "main.c", *options, stdout=pipe, stderr=pipe) as simulator:
        said = simulator.stderr.readline()
        assert "target remote" in said, said
        commands = said[said.index("target remote") :].strip(), *commands
        arguments = [part for command in commands for part in ("-ex", command)]
        gdb = "gdb-multiarch", "-batch", "-nx", "-iex", "set debuginfod enabled off", "main.elf"
        with started(*gdb, *arguments, stdout=pipe, stderr=subprocess.STDOUT) as debugger:
            yield simulator, debugger


def debugged(*script):
    """Runs pairs of a command and what it must print. Gives the simulator's status and streams."""
    commands = [part for command, _ in script for part in (command, "echo @@@")]
    with session(*commands) as (simulator, debugger):
        transcript = debugger.stdout.read()
        for (command, expected), shown in zip(script, transcript.split("@@@"), strict=False):
            assert re.search(expected, shown, re.S), f"{command} in:\n{transcript}"
        assert transcript.count("@@@") == len(script) and "warning" not in transcript, transcript
        out, err = simulator.stdout.read(), simulator.stderr.read()
        return simulator.wait(), out, err


@pytest.mark.slow
def test_gdb_breaks_steps_and_watches_without_changing_the_report(cli):
    status, out, _ = debugged(
        ("break square if x == 2", "Breakpoint 1"),
        ("continue", r"Breakpoint 1, square \(x=2\)"),
        ("backtrace", r"#0  square.*#1 .* sum_of_squares.*main.c:11.*#2 .* main "),
        ("finish", r"Value returned is \$1 = 4\n"),
        ("watch total", "Hardware watchpoint 2"),
        ("continue", "Old value = 1\nNew value = 5\n"),
        ("continue", "Old value = 5\nNew value = 14\n"),
        ("delete", ""),
        ("rwatch limit", "read watchpoint"),
        ("continue", "Value = 4\n"),
        ("delete", ""),
        ("awatch total", "access"),
        ("continue", "Value = 14\n"),
        ("continue", "Old value = 14\nNew value = 30\n"),
        ("delete", ""),
        ("hbreak on_the_core", "Hardware assisted"),
        ("continue", r"on_the_core \(value=30\)"),
        ("next", r"17\s+BUS\[64\]"),
        ("step", r"18\s+BUS\[65\]"),
        ("x/1uw 0x20000100", r"\s30\n"),
        ("watch *(unsigned *) 0x20004000", "Hardware watchpoint"),
        ("continue", r"Old value = 0\nNew value = 30\n.*wfi"),
        ("print $busy", "= 1\n"),
        ("stepi", ""),
        ("info registers core", r"reg +0x1d\s+29\n.*busy +0x0"),
        ("print/x $r1", r"\{0xa1, 0xb2, 0xc3, 0xd4, 0x0"),
        ("info registers counters", "cycles .*instructions "),
        ("monitor centred 64[0:3]", r"\[0\] +30 +-1 +0\n"),
        ("continue", "exited with code 073"),  # GDB gives 30 + 29 in octal.
    )
    assert status == 1
    assert json.loads(out) == cli("firmware", "main.c", *OPTIONS).json


@pytest.mark.slow
def test_gdb_calls_writes_loads_and_detaches():
    status, out, _ = debugged(
        ("break main", ""),
        ("continue", "Breakpoint 1, main"),
        ("print square(-12)", "= 144\n"),
        ("print sum_of_squares()", "= 30\n"),
        ("call on_the_core(8)", r"\A\Z"),
        ("print $reg", "= 7\n"),
        ("set var $reg = 1", "Could not write register"),
        ("print *(int *) 0", "Cannot access memory"),
        ("load", "Transfer rate"),
        ("continue", "Breakpoint 1, main"),
        ("set var limit = 2", r"\A\Z"),
        ("detach", "detached"),
    )
    assert (status, json.loads(out)["exit_code"]) == (1, 5 + 4)


@pytest.mark.slow
def test_gdb_shows_a_fault_and_its_end():
    status, _, err = debugged(
        ("break main", ""),
        ("continue", ""),
        ("set var pointer = (int *) 0x30000000", ""),
        ("continue", r"0x30000000.*SIGSEGV.*main.c:29"),
        ("print square(3)", "= 9\n"),
        ("signal 0", "SIGSEGV"),
        ("continue", "terminated with signal SIGSEGV"),
    )
    assert status == 2 and "0x30000000" in err and "Traceback" not in err


@pytest.mark.slow
def test_ctrl_c_in_gdb_and_then_quit():
    commands = "tbreak main", "continue", "set var spin = 1", "set debug remote 1", "continue"
    with session(*commands, "set debug remote 0", "print spin") as (simulator, debugger):
        # GDB passes Ctrl-C on only once it has set the firmware running.
        assert any("Sending packet: $c#" in line for line in debugger.stdout)
        debugger.send_signal(signal.SIGINT)
        assert re.search(r"received signal SIGINT.*= 1\n", debugger.stdout.read(), re.S)
        assert (simulator.stdout.read(), simulator.wait()) == ("", 1)
        assert "GDB has ended the run" in simulator.stderr.read()
