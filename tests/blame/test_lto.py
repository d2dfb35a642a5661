import subprocess

import pytest

import dlcov
from dlcov.blame.lto.link_line import quiet_words
from dlcov.errors import DlcovError
from tests.blame.support import files_under, line_of, statement_lines
from tests.tools import need

LIBRARY = """\
void ext(int);
int scale(int a, int k) {
  int copy = a;
  if (k > 3)
    ext(copy * 7);
  return copy + 1;
}
int unused(int a) {
  return a ^ 5;
}
"""
# Its code is below the library's, so that a line's number says which file it is in.
MAIN = (
    "\n" * 20
    + """\
int scale(int, int);
volatile int seen;
void ext(int a) { seen = a; }
int main(int count, char **words) {
  return scale(count, 2);
}
"""
)
CALL = line_of(LIBRARY, "ext(copy")
each_kind = pytest.mark.parametrize("kind", ["-flto=thin", "-flto=full"])


@pytest.fixture
def clang(here):
    need("ld.lld-22")
    (here / "a.c").write_text(LIBRARY)
    (here / "b.c").write_text(MAIN)
    return need("clang-22")


@each_kind
def test_a_link_of_sources_accounts_for_the_program_s_lines(here, clang, kind):
    command = [clang, "-O2", "-g", kind, "-fuse-ld=lld", "a.c", "b.c", "-o", "program"]
    command += ["-Wl,-Map,a.map,--thinlto-cache-dir=cache", "-Xlinker", "--save-temps"]
    before = files_under(here)
    (unit,) = dlcov.trace_passes(command=command).ledgers
    assert files_under(here) == before
    subprocess.run(command, check=True)
    assert {number for _, number in unit.ledger.final_lines()} == statement_lines("program")
    assert unit.ledger.residual == 0
    lost = {line.line: line.pass_name for line in unit.ledger.lost}
    assert lost[line_of(LIBRARY, "int copy")] == "SROAPass"
    assert lost[line_of(LIBRARY, "a ^ 5")] == "LTO dead symbol removal"


def test_the_link_command_is_enough(here, clang):
    subprocess.run([clang, "-O2", "-g", "-flto", "-c", "a.c", "b.c"], check=True)
    subprocess.run([need("llvm-ar-22"), "rc", "liba.a", "a.o"], check=True)
    link = [clang, "-O2", "-flto", "b.o", "-L.", "-la"]
    answer = dlcov.bisect(f"a.c:{CALL}", command=link)
    assert (answer.status, answer.step.name) == ("lost", "IPSCCPPass")
    assert answer.reason == "That was in the link."
    by_lld = ["ld.lld-22", "-e", "main", "--lto-O2", "b.o", "-L", ".", "-la", "-o", "program"]
    assert dlcov.bisect(f"a.c:{CALL}", command=by_lld).step.name == "IPSCCPPass"
    earlier = dlcov.bisect(f"a.c:{line_of(LIBRARY, 'int copy')}", command=link)
    assert "when its source was compiled" in earlier.reason


@pytest.mark.parametrize(
    ("generator", "kind"), [("Unix Makefiles", "-flto=full"), ("Ninja", "-flto=thin")]
)
def test_a_cmake_build_records_its_link(here, clang, generator, kind):
    need("ninja")
    (here / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.16)\nproject(p C)\nadd_library(a a.c)\n"
        "add_executable(program b.c)\ntarget_link_libraries(program a -fuse-ld=lld)\n"
    )
    options = [f"-DCMAKE_C_COMPILER={clang}", f"-DCMAKE_C_FLAGS=-O2 -g {kind}", "-G", generator]
    options += ["-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", "-DCMAKE_C_COMPILER_WORKS=ON"]
    options += ["-DCMAKE_NINJA_FORCE_RESPONSE_FILE=ON"]
    for arguments in (["-B", "build", *options], ["--build", "build"]):
        subprocess.run([need("cmake"), *arguments], check=True, capture_output=True)
    before = files_under(here)
    early = dlcov.bisect(f"a.c:{line_of(LIBRARY, 'int copy')}", "build")
    assert (early.step.name, early.output) == ("SROAPass", "program")
    assert (early.reason, early.notes) == ("That was in its compile, before the link.", [])
    (unit,) = dlcov.trace_passes("build").ledgers
    assert {line for _, line in unit.ledger.final_lines()} == statement_lines("build/program")
    assert files_under(here) == before
    (here / "a.c").write_text(LIBRARY.replace("k > 3", "k > 1"))
    edited = dlcov.bisect(f"a.c:{CALL}", "build")
    assert edited.status == "present" and "out of date" in edited.notes[-1]


def test_the_opening_line_of_a_removed_function_is_explained(clang):
    command = [clang, "-O2", "-g", "-flto", "-fuse-ld=lld", "a.c", "b.c"]
    answer = dlcov.bisect(f"a.c:{line_of(LIBRARY, 'int unused')}", command=command)
    assert answer.reason == "Only a prologue carries this line, and unused was inlined or removed."


def test_a_compile_alone_asks_for_the_link(clang):
    with pytest.raises(DlcovError, match="give the link command"):
        dlcov.trace_passes(command=[clang, "-O2", "-g", "-flto", "-c", "a.c"])


def test_gcc_s_lto_is_refused_by_name(clang):
    with pytest.raises(DlcovError, match="Only clang's is traced"):
        dlcov.trace_passes(command=[need("gcc"), "-O2", "-g", "-flto", "a.c", "b.c"])


@pytest.mark.parametrize("target", ["arm64-apple-macos13", "x86_64-w64-mingw32", "wasm32-wasip1"])
def test_lto_for_another_container_is_refused(clang, target):
    with pytest.raises(DlcovError, match="only where it links ELF"):
        dlcov.trace_passes(command=[clang, "-target", target, "-O2", "-g", "-flto", "a.c", "b.c"])


def test_only_the_options_that_write_are_left_out():
    words = "a.o -o p -Wl,-Map=m,-z,now,--dependency-file,d -Wl,-plugin-opt,save-temps -lm"
    assert quiet_words(words.split()) == ["a.o", "-Xlinker", "-z", "-Xlinker", "now", "-lm"]
