import pytest

from tests.compiler.running import PROGRAMS, build, dlcc, run
from tests.tools import need

SOURCE = PROGRAMS / "abi.c"
HALVES = {"caller": ["-DCALLER"], "callee": []}


@pytest.fixture(scope="module")
def by_gcc(tmp_path_factory):
    directory = tmp_path_factory.mktemp("gcc")
    for half, flags in HALVES.items():
        run(need("gcc"), "-c", *flags, SOURCE, "-o", directory / f"{half}.o")
    run("gcc", "caller.o", "callee.o", "-o", "program", cwd=directory)
    return directory


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize(("ours", "theirs"), [("caller", "callee"), ("callee", "caller")])
def test_calls_between_dlcc_and_gcc(tmp_path, by_gcc, ours, theirs, level):
    program = tmp_path / "program"
    dlcc(level, *HALVES[ours], SOURCE, by_gcc / f"{theirs}.o", "-o", program)
    assert run(program) == run(by_gcc / "program")


def test_shared_library_has_interposable_symbols_and_its_own_thread_locals(tmp_path):
    text = """
        _Thread_local int calls = 40;
        int base = 1;
        __attribute__((noinline, weak)) int hook(void) { return 0; }
        int count(void) { return ++calls + base + hook(); }
    """
    library = build(tmp_path, text, "-O2", "-fPIC", "-shared", name="library.c")
    text = """
        #include <stdio.h>
        extern _Thread_local int calls;
        int base = 100, count(void);
        int hook(void) { return 1000; }
        int main(void) { calls++; printf("%d", count()); }
    """
    assert run(build(tmp_path, text, library)) == "1142"


def test_unwinder_walks_through_our_frames(tmp_path):
    # The early return puts an epilogue in front of the call, whose frame must still be described.
    text = """
        #include <execinfo.h>
        #include <stdio.h>
        __attribute__((noinline)) int depth(int n) {
          void *frames[99];
          if (n == 0) return backtrace(frames, 99);
          return depth(n - 1) + n - n;
        }
        int main(void) { printf("%d", depth(7) - depth(0)); }
    """
    assert run(build(tmp_path, text, "-O1")) == "7"
