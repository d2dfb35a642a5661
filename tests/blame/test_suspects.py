"""Which drops and locations are bugs, their groups, and their reproducers."""

import json
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

import dlcov
from dlcov.blame.pipelines import ways_to_run
from tests.blame.support import line_of, run
from tests.tools import need

# LLVM 22 reassociates both loops' `|`, and moves the remainder up to the division.
BUGGY = """\
int ready(long);
void emit(long);
void mark(long *p, long n, long white) {
  for (long i = 0; i < n; i++)
    emit(((p[i] & 64) | white) | 1);
}
void mark_more(long *p, long n, long black) {
  for (long i = 0; i < n; i++)
    emit(((p[i] & 32) | black) | 2);
}
void millis(long ms) {
  if (ready(ms / 1000))
    emit(ms % 1000);
}
"""
COMMAND = ["-O2", "-g", "-c", "a.c"]


@pytest.fixture
def buggy(here):
    (here / "a.c").write_text(BUGGY)
    return [need("clang-22"), *COMMAND]


def test_one_bug_is_one_group_with_a_count(buggy):
    groups = dlcov.trace_passes(command=buggy).groups()
    assert [(group.kind, group.pass_name, group.count) for group in groups] == [
        ("drop", "LICMPass", 2),
        ("wrong", "DivRemPairsPass", 1),
    ]
    assert groups[0].pattern == "an operator replaces another of its kind"
    assert [site.function for site in groups[0].sites] == ["mark", "mark_more"]


def test_a_wrong_location_is_in_the_json_and_in_bisect(buggy):
    line = line_of(BUGGY, "ms % 1000")
    result = json.loads(run("passes", "--format", "json", "--", *buggy).stdout)
    wanted = {"pass": "DivRemPairsPass", "function": "millis", "opcode": "srem", "line": line}
    assert [{key: wrong[key] for key in wanted} for wrong in result["wrong"]] == [wanted]
    assert {row["pass"] for row in result["passes"] if row["wrong_locations"]} == {wanted["pass"]}
    text = run("bisect", f"a.c:{line}", "--", *buggy).stdout
    assert "is present" in text and "Wrong location: after DivRemPairsPass" in text


def test_each_reproducer_shows_its_fault_without_dlcov(buggy, here):
    trace = dlcov.trace_passes(command=buggy, reproduce=here / "bugs")
    drop, wrong = trace.reproducers
    outputs = []
    for reproducer in (drop, wrong):
        module = (reproducer.directory / "input.ll").read_text()
        assert module.count("\ndefine ") == 1
        report = (reproducer.directory / "report.md").read_text()
        assert shlex.join(["opt", *reproducer.command[1:]]) in report
        assert reproducer.instruction in report
        done = subprocess.run(reproducer.command, cwd=reproducer.directory, capture_output=True)
        outputs.append(done.stdout.decode())
    assert ".reass" not in (drop.directory / "input.ll").read_text()
    (rewritten,) = (text for text in outputs[0].splitlines() if ".reass = or" in text)
    assert "!dbg" not in rewritten
    ahead_of_the_test = outputs[1].partition("  br i1")[0]
    assert any("srem" in text and "!dbg" in text for text in ahead_of_the_test.splitlines())


def test_reproducers_that_cannot_be_written_are_an_error(buggy, here):
    done = run("passes", "--reproduce", here / "a.c" / "bugs", "--", *buggy)
    assert done.returncode == 3 and "cannot write the reproducers" in done.stderr


DELIBERATE = {
    # The jumps of both arms become one, and that of `else` never had a location.
    "merged arms": """
        int test(void); void use(int, const char *);
        void f(int c) {
          int hex = 0; const char *name = "none";
          if (c) {
            if (test()) { hex = 1; name = "hex"; }
            else { hex = 2; name = "decimal"; }
          }
          use(hex, name);
        }""",
    "overlap checks": """
        void f(int *to, const int *from, int n) {
          for (int i = 0; i < n; i++)
            to[i] = from[i] + 1;
        }""",
    "unrolled copies of speculated code": """
        void use(int);
        void f(const int *p, int k) {
          _Pragma("unroll") for (int i = 0; i < 4; i++)
            if (p[i] == k ||
                i == k)
              use(i);
        }""",
    "a frozen condition": """
        int size(int); void use(int);
        static int pick(int id) {
          if (id == 0) id = 4;
          return id < 4 || id > 7 ? -2 : size(id);
        }
        int f(const int *p) { return pick(p ? *p : 0); }""",
}


@pytest.mark.parametrize("name", DELIBERATE)
def test_what_llvm_does_on_purpose_is_not_suspect(here, name):
    (here / "a.c").write_text(DELIBERATE[name])
    trace = dlcov.trace_passes(command=[need("clang-22"), *COMMAND])
    assert [drop for drop in trace.drops() if drop.suspect] == []


JOINED = """\
declare void @quiet() nounwind
declare i32 @value() nounwind
declare void @throws(i32)
declare i32 @personality(...)
define void @f(i1 %c, i32 %a) personality ptr @personality {
entry:
  %early = mul i32 %a, %a
  invoke void @quiet() to label %next unwind label %pad
next:
  %v = invoke i32 @value() to label %test unwind label %pad
test:
  br i1 %c, label %use, label %end
use:
  call void @throws(i32 %early)
  br label %end
end:
  ret void
pad:
  %caught = landingpad { ptr, i32 } cleanup
  resume { ptr, i32 } %caught
}
"""


def test_joining_blocks_and_sinking_make_no_wrong_location(here):
    (here / "a.ll").write_text(JOINED)
    command = [need("opt-22"), "-passes=debugify,function(simplifycfg,instcombine)", "a.ll"]
    after = subprocess.run([*command, "-S"], capture_output=True, text=True).stdout
    assert "invoke" not in after and after.index("use:") < after.index("mul i32")
    assert dlcov.trace_passes(command=command).wrong() == []


def test_a_pass_is_run_with_each_of_its_parameters():
    pipeline = "function<eager-inv>(sroa<a>,loop-mssa(licm<b;c>),loop(licm-x),sroa<d>,sroa<a>)"
    assert ways_to_run("sroa", pipeline) == ["sroa<a>", "sroa<d>"]
    assert ways_to_run("licm", pipeline) == ["loop-mssa(licm<b;c>)"]


UNIT_REFERENCE = """
#include "llvm/Support/Casting.h"
namespace llvm {
struct IRUnitRef {
  template <typename Unit> IRUnitRef(const Unit &) {}
  IRUnitRef(std::nullptr_t) = delete;
};
template <typename To> struct CastInfo<To, const IRUnitRef> {
  static bool isPossible(IRUnitRef);
  static const To *doCastIfPossible(IRUnitRef);
};
}
"""


def test_the_probe_compiles_where_callbacks_take_a_unit_reference(here):
    """LLVM's main branch has IRUnitRef, which dyn_cast looks into, in place of Any."""
    config = need("llvm-config-22")
    include = Path(subprocess.check_output([config, "--includedir"], text=True).strip())
    header = Path("llvm/IR/PassInstrumentation.h")
    original = (include / header).read_text()
    patched = original.replace("llvm::Any(&IR)", "IRUnitRef(IR)").replace(", Any", ", IRUnitRef")
    assert "BeforeNonSkippedPassFunc = void(StringRef, IRUnitRef)" in patched
    header.parent.mkdir(parents=True)
    header.write_text(f"#pragma once\n{UNIT_REFERENCE}{patched}")
    flags = shlex.split(subprocess.check_output([config, "--cxxflags"], text=True))
    source = Path(dlcov.__file__).parent / "blame/plugin/plugin.cpp"
    compiler = shutil.which("clang++-22") or need("c++")
    subprocess.run([compiler, "-I.", *flags, "-w", "-fsyntax-only", source], check=True)
