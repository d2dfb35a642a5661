"""Cleanups under -fexceptions, with the system's unwinder and gcc as the judges."""

import pytest

from tests.compiler.running import PROGRAMS, build, dlcc, run, section
from tests.tools import need

SOURCE = PROGRAMS / "cleanups.c"
THROWER = """
#include <cstdio>
#include <pthread.h>
extern "C" int may_unwind(void (*)(int), int, double), never_unwinds(int);
int last;
void *leave(void *) { may_unwind([](int i) { if (i == 2) pthread_exit(0); }, 4, 1); return 0; }
int main() {
  for (last = -2; last < 5; last++)
    try { printf("sum %d\\n", may_unwind([](int i) { if (i == last) throw i; }, 4, 2.5)); }
    catch (int i) { printf("caught %d\\n", i); }
  pthread_t thread;
  pthread_create(&thread, 0, leave, 0);
  pthread_join(thread, 0);
  return never_unwinds(7) - 14;
}
"""


@pytest.fixture(scope="module")
def link(tmp_path_factory):
    directory = tmp_path_factory.mktemp("cleanups")
    run(need("g++"), "-x", "c++", "-c", "-", "-o", directory / "main.o", input=THROWER)

    def output_with(unit):
        run("g++", directory / "main.o", unit, "-pthread", "-o", directory / "program")
        return run(directory / "program")

    return output_with


@pytest.mark.parametrize("flags", [["-O0"], ["-O2"], ["-O2", "-fPIC", "-ffunction-sections"]])
def test_cleanups_run_as_with_gcc(tmp_path, link, capfd, flags):
    run(need("gcc"), "-fexceptions", "-c", SOURCE, "-o", tmp_path / "gcc.o")
    dlcc(*flags, "-g", "-fexceptions", "--verify-each", "-c", SOURCE, "-o", tmp_path / "dlcc.o")
    assert capfd.readouterr().err == ""
    expected = link(tmp_path / "gcc.o")
    assert "cleanup 7\ncleanup 103\ncaught 2\n" in expected
    assert link(tmp_path / "dlcc.o") == expected


@pytest.mark.parametrize(("skipped", "has_pad"), [("licm", False), ("prune-cleanups", True)])
def test_a_pad_that_nothing_can_reach_is_removed(tmp_path, skipped, has_pad):
    flags = ["-O2", "-fexceptions", "-ffunction-sections", "--skip-pass", skipped]
    dlcc(*flags, "-c", SOURCE, "-o", tmp_path / "a.o")
    assert (section(tmp_path / "a.o", ".gcc_except_table.never_unwinds") is not None) == has_pad
    assert section(tmp_path / "a.o", ".gcc_except_table.may_unwind") is not None


FORCED = """\
int puts(const char *);
void say(const char **text) { puts(*text); }
inline __attribute__((always_inline)) void through_an_invoke(void) { puts("first"); }
inline __attribute__((always_inline)) void with_a_pad(void) {
  __attribute__((cleanup(say))) const char *text = "third";
  puts("second");
}
int main(void) {
  __attribute__((cleanup(say))) const char *text = "last";
  through_an_invoke();
  with_a_pad();
}
"""


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_an_always_inline_function_needs_no_other_definition(tmp_path, level):
    program = build(tmp_path, FORCED, level, "-g", "-fexceptions")
    assert run(program).split() == ["first", "second", "third", "last"]
