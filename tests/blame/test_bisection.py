import re
import subprocess
import sys
from pathlib import Path

import pytest

import dlcov
from dlcov.errors import DlcovError, UsageError
from tests.blame.support import LOOP, TAILS, compiler, entry, line_of, write_database
from tests.tools import need

HEADER = """\
void ext(int);
static inline void report(int loud, int value) {
  if (loud)
    ext(value);
}
"""


def ask(here, name, source, line, *flags, confirm=False):
    (here / "a.c").write_text(source)
    command = [*compiler(name), "-O2", "-g", *flags, "-c", "a.c"]
    return dlcov.bisect(f"a.c:{line}", command=command, confirm=confirm)


@pytest.mark.parametrize("name", ["clang-19", "clang-22", "zig"])
def test_a_hoisted_line_shows_before_and_after(here, name):
    answer = ask(here, name, LOOP, line_of(LOOP, "int invariant"))
    assert (answer.status, answer.step.name, answer.fate) == ("lost", "LICMPass", "dropped")
    assert answer.source.strip() == "int invariant = k ^ (k >> 3);"
    assert any("xor" in text and text.endswith("line 10") for text in answer.before)
    assert any("xor" in text and text.endswith("no location") for text in answer.after)


@pytest.mark.parametrize("name", ["clang-22", "gcc"])
def test_a_present_line_and_a_comment(here, name):
    present = ask(here, name, LOOP, line_of(LOOP, "ext(s)"))
    assert (present.status, present.step, present.lands_on) == ("present", None, present.line)
    comment = ask(here, name, LOOP, line_of(LOOP, "Nothing happens"))
    assert (comment.status, comment.step) == ("never-emitted", None)


@pytest.mark.parametrize("name", ["clang-22", "gcc"])
def test_gdb_stops_where_lands_on_says(here, name):
    source = LOOP + 'void ext(int a) { __asm__ volatile(""); }\nint main(void) { return 0; }\n'
    (here / "a.c").write_text(source)
    subprocess.run([need(name), "-O2", "-g", "a.c", "-o", "program"], check=True)
    for text in ("unused", "continue", "return product", "Nothing happens"):
        line = line_of(LOOP, text)
        asking = [need("gdb"), "-nx", "-batch", "-ex", f"break a.c:{line}", "program"]
        said = subprocess.run(asking, capture_output=True, text=True).stdout
        assert ask(here, name, source, line).lands_on == int(re.search(r"line (\d+)", said)[1])


@pytest.mark.parametrize("name", ["clang-19", "clang-22", "zig"])
def test_a_machine_pass_is_named_and_confirmed(here, name):
    flags = ("-Os", "-mllvm", "-sink-common-insts=false", "-mllvm", "-disable-block-placement")
    answer = ask(here, name, TAILS, 6, *flags, confirm=True)
    assert (answer.step.name, answer.step.stage) == ("branch-folder", "machine")
    assert answer.fate == "merged"
    assert answer.confirmation.restored


def test_gcc_names_an_rtl_pass(here):
    answers = [ask(here, "gcc", TAILS, line, "-Os", "-fno-tree-tail-merge") for line in (6, 10)]
    assert {answer.step and answer.step.name for answer in answers} == {None, "rtl-jump2"}


def test_a_pass_that_gcc_needs_is_not_confirmed(here):
    answer = ask(here, "gcc", LOOP, line_of(LOOP, "ext(-1)"), confirm=True)
    assert answer.step.name == "cfg"
    assert answer.confirmation.restored is None
    assert "-fdisable-tree-cfg" in answer.confirmation.obstacle


@pytest.mark.parametrize("name", ["clang-22", "gcc"])
def test_a_line_that_only_lost_is_stmt(here, name):
    source = "int g(int);\nint f(int a, int b) {\n  int c = g(a) +\n    a * b;\n  return g(c);\n}\n"
    answer = ask(here, name, source, 4, confirm=True)
    assert (answer.step.name, answer.fate) == ("is_stmt placement", "not-statement")
    assert answer.confirmation.restored


@pytest.mark.parametrize("name", ["clang-22", "gcc"])
def test_a_header_line_is_present_if_any_object_has_it(here, name):
    (here / "report.h").write_text(HEADER)
    (here / "quiet.c").write_text('#include "report.h"\nvoid q(int a) { report(0, a); }\n')
    (here / "loud.c").write_text('#include "report.h"\nvoid l(int a) { report(1, a); }\n')
    (here / "apart.c").write_text("int apart(void) { return 0; }\n")
    quiet = [entry(name, "../apart.c"), entry(name, "../quiet.c")]
    write_database(here / "quiet", *quiet)
    write_database(here / "both", *quiet, entry(name, "../loud.c"))
    lost = dlcov.bisect("report.h:4", "quiet")
    assert (lost.status, lost.unit) == ("lost", "quiet.c")
    present = dlcov.bisect("report.h:4", "both")
    assert (present.status, present.unit) == ("present", "loud.c")


def test_each_inlined_copy_is_accounted_for(here):
    source = HEADER + "void kept(int a) { report(1, a); }\n"
    source += "void cut(int a) {\n  if (a == 1 || a == 2)\n    report(a > 5, a);\n}\n"
    answer = ask(here, "clang-22", source, 4, "-Dinline=__attribute__((always_inline)) inline")
    assert (answer.status, answer.kept_in) == ("present", ["kept"])
    assert [(copy.function, copy.inlined_at) for copy in answer.copies] == [("cut", "a.c:9")]


def test_of_two_compiles_of_a_source_the_loss_is_reported(here):
    (here / "a.c").write_text(LOOP)
    unoptimized = entry("clang-22", "../a.c", "-O0", output="debug.o")
    write_database(here / "build", unoptimized, entry("clang-22", "../a.c"))
    answer = dlcov.bisect(f"a.c:{line_of(LOOP, 'unused')}", "build")
    assert (answer.status, answer.output) == ("lost", "a.o")
    assert answer.notes == ["in debug.o the line is present"]


def test_rustc(here):
    source = "#[no_mangle]\npub fn f(a: u32) -> u32 {\n    let unused = a / 3;\n    a ^ 5\n}\n"
    (here / "a.rs").write_text(source)
    command = [need("rustc"), "-O", "-g", "--crate-type=lib", "a.rs"]
    lost = dlcov.bisect("a.rs:3", command=command)
    assert (lost.status, lost.lands_on) == ("lost", 4)
    assert lost.step.name.endswith(("Pass", "MIR optimizations"))
    assert dlcov.bisect("a.rs:4", command=command).status == "present"
    assert [path.name for path in here.iterdir()] == ["a.rs"]


def test_dlcc_objects_answer_without_their_source_or_a_database(here):
    need("clang-22")
    (here / "a.c").write_text(LOOP)
    (here / "build").mkdir()
    command = [str(Path(sys.executable).with_name("dlcc")), "-O2", "-g", "-c", "a.c"]
    subprocess.run([*command, "-o", "build/a.o"], check=True)
    compiled = dlcov.trace_passes(command=command)
    (here / "a.c").unlink()
    recorded = dlcov.trace_passes("build")
    assert recorded.exact and recorded.counts() == compiled.counts()
    answer = dlcov.bisect(f"a.c:{line_of(LOOP, 'int invariant')}", "build")
    assert (answer.status, answer.step, answer.exact) == ("present", None, True)
    assert (answer.marked.pass_name, answer.marked.fate) == ("licm", "dropped")


@pytest.mark.parametrize(
    ("line", "error", "message"),
    [
        ("a.c", UsageError, "FILE:LINE"),
        ("a.c:0", UsageError, "FILE:LINE"),
        ("a.c:900", UsageError, "has only 20 lines"),
        ("b.c:3", DlcovError, "compiles or includes b.c"),
    ],
)
def test_a_wrong_line_is_refused(here, line, error, message):
    (here / "a.c").write_text(LOOP)
    with pytest.raises(error, match=message):
        dlcov.bisect(line, command=[need("gcc"), "-O2", "-g", "-c", "a.c"])


def test_a_cast_that_folds_into_another_lines_load_is_deleted(here):
    body = "  float r;\n  int v = *p;\n  __builtin_memcpy(&r, &v, 4);\n  return r;\n"
    (here / "a.c").write_text(f"float f(int *p) {{\n{body}}}\n")
    answer = dlcov.bisect("a.c:4", command=[need("clang-22"), "-O2", "-g", "-c", "a.c"])
    assert (answer.fate, answer.after[0].endswith("line 3")) == ("deleted", True)


SAME_CASES = """\
union value { void *pointer; void (*function)(void); long number; };
unsigned f(const union value *v, int kind, unsigned size) {
  switch (kind) {
  case 1: {
    void *first = v->pointer;
    return (unsigned)(long)first % (size | 1);
  }
  case 5: {
    void (*second)(void) = v->function;
    return (unsigned)(long)second % (size | 1);
  }
  case 7: return v->number % 9;
  case 9: return size;
  }
  return 0;
}
"""


def test_confirm_stops_block_placement_from_merging_the_tails_again(here):
    (here / "a.c").write_text(SAME_CASES)
    place = f"a.c:{line_of(SAME_CASES, '*first')}"
    command = [need("clang-22"), "-O2", "-g", "-c", "a.c"]
    answer = dlcov.bisect(place, command=command, confirm=True)
    assert (answer.step.name, answer.confirmation.restored) == ("branch-folder", True)
    assert "-enable-tail-merge=false" in answer.confirmation.experiment
    without_the_pass = [*command, "-mllvm", "-opt-disable=branch-folder"]
    assert dlcov.bisect(place, command=without_the_pass).step.name == "block-placement"


def test_after_debugify_a_line_is_an_instruction(here):
    function = "define i32 @f(i32 %a) {\n  %x = add i32 %a, 0\n  ret i32 %x\n}\n"
    (here / "t.ll").write_text(f"; a comment\n{function}")
    command = [need("opt-22"), "-passes=debugify,instcombine", "t.ll"]
    answer = dlcov.bisect("t.ll:1", command=command)
    assert (answer.file, answer.source) == ("t.ll", "%x = add i32 %a, 0")
    assert answer.lands_on_source == "ret i32 %x"
    with pytest.raises(dlcov.DlcovError, match="there is no number 3"):
        dlcov.bisect("t.ll:3", command=command)
