"""Statement markers, from C to where gdb stops and what it shows there."""

import pytest

import dlcov
from benchmarks import dlcc_variables
from dlcov.report.bisection import bisection_text
from dlcov.report.passes import passes_json
from tests.compiler.debuginfo.test_annotations import contributions
from tests.compiler.debuginfo.test_gdb import steps, values
from tests.compiler.running import build, gdb, rows
from tests.tools import need

SOURCE = """\
volatile int input = 2, output;
static int same(int value) {
  int copy = value;
  return copy;
}
__attribute__((noinline)) int choose(int kind) {
  int r = 1;
  int unused = kind * 9;
  switch (kind) {
  case 2: r = 4; break;
  case 3: output = 0; r = 6; break;
  }
  output = same(r + kind);
  return r;
}
__attribute__((noinline)) int clamp(int x) {
  if (x > 50)
    x = 50;
  int flag = 0;
  if (x == 7) {
    output = x;
    flag = 1;
  }
  output = 3;
  return x;
}
int main(void) {
  return choose(input) + clamp(input) - 6;
}
"""


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build(tmp_path_factory.mktemp("markers"), SOURCE, "-O2", "-g")


def test_a_line_without_code_has_a_row_of_length_zero(program):
    found = rows(program)
    owners = {row.address: row.line for row in found}.values()
    assert {2, 3, 4, 7, 8} <= {row.line for row in found if row.is_stmt} - set(owners)


@pytest.mark.parametrize("line", [2, 3, 7, 8])
def test_a_breakpoint_on_it_stops(program, line):
    output = gdb(program, f"break {line}", "run")
    assert f"line {line}." in output and "\nBreakpoint 1, " in output


def test_an_assignment_shows_only_after_its_statement(program):
    output = gdb(program, "break 10", "run", "print r", "next", "print r")
    assert values(output) == ["1", "4"]


def test_a_stop_in_an_inlined_function_without_code_has_its_variables(program):
    assert values(gdb(program, "break 4", "run", "print copy")) == ["6"]


def test_no_marker_stays_where_its_statement_would_not_have_run(program):
    assert not {18, 22} & {row.line for row in rows(program) if row.is_stmt}
    assert steps(gdb(program, "break clamp", "run", "next", "next")) == [17, 20, 24]


def test_the_ledger_tells_marker_lines_from_lost_ones(program):
    (unit,) = contributions(program)
    marked, lost = ({item.line: item for item in group} for group in (unit.marked, unit.lost))
    assert (marked[8].pass_name, marked[8].fate) == ("simplify", "deleted")
    assert marked[8].opcodes == ("load", "mul", "store")
    assert {line: item.pass_name for line, item in lost.items() if line in (18, 22)} == {
        18: "simplifycfg",
        22: "line-table",
    }
    owners = {row.address: row.line for row in rows(program)}.values()
    assert not marked.keys() & {*lost, *owners}


def test_a_variable_that_a_pass_gives_up_is_recorded(tmp_path):
    text = "void g(void);\nvoid f(int a, int b) {\n  int product = a * b;\n  g();\n}\n"
    (unit,) = contributions(build(tmp_path, text, "-O2", "-g", "-c"))
    found = [(item.pass_name, item.function, item.variable, item.line) for item in unit.variables]
    assert found == [("simplify", "f", "product", 4)]
    (lost,) = unit.variables
    assert (lost.before, lost.after) == ("dbg product = mul i32", "dbg product = poison")


UNUSED = """\
volatile int input = -3, rounds;
__attribute__((noinline)) int f(int x) {
  int left = 10 - x, scaled = 7 * x, six = 6;
  int below = x < 2, above = (unsigned)x > 2, same = x == -3, least = (long)x <= -4;
  double real = six;
  do {
    if (rounds++ == 0)
      continue;
    input = 0;
  } while (rounds < 1);
  return x;
}
int main(int argc, char **argv) {
  return f(input) + 3;
}
"""


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    """Stopped at the test of the loop, which only a `continue` reaches."""
    program = build(tmp_path_factory.mktemp("unused"), UNUSED, "-O2", "-g")
    unused = "print {left, scaled, below, above, same, least}"
    return gdb(program, "break 10", "run", unused, "print real", "up", "print argc")


def test_a_continue_stops_at_its_loops_test(session):
    assert steps(session)[0] == 10


CONDITION = """\
volatile int yes = 1, no;
int main(void) {
  if (yes
      && no
      && yes)
    return 1;
  return 0;
}
"""


def test_each_part_of_a_condition_stops_only_if_it_is_evaluated(tmp_path):
    program = build(tmp_path, CONDITION, "-O2", "-g")
    breakpoints = [f"break {line}" for line in (3, 4, 5, 7)]
    assert steps(gdb(program, *breakpoints, "run", "continue", "continue")) == [3, 4, 7]


def test_gdb_computes_variables_that_no_code_does(session):
    assert values(session)[:2] == ["{13, -21, 1, 1, 1, 0}", "6"]


def test_mains_parameters_outlive_their_registers(session):
    assert values(session)[2] == "1"


def test_an_assignment_is_not_taken_for_the_jump_behind_it(tmp_path):
    text = "int f(int x, int *p) {\n  int r = *p;\n  if (x)\n    r = 0;\n  return r;\n}\n"
    build(tmp_path, text, "-O2", "-g", "-c")
    answer = dlcov.bisect(f"{tmp_path}/a.c:4", tmp_path)
    assert (answer.status, answer.fate, answer.trivial) == ("lost", "merged", False)


def test_dlcov_says_that_only_a_marker_keeps_a_line(program):
    answer = dlcov.bisect(f"{program.parent}/a.c:8", program.parent)
    assert "simplify took its code (deleted)" in bisection_text(answer)
    (unit,) = passes_json(dlcov.trace_passes(program.parent))["units"]
    assert 8 in [item["line"] for item in unit["marker_only"]]


@pytest.mark.parametrize(("kind", "seed"), [("computed", 3), ("computed", 10), ("branching", 103)])
def test_no_value_is_wrong_at_any_statement(tmp_path, kind, seed):
    need("gdb")
    source = tmp_path / "a.c"
    source.write_text(dlcc_variables.GENERATORS[kind](seed).program())
    counts = dlcc_variables.compare_at_statements(dlcc_variables.DLCC, source)
    assert counts["wrong"] == counts["out of order"] == 0
    assert counts["right"] > counts["optimized out"]
