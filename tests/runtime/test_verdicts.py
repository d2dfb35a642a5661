"""An optimized build, held against its reference and against gdb."""

import json
import os

import pytest

import dlcov
from dlcov.report.stops import stops_text
from tests.debugger.oracle import gdb_landings, gdb_stops
from tests.project import Project

INPUT = """
int main(void) {
  int count = 0;
  while (getchar() != EOF) count++;
  if (count == 100000)
    puts("all of it");  // yes
  else
    fputs("some", stdout);  // no
}
"""


def both(here, source, *flags, compiler="gcc"):
    reference = here.build("a.c", source, "-O0", output="plain", compiler=compiler)
    return here.build("a.c", source, "-O2", *flags, compiler=compiler), reference


@pytest.mark.parametrize("compiler", ["gcc", "clang-22"])
def test_every_line_with_a_row_stops_as_it_does_in_gdb(here, compiler):
    project = Project(here.root / "project", compiler).build("-O2")
    program, text = project.out / "prog", project.root / "table.c"
    project.check()
    places = [
        f"{source}:{line}"
        for source in ("main.c", "table.c")
        for line, mark in dlcov.show(source, None, project.settings()).marks.items()
        if mark.mark == "breakable"
    ]
    trace = here.trace("sh", "-c", f"{program} < {text}")
    ours = {f"{os.path.basename(line.file)}:{line.line}" for line in trace.lines}
    assert 10 < len(ours) < len(places)
    assert ours == gdb_stops([program], places, stdin=text)
    assert (trace.totals.ran, trace.totals.stops) == (None, len(ours))
    assert {(line.ran, line.verdict) for line in trace.lines} == {(None, None)}


VECTORIZED = """
__attribute__((noinline)) void scale(int *restrict out, int *restrict in, int n, int k) {
  for (int i = 0; i < n; i++) {
    int value = in[i];  // vector
    out[i] = value * k;
  }
}
int in[64], out[64];
int main(int argc, char **argv) {
  scale(out, in, argc > 1 ? 64 : argc, argc);
  int unused = argc * 2;  // gone
  return out[0];
}
"""


def test_a_line_left_only_in_a_vector_loop_that_does_not_run_never_stops(here):
    program, reference = both(here, VECTORIZED, compiler="clang-22")
    short = here.trace(program, reference=reference)
    assert here.verdicts(short, "vector") == {"never-stops"}
    assert here.verdicts(short, "gone") == {"no-row"}
    totals = short.totals
    assert totals.ran == totals.stops + totals.no_row + totals.never_stops
    assert here.verdicts(here.trace(program, "long", reference=reference), "vector") == {"stops"}


HOISTED = """
__attribute__((noinline)) int pick(int flag, int a, int b) {
  int result = a;
  if (flag)
    result = b + 3;  // hoisted
  return result;
}
int main(int argc, char **argv) {
  return pick(argc > 1, argc - 1, argc);
}
"""


def test_code_that_is_hoisted_with_its_line_is_a_false_stop(here):
    program, reference = both(here, HOISTED, "-gno-statement-frontiers")
    trace = here.trace(program, reference=reference)
    assert here.verdicts(trace, "hoisted") == {"false-stop"}
    assert trace.totals.false_stops == 1


def test_variables_have_locations_without_optimization_and_lose_some_with_it(here):
    program, reference = both(here, VECTORIZED, compiler="clang-22")
    plain, optimized = here.trace(reference).variables, here.trace(program).variables
    assert plain.located == plain.in_scope > 20
    assert 0 < optimized.located < optimized.in_scope


@pytest.mark.parametrize("kind", ["pipe", "file"])
def test_every_run_gets_the_same_input(here, kind):
    program, reference = both(here, INPUT)
    (here.root / "input").write_text("x" * 100000)
    with open(here.root / "input") as file:
        given = {"input": "x" * 100000} if kind == "pipe" else {"stdin": file}
        done = here.spawn("trace", "--repeat=2", "--reference", reference, "--", program, **given)
    assert (done.returncode, done.stderr) == (0, "all of it\n" * 4)


def test_input_that_never_ends_is_not_waited_for(here):
    program, reference = both(here, HOISTED)
    reading, writing = os.pipe()
    done = here.spawn("trace", "--format=json", "--reference", reference, program, stdin=reading)
    os.close(reading)
    os.close(writing)
    assert json.loads(done.stdout)["complete"]


def test_repeat_sets_aside_the_lines_on_which_runs_disagree(here):
    source = """
int main(void) {
  if (unlink("seen"))
    fclose(fopen("seen", "w"));  // varies
  puts("always");  // yes
}
"""
    program, reference = both(here, source)
    assert here.verdicts(here.trace(program, reference=reference), "varies") == {"false-stop"}
    trace = here.trace(program, reference=reference, repeat=2)
    here.expect_marks(trace)
    assert here.verdicts(trace, "varies") == set()
    assert here.marked("varies") <= {(line.file, line.line) for line in trace.unstable}


@pytest.mark.parametrize("compiler", ["gcc", "clang-22"])
def test_other_sources_and_another_exit_code_are_warned_of(here, compiler):
    reference = here.build("a.c", "int main(void) { return 0; }", output="plain", compiler=compiler)
    program = here.build("a.c", "int main(void) { return 1; }", "-O2", compiler=compiler)
    exit_codes, sources = here.trace(program, reference=reference).warnings
    assert "1 from the program and 0 from the reference" in exit_codes
    assert "different versions of a.c" in sources


def test_a_source_generated_into_each_build_is_one_source(here):
    (here.root / "O0").mkdir()
    (here.root / "O2").mkdir()
    reference = here.build("O0/made.c", HOISTED, output="O0/prog")
    trace = here.trace(here.build("O2/made.c", HOISTED, output="O2/prog"), reference=reference)
    assert {(line.file, line.verdict) for line in trace.lines} == {("O2/made.c", "stops")}
    assert trace.warnings == []


@pytest.mark.parametrize("no_probe", ["", "1"])
def test_bisect_says_where_the_copy_that_never_stops_is_and_who_took_the_other(
    here, monkeypatch, no_probe
):
    monkeypatch.setenv("DLCOV_NO_PROBE", no_probe)
    both(here, VECTORIZED, compiler="clang-22")
    ((_, line),) = here.marked("vector")
    command = ["clang-22", "-g", "-O2", "-c", "a.c"]
    answer = dlcov.bisect(f"a.c:{line}", command=command, settings=here.settings())
    assert answer.status == "present"
    assert [(copy.symbol, copy.kind) for copy in answer.remaining] == [("scale", "breakpoint")]
    assert ("scale", "x86-isel") in [(copy.function, copy.pass_name) for copy in answer.copies]


def test_a_closing_brace_whose_reference_breakpoint_is_in_a_cleanup_is_no_false_stop(here):
    source = """
volatile int seen;
struct Guard { ~Guard() { seen++; } };
void (*volatile call)() = [] {};
__attribute__((noinline)) void repeat(int n) {
  Guard guard;
  call();
  if (n) seen++;
}  // brace
int main(int argc, char **) { repeat(argc); }
"""
    reference = here.build("a.cc", source, "-O0", output="plain", compiler="clang++-22")
    trace = here.trace(
        here.build("a.cc", source, "-O2", compiler="clang++-22"), reference=reference
    )
    ((file, line),) = here.marked("brace")
    assert gdb_stops([reference], [f"{file}:{line}"]) == set()
    (brace,) = (traced for traced in trace.lines if traced.line == line)
    assert (brace.stops, brace.ran, brace.verdict) == (True, None, None)
    assert trace.totals.false_stops == 0


def test_a_line_whose_row_gdb_ignores_says_where_it_stops(here):
    (here.root / "a.h").write_text("static inline int twice(volatile int *p) { return *p * 2; }\n")
    source = """#include "a.h"
volatile int seen;
int main(void) {
  int value = twice(&seen);  // ignored
  seen = value;
}
"""
    program, reference = both(here, source)
    ((file, line),) = here.marked("ignored")
    trace = here.trace(program, reference=reference)
    slides = {
        f"{file}:{traced.line}": traced.slides_to for traced in trace.lines if traced.slides_to
    }
    assert f"{file}:{line}" in slides
    assert slides == gdb_landings(program, list(slides))
    assert f"{len(slides)} of them on a later line" in stops_text(trace)


def test_a_reference_that_crashed_shows_no_false_stops(here):
    source = """
int main(void) {
#ifndef __OPTIMIZE__
  raise(SIGKILL);
#endif
  puts("later");  // later
}
"""
    program, reference = both(here, source)
    assert here.verdicts(here.trace(program, reference=reference), "later") == {None}


def test_a_reference_in_place_of_the_runner_or_of_the_same_build_is_warned_of(here):
    program, reference = both(here, HOISTED)
    warnings = here.trace("env", program, reference=reference).warnings
    assert "run as `./plain ./prog`, without env; --reference-command" in warnings[0]
    (warning,) = here.trace(program, reference=program).warnings
    assert "the same build of prog" in warning


def test_every_run_reads_what_was_typed_from_a_terminal(here):
    source = """
int main(void) {
  char text[9];
  while (fgets(text, sizeof text, stdin)) printf("%d %s", isatty(0), text);
}
"""
    program, reference = both(here, source)
    keyboard, terminal = os.openpty()
    os.write(keyboard, b"one\ntwo\x04\x04\x04")
    done = here.spawn("trace", "--reference", reference, program, stdin=terminal, timeout=60)
    os.close(keyboard)
    os.close(terminal)
    assert (done.returncode, done.stderr) == (0, "1 one\n1 two" * 2)
