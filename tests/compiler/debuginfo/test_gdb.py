"""What a debugger makes of our objects."""

import re

import pytest

from benchmarks import dlcc_variables
from tests.compiler.running import build, gdb, rows
from tests.tools import need

TYPES = """\
#include <string.h>
enum colour { RED = -1, GREEN = 7 };
typedef struct node { const char *name; unsigned small : 3; int wide : 20;
  union { short half; enum colour colour; }; double grid[2][2]; struct node *next; } node;
_Thread_local long own = 5;
static int (*callback)(const char *, const char *) = strcmp;
int inspect(node copy, int n) {
  static int calls = 41;
  int squares[n];
  _Alignas(64) long double aligned = 1.5;
  for (int i = 0; i < n; i++)
    squares[i] = i * i;
  { int n = 99;
    // It hides the parameter.
    calls += n > 0; }
done: return squares[1] + aligned + callback("", "");
}
int main(void) {
  node first = {"first", 5, -9, {.colour = GREEN}, {{1, 2}, {3, 4}}, &first};
  int result = inspect(first, 3);
  return result - 2;
}
"""


@pytest.fixture(scope="module")
def unoptimized(tmp_path_factory):
    return build(tmp_path_factory.mktemp("gdb"), TYPES, "-g")


def values(output):
    return re.findall(r"^\$\d+ = (.*)", output, re.MULTILINE)


def steps(output):
    return [int(number) for number in re.findall(r"^(\d+)\t", output, re.MULTILINE)]


def test_variables_of_each_kind(unoptimized):
    expressions = {
        "copy.small": "5",
        "copy.wide": "-9",
        "copy.colour": "GREEN",
        "copy.next->grid": "{{1, 2}, {3, 4}}",
        "*copy.name@5": '"first"',
        "squares": "{0, 1, 4}",
        "aligned": "1.5",
        "n": "99",
        "calls": "41",
        "own": "5",
        "sizeof(node)": "56",
    }
    commands = [f"print {expression}" for expression in expressions]
    output = gdb(unoptimized, "break 15", "run", *commands, "whatis callback")
    assert values(output) == list(expressions.values())
    assert "type = int (*)(const char *, const char *)" in output


def test_breakpoint_on_a_label(unoptimized):
    assert steps(gdb(unoptimized, "break inspect:done", "run")) == [16]


def test_stepping_and_backtrace(unoptimized):
    output = gdb(unoptimized, "break main", "run", "next", "step", "bt", *["next"] * 11)
    assert re.search(
        r"#0 +inspect \(copy=\.\.\., n=3\) at .*a.c:9\n#1 .* main \(\) .*a.c:20", output
    )
    assert steps(output) == [19, 20, 9, 10, 11, 12, 11, 12, 11, 12, 11, 13, 15, 16]


INLINED = """\
volatile int input = 6;
__attribute__((noinline)) void marker(void) { __asm__ volatile("" ::: "memory"); }
struct pair { int low; long high; };
static inline int scale(int value, int factor) {
  struct pair parts = {value + 1, input};
  marker();
  return parts.low * factor + parts.high;
}
__attribute__((noinline)) int outer(int overwritten, int kept) {
  int seed = input;
  int scaled = scale(seed, 3);
  return scaled + kept + seed;
}
int main(void) { return outer(77, input) - 39; }
"""


def test_inlined_frames_fragments_and_entry_values(tmp_path):
    program = build(tmp_path, INLINED, "-O2", "-g")
    commands = ["up", "print parts", "print factor", "up", "print overwritten", "print scaled"]
    output = gdb(program, "break marker", "run", "bt", *commands)
    assert re.search(r"scale \(value=6, factor=3\) at .*a.c:6\n#2 +outer \(.*a.c:11", output)
    assert values(output) == ["{low = 7, high = 6}", "3", "77", "<optimized out>"]


@pytest.mark.parametrize("seed", [2, 3, 5])
def test_optimized_variables_are_right_or_optimized_out(tmp_path, seed):
    need("gdb")
    source = tmp_path / "a.c"
    source.write_text(dlcc_variables.Generator(seed).program())
    counts = dlcc_variables.compare(dlcc_variables.DLCC, source)
    assert counts["wrong"] == 0
    assert counts["right"] > counts["optimized out"]


COMPARISON = """\
volatile int input = 6; int global;
__attribute__((noinline)) void marker(void) {{ __asm__ volatile("" ::: "memory"); }}
int main(void) {{
  int stage = 1, a = input, b = input;
  int less = a < b;
  {between}
  {user}
  return stage;
}}
"""


@pytest.mark.parametrize("user", ["if (less) marker();", "global = less ? a : 0;"])
@pytest.mark.parametrize(
    ("between", "keeps_address"),
    [
        ("stage = 2;", True),
        ("global = stage = 2;", True),
        ("stage = 2; marker();", True),
        ("stage = a * b;", False),
    ],
)
def test_a_comparison_is_no_stop_after_later_lines(tmp_path, between, keeps_address, user):
    text = COMPARISON.format(between=between, user=user)
    found = rows(program := build(tmp_path, text, "-O2", "-g"))
    lines = [row.line for row in found if row.is_stmt and row.line >= 4]
    assert lines == sorted(lines)
    owners = {row.address: row.line for row in found}
    assert 5 in lines
    assert (5 in owners.values()) == keeps_address
    if keeps_address:
        commands = ["print stage", "print global", "continue", "print stage"]
        assert values(gdb(program, "break 5", "break 7", "run", *commands)) == ["1", "0", "2"]


DEAD_FIELDS = """\
volatile int input = 6;
__attribute__((noinline)) void marker(void) { __asm__ volatile("" ::: "memory"); }
__attribute__((noinline)) int get(void) { return input++; }
typedef struct { int first, second; long last; } triple;
int main(void) {
  triple fields = {get(), get(), get()};
  int elements[2] = {get(), get()};
  marker();
  return fields.first + elements[0];
}
"""


def test_dead_trailing_fields_are_optimized_out(tmp_path):
    program = build(tmp_path, DEAD_FIELDS, "-O2", "-g")
    output = gdb(program, "break marker", "run", "up", "print fields", "print elements")
    assert values(output) == [
        "{first = 6, second = <optimized out>, last = <optimized out>}",
        "{9, <optimized out>}",
    ]


LOST_ARGUMENT = """\
volatile int input = 6;
__attribute__((noinline)) void marker(void) { __asm__ volatile("" ::: "memory"); }
__attribute__((noinline)) int f(int overwritten) {
  struct { int lost, live; } fields = {overwritten, input};
  marker();
  return fields.live;
}
int main(void) { return f(input) - 6; }
"""


def test_an_argument_that_the_caller_lost_hides_no_live_field(tmp_path):
    program = build(tmp_path, LOST_ARGUMENT, "-O2", "-g")
    output = gdb(program, "break marker", "run", "up", "print fields")
    assert values(output) == ["{lost = <optimized out>, live = 6}"]
