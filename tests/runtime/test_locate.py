"""`dlcov locate`, on real crashes and profiles, and beside llvm-symbolizer."""

import json
import os
import re
import subprocess
import sys

import pytest

import dlcov
from dlcov.errors import MeasureError, UsageError
from dlcov.model.located import AddressStatus
from dlcov.settings import Settings
from tests.binary.cross import TOOLCHAINS, make_dsym
from tests.measure.support import run
from tests.runtime.symbolizers import differences_from_llvm
from tests.tools import need

CRASH = """\
#include <execinfo.h>
#include <signal.h>
#include <unistd.h>
#define KEEP __attribute__((noinline))
int *volatile nowhere;
volatile int seen;
KEEP int *find(void) { return nowhere; }
static inline int peek(volatile int *p) {
  return *p;                               /* the fault */
}
KEEP int inner(int n) {
  int v = peek(find());                    /* peek's call */
  return seen = v + n;
}
static inline void wrapped(int n) {
  inner(n);                                /* inner's call */
  nowhere = 0;
}
KEEP void outer(int n) {
  wrapped(n);                              /* wrapped's call */
}
static void report(int number) {
  void *frames[16];
  backtrace_symbols_fd(frames, backtrace(frames, 16), 1);
  _exit(number);
}
int main(int argc, char **argv) {
  if (argc > 1) signal(SIGSEGV, report);
  outer(argc);                             /* outer's call */
  return 0;
}
"""
STACK = [
    [("peek", "the fault"), ("inner", "peek's call")],
    [("wrapped", "inner's call"), ("outer", "wrapped's call")],
    [("main", "outer's call")],
]
SHARED_TAIL = """\
void out(int);
void pick(int n, int a, int b) {
  if (n > 3) {
    out(a);
    out(7);
  } else {
    out(b);
    out(a);
    out(7);
  }
  out(n);
}
int crowded(int *v, int n) {
  int a = v[0], b = v[1], c = v[2], d = v[3], e = v[4], f = v[5], g = v[6], h = v[7];
  for (int i = 0; i < n; i++) {
    if (v[i] & 1) { out(a ^ b); a += c * d; e ^= f; }
    else { out(g); h -= e; c += b; g *= h; }
  }
  return a * b + c * d + e * f + g * h;
}
"""
MAIN = """\
void pick(int, int, int);
volatile int seen;
static __attribute__((noinline)) void helper(int n) { seen += n; }
void out(int n) { helper(n); }
int main(int argc, char **argv) {
  for (int i = 0; i < 4000000 * (argc - 1); i++) pick(i & 7, i, argc);
  return 0;
}
"""


def line_of(comment):
    return next(n for n, text in enumerate(CRASH.splitlines(), 1) if f"/* {comment} */" in text)


def locate(program, *addresses, **keywords):
    settings = Settings(source_root=str(program.parent), jobs=1)
    return dlcov.locate(program, addresses, settings=settings, **keywords)


def cli(directory, *arguments, text=""):
    command = [sys.executable, "-m", "dlcov", "locate", *map(str, arguments)]
    return subprocess.run(command, cwd=directory, input=text, capture_output=True, text=True)


def output_of(*command, **keywords):
    done = subprocess.run(command, capture_output=True, text=True, **keywords)
    return done.stdout + done.stderr


def instructions(program):
    listing = subprocess.check_output([need("llvm-objdump-22"), "-d", program], text=True)
    return [int(found, 16) for found in re.findall(r"^ *([0-9a-f]+): ", listing, re.MULTILINE)]


def instructions_after_calls(program, function):
    listing = subprocess.check_output([need("llvm-objdump-22"), "-d", program], text=True)
    body = re.search(rf"{function}\w*>:\n(.+\n)+", listing)[0]
    return [int(found, 16) for found in re.findall(r"call.*\n *([0-9a-f]+): ", body)]


def crashing(directory, compiler, *flags, source=CRASH):
    (directory / "crash.c").write_text(source)
    run(directory, compiler, "-O2", "-g", *flags, "crash.c", "-o", "crash")
    return directory / "crash"


def assert_is_the_stack(answer):
    stack = [[(f.function, f.line) for f in found.frames] for found in answer.addresses]
    expected = [[(name, line_of(comment)) for name, comment in frames] for frames in STACK]
    first = stack.index(expected[0])
    assert stack[first : first + 3] == expected
    assert answer.notes == []


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    """A program whose tail.c has code at line 0, and whose main.c was built without -g."""
    directory = tmp_path_factory.mktemp("locate")
    (directory / "tail.c").write_text(SHARED_TAIL)
    (directory / "main.c").write_text(MAIN)
    entries = []
    for source, flags in (("tail.c", ["-g"]), ("main.c", [])):
        arguments = [need("clang-22"), "-O2", *flags, "-c", source]
        subprocess.run(arguments, cwd=directory, check=True)
        entries.append({"directory": str(directory), "file": source, "arguments": arguments})
    (directory / "compile_commands.json").write_text(json.dumps(entries))
    run(directory, "clang-22", "tail.o", "main.o", "-Wl,--build-id", "-o", "prog")
    return directory


@pytest.mark.parametrize(
    "command",
    [["gcc"], ["clang-22"], ["clang-22", "-gsplit-dwarf"], ["gcc", "-flto"], ["gcc", "-gdwarf-4"]],
    ids=" ".join,
)
def test_every_instruction_has_the_frames_of_llvm_symbolizer(tmp_path, command):
    program = crashing(tmp_path, *command)
    described = [
        found.address
        for found in locate(program, *instructions(program)).addresses
        if found.symbol and found.status is not AddressStatus.UNMAPPED
    ]
    assert len(described) > 20
    assert differences_from_llvm(program, described, Settings(source_root=str(tmp_path))) == []


@pytest.mark.parametrize("name", ["macos-arm64", "windows-x86_64", "wasm"])
def test_other_containers_give_the_inlined_calls(tmp_path, name):
    (tmp_path / "a.c").write_text(
        "volatile int seen;\nstatic inline void poke(int n) {\n  seen = n;\n}\n"
        "int main(int n, char **v) {\n  poke(n);\n  return seen;\n}\n"
    )
    (tmp_path / "start.c").write_text("void __main(void) {}\n")
    TOOLCHAINS[name].compile(tmp_path, "-O2", "-g", "a.c", "start.c")
    program = TOOLCHAINS[name].link(tmp_path, "a.o", "start.o")
    for _ in range(2):
        answer = locate(program, *(f"main+{offset}" for offset in range(32)))
        chains = {tuple(frame.line for frame in found.frames) for found in answer.addresses}
        assert {(3, 6), (7,)} <= chains
        if name.startswith("macos"):
            make_dsym(program)
    if name == "wasm":
        listing = subprocess.check_output([need("llvm-objdump-22"), "-d", program], text=True)
        (store,) = re.findall(r"^ *([0-9a-f]+): .*i32.store", listing, re.MULTILINE)
        for word in (f"at f (wasm://wasm/1a:wasm-function[1]:0x{store})", f"{program}+0x{store}"):
            assert [frame.line for frame in locate(program, word).addresses[0].frames] == [3, 6]


@pytest.mark.parametrize("flags", [[], ["-no-pie"], ["-rdynamic"], ["-static"]], ids=str)
def test_a_backtrace_from_glibc_in_a_signal_handler(tmp_path, flags):
    program = crashing(tmp_path, "gcc", *flags)
    answer = locate(program, backtrace=output_of(program, "report"))
    assert_is_the_stack(answer)
    assert "-static" in flags or answer.addresses[1].module.endswith("libc.so.6")


def test_a_backtrace_from_glibc_that_starts_at_the_fault_or_is_of_another_build(tmp_path):
    program = crashing(tmp_path, "gcc", source=CRASH.replace("peek(find())", "peek(nowhere)"))
    frames = output_of(program, "report").splitlines()
    assert_is_the_stack(locate(program, *frames[2:]))
    crashing(tmp_path, "gcc", "-O0")
    assert "another build" in locate(program, backtrace="\n".join(frames)).notes[0]


@pytest.mark.parametrize("moved_by", [0, 0x12345000])
def test_a_backtrace_from_gdb_wherever_the_program_was_loaded(tmp_path, moved_by):
    program = crashing(tmp_path, "gcc")
    steps = ("set print frame-info location-and-address", "run", "bt")
    text = output_of(need("gdb"), "-nx", "-batch", *(f"--ex={step}" for step in steps), program)
    text = re.sub(r"0x(\w{16})", lambda found: f"0x{int(found[1], 16) + moved_by:016x}", text)
    assert_is_the_stack(locate(program, backtrace=text))


@pytest.mark.parametrize("symbolize", [0, 1])
def test_a_report_from_address_sanitizer(tmp_path, symbolize):
    program = crashing(tmp_path, "gcc", "-fsanitize=address")
    text = output_of(program, env={**os.environ, "ASAN_OPTIONS": f"symbolize={symbolize}"})
    assert_is_the_stack(locate(program, backtrace=text))
    assert_is_the_stack(locate(program, backtrace=text.replace(str(tmp_path), "/my sources")))
    if symbolize:
        crashing(tmp_path, "gcc", "-O0", "-fsanitize=address")
        assert "another build" in locate(program, backtrace=text).notes[0]


def test_a_sanitizers_name_for_its_interceptor_is_no_sign_of_another_build(tmp_path):
    source = "void grab(void) {}\nvoid ___interceptor_grab(void) {}\nint main(void) {}\n"
    program = crashing(tmp_path, "gcc", "-O0", source=source)

    def notes_for_a_frame_in(symbol):
        offset = locate(program, f"{symbol}+2").addresses[0].address
        frame = f"#0 {0x55D0C0DE0000 + offset:#x} in grab ({program}+{offset:#x})"
        return locate(program, backtrace=frame).notes

    assert notes_for_a_frame_in("___interceptor_grab") == []
    assert "another build" in notes_for_a_frame_in("main")[0]


GRID = """\
namespace geo {
struct Grid { int at(int); int at(int) const; int at(const Grid &); int operator()(int) const; };
int Grid::at(int i) { return i; }
int Grid::at(int i) const { return i; }
int Grid::at(const Grid &) { return 0; }
int Grid::operator()(int i) const { return i; }
template <class T> T sum(T n) { return n; }
namespace { int hidden(int __n) { return sum(__n); } }
int run() { return hidden(1); }
}
"""


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    directory = tmp_path_factory.mktemp("library")
    (directory / "grid.cc").write_text(GRID)
    run(directory, "g++", "-g", "-shared", "-fPIC", "grid.cc", "-o", "libgrid.so.1")
    return directory / "libgrid.so.1"


def test_cpp_names_as_each_tool_spells_them(library):
    lines = {
        "geo::Grid::at(int)+4": 3,
        "Grid::at(int) const + 4 in section .text": 4,
        "0x00007ffff7fbc176 <geo::Grid::at(const geo::Grid &)+4>": 5,
        "geo::Grid::operator()+0x4": 6,
        "libgrid.so(_ZNK3geo4GridclEi+0x4)": 6,
        "int geo::sum<int>(int)+4": 7,
        "geo::sum+4": 7,
        "geo::(anonymous namespace)::hidden+4": 8,
        "geo::hidden(int)": 8,
    }
    for answer in (locate(library, *lines), locate(library, backtrace="\n".join(lines))):
        assert [found.frames[0].line for found in answer.addresses] == list(lines.values())
    with pytest.raises(UsageError, match="names several functions"):
        locate(library, "Grid::at+4")
    for wrong in ("geo::run(int)", "other::geo::run", "eo::run"):
        with pytest.raises(UsageError, match=r"it has geo::run\(\)"):
            locate(library, wrong)
    assert "past the end" in locate(library, "geo::run+0x40").notes[0]


def test_gdbs_frames_in_a_library_in_color_and_without_an_address(library):
    call = max(instructions_after_calls(library, "hidden")) + 0x7F1234500000
    answer = locate(
        library,
        backtrace="#0  geo::sum<int> (n=1) at grid.cc:7\r\n"
        f"#1  \x1b[34m{call:#018x}\x1b[m in geo::(anonymous namespace)::hidden (__args#0=1)\r\n"
        "#2  0x0000555555555149 in main () at main.cc:1\r\n",
    )
    own, other = answer.addresses
    assert (own.frames[0].line, own.is_return_address) == (8, True)
    assert (other.symbol, other.frames) == ("main", [])
    (note,) = answer.notes
    assert "geo::sum<int> has no address" in note


def test_a_backtrace_from_another_build_is_refused(build):
    frame = "    #0 0x55d0c0de1150  (/ci/prog+0x1150) (BuildId: 00ff)"
    with pytest.raises(MeasureError, match="another build"):
        locate(build / "prog", backtrace=frame)
    with pytest.raises(MeasureError, match="no frame of the backtrace is in"):
        locate(build / "prog", backtrace="#0  0x00007ffff7e5b1e0 in raise () from /lib/libc.so.6")
    with pytest.raises(UsageError, match="no addresses"):
        locate(build / "prog", backtrace="#0  main () at a.c:3")


def test_addresses_as_people_write_them(build):
    address = locate(build / "prog", "pick").addresses[0].address + 16
    words = [f"{address:#x}", f"{address:X}", "pick+0x10", "<pick+16>", f"prog+{address:#x},"]
    answer = locate(build / "prog", address, *words, 0x555555554000 + address)
    assert [found.address for found in answer.addresses] == [address] * 7
    loaded = locate(build / "prog", 0x7F0000000000 + address, load_address=0x7F0000000000)
    assert loaded.addresses[0].address == address
    assert "--load-address" in locate(build / "prog", 0x7F0000000000).notes[0]
    with pytest.raises(UsageError, match="did you mean pick"):
        locate(build / "prog", "pik+4")


def test_a_stripped_program_is_read_through_its_debug_file(build, tmp_path):
    (tmp_path / "debug").mkdir()
    run(tmp_path, "objcopy", "--only-keep-debug", build / "prog", "debug/prog.debug")
    run(tmp_path, "objcopy", "-S", "--add-gnu-debuglink=debug/prog.debug", build / "prog", "prog")
    address = f"{locate(build / 'prog', 'pick').addresses[0].address:x}"
    found = cli(tmp_path, "prog", address, "--debug-dir", "debug", "--source-root", build)
    assert "pick at tail.c:2" in found.stdout
    assert "prog.debug is missing" in cli(tmp_path, "prog", address).stderr


def test_unmapped_code_names_what_lacks_debug_info(build):
    answer = locate(build / "prog", "main", "helper", "_start")
    assert [found.status for found in answer.addresses] == [AddressStatus.UNMAPPED] * 3
    assert [found.object for found in answer.addresses] == ["main.c", "main.c", None]
    assert locate(build / "prog", "out", build=build).addresses[0].object == str(build / "main.o")


@pytest.fixture(scope="module")
def at_line_zero(build):
    every = locate(build / "prog", *instructions(build / "prog")).addresses
    return [found for found in every if found.status is AddressStatus.LINE_ZERO and found.symbol]


def test_compiling_again_shows_merged_lines_and_spills(build, at_line_zero):
    assert all(found.candidates and found.reason is None for found in at_line_zero)
    assert not any(line.observed for found in at_line_zero for line in found.candidates)
    before = sorted(os.listdir(build))
    answer = locate(build / "prog", *(found.address for found in at_line_zero), build=build)
    assert (answer.notes, sorted(os.listdir(build))) == ([], before)
    merged = {
        tuple(line.line for line in found.candidates if line.observed)
        for found in answer.addresses
        if found.reason == "merged" and found.symbol == "pick"
    }
    assert merged == {(4, 8), (5, 9)}
    listing = subprocess.check_output([need("llvm-objdump-22"), "-d", build / "prog"], text=True)
    spills = [found.address for found in answer.addresses if found.reason in ("spill", "reload")]
    assert spills
    assert all(re.search(rf"\b{address:x}: .*\(%rsp\)", listing) for address in spills)


def test_nothing_is_observed_in_a_source_that_has_moved(build, at_line_zero):
    (build / "tail.c").write_text("\n" + SHARED_TAIL)
    try:
        answer = locate(build / "prog", at_line_zero[0].address, build=build)
    finally:
        (build / "tail.c").write_text(SHARED_TAIL)
    assert answer.addresses[0].reason is None
    assert "other code or lines" in answer.notes[0]


def test_dlcc_gives_its_own_reason_and_pass(tmp_path):
    (tmp_path / "a.c").write_text(SHARED_TAIL)
    dlcc = os.path.join(os.path.dirname(sys.executable), "dlcc")
    subprocess.run([dlcc, "-O2", "-g", "-c", "a.c"], cwd=tmp_path, check=True)
    answer = locate(tmp_path / "a.o", *instructions(tmp_path / "a.o"))
    gaps = [found for found in answer.addresses if found.status is AddressStatus.LINE_ZERO]
    assert gaps
    assert all(found.reason and found.pass_name for found in gaps if found.symbol)


def test_the_json_keeps_the_order_given(build, at_line_zero):
    text = f"{at_line_zero[0].address:x}\npick\nmain\n"
    document = json.loads(cli(build, "prog", "--format", "json", text=text).stdout)
    assert (document["schema"], document["samples"]) == (1, None)
    gap, located, unmapped = document["addresses"]
    statuses = (gap["status"], located["status"], unmapped["status"])
    assert statuses == ("line-zero", "located", "unmapped")
    assert (gap["frames"][0]["line"], gap["candidates"][0]["observed"]) == (None, False)
    assert "guess" in cli(build, "prog", text=text).stdout


@pytest.fixture(scope="module", params=[[], ["-g"], ["--call-graph=dwarf,512"]], ids=str)
def profile(request, build, tmp_path_factory):
    data = tmp_path_factory.mktemp("perf") / "perf.data"
    record = [need("perf"), "record", "-N", "-e", "cpu-clock:u", "-o", data, *request.param]
    if subprocess.run([*record, build / "prog", "busy"], capture_output=True).returncode:
        pytest.skip("the kernel does not allow perf here, as in many containers")
    return data


def test_samples_are_those_of_perf_report(build, profile):
    report = ("report", "-n", "--no-children", "-g", "none", "--sort=dso,sym", "--stdio")
    rows = re.findall(r"% +(\d+) +prog +\[\.\] (\S+)", output_of("perf", *report, "-i", profile))
    answer = locate(build / "prog", perf=profile)
    assert answer.samples.total == sum(int(count) for count, _ in rows) > 0
    assert answer.samples.total == sum(found.samples for found in answer.addresses)
    by_function = {row.function: row.samples for row in answer.functions}
    assert by_function["pick"].total == next(int(count) for count, name in rows if name == "pick")
    assert by_function["helper"].unmapped == by_function["helper"].total
    for options in ([], ["--show-mmap-events"]):
        script = subprocess.check_output(["perf", "script", "-i", profile, *options])
        profile.with_suffix(".txt").write_bytes(script)
        assert locate(build / "prog", perf=profile.with_suffix(".txt")) == answer


def test_samples_from_another_build_are_refused(build, profile, tmp_path):
    run(tmp_path, "gcc", "-O1", "-g", build / "main.c", build / "tail.c", "-o", "prog")
    script = tmp_path / "perf.txt"
    script.write_bytes(subprocess.check_output(["perf", "script", "-i", profile]))
    for samples in (profile, script):
        with pytest.raises(MeasureError, match="another build"):
            locate(tmp_path / "prog", perf=samples)


def test_samples_in_a_function_that_changed_and_did_not_move_are_refused(build, tmp_path):
    start = locate(build / "prog", "pick").addresses[0].address
    starts = [address - start for address in instructions(build / "prog") if address >= start]
    script = tmp_path / "perf.txt"

    def sampled_at(offset):
        place = f"{0x7F0000000000 + start + offset:x} pick+{offset:#x} (/gone/prog)"
        script.write_text(f"prog 7 1.5: 250000 cpu-clock: {place}\n")
        return locate(build / "prog", perf=script)

    assert sampled_at(starts[3]).samples.total == 1
    with pytest.raises(MeasureError, match="not at its instructions"):
        sampled_at(min(set(range(32)) - set(starts)))


def test_what_is_no_profile_is_refused(build, tmp_path):
    with pytest.raises(MeasureError, match="has no samples"):
        locate(build / "prog", perf=build / "prog")
    need("perf")
    (tmp_path / "perf.data").write_bytes(b"PERFILE2" + bytes(40))
    with pytest.raises(MeasureError, match="perf cannot read"):
        locate(build / "prog", perf=tmp_path / "perf.data")
