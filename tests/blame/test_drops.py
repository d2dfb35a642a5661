"""More drops that LLVM 19 has and LLVM 22 has not, and some that are meant in both."""

import subprocess

import pytest

import dlcov
from dlcov.blame.drops import Judge, Judgement
from dlcov.blame.events import Bare, ChangeEvent, Instruction, Left, Position
from tests.blame.support import line_of
from tests.tools import need

SOURCE = """\
void use(int);
int reloaded(int *p, int c) {
  if (c)
    *(float *)p = 1.5f + c;
  else
    use(3);
  int loaded = *p;
  if (loaded)
    use(loaded);
  return 0;
}
int cancelling(int a, int b, int c) {
  int x = a + b;
  int y = c - x;
  int z = y + a;
  return z * 3 + (b << 2) + b * 5;
}
int speculated(int a, int b) {
  if (a > 0 &&
      (b ^ a) > 7)
    use(1);
  return 0;
}
static inline __attribute__((always_inline)) int inner(int a) { return a && (a ^ 9) > 7 ? 3 : a; }
static inline __attribute__((always_inline)) int outer(int a) { use(a); return inner(a); }
int nested(int a) { return outer(a) + outer(a + 1); }
"""
PREPARED = "sroa,instcombine,simplifycfg,loop(loop-rotate),instcombine"


def suspects(here, version, passes):
    (here / "a.c").write_text(SOURCE)
    front_end = ["-O2", "-g", "-S", "-emit-llvm", "-Xclang", "-disable-llvm-passes", "a.c"]
    subprocess.run([need("clang-19"), *front_end], check=True)
    subprocess.run([need("opt-19"), f"-passes={PREPARED}", "a.ll", "-S", "-o", "b.ll"], check=True)
    trace = dlcov.trace_passes(command=[need(f"opt-{version}"), f"-passes={passes}", "b.ll"])
    return {(drop.function, drop.opcode, drop.line) for drop in trace.drops() if drop.suspect}


@pytest.mark.parametrize(
    ("passes", "function", "opcode", "text"),
    [
        ("jump-threading", "reloaded", "bitcast", "int loaded"),
        ("reassociate", "cancelling", "mul", "return z"),
    ],
)
def test_a_drop_that_was_fixed(here, passes, function, opcode, text):
    drop = (function, opcode, line_of(SOURCE, text))
    assert drop in suspects(here, 19, passes)
    assert drop not in suspects(here, 22, passes)


def test_speculated_code_and_its_inlined_copies_are_not_suspect(here):
    (here / "a.c").write_text(SOURCE)
    drops = dlcov.trace_passes(command=[need("clang-22"), "-O2", "-g", "-c", "a.c"]).drops()
    speculated = [drop for drop in drops if drop.function == "speculated"]
    assert speculated and not any(drop.suspect for drop in speculated)
    assert not any(drop.suspect and "Inliner" in drop.pass_name for drop in drops)


PARTLY_INVARIANT = """\
declare void @a()
declare i1 @k()
define void @f(i1 %c) {
entry:
  br label %loop
loop:
  %v = call i1 @k()
  %both = and i1 %c, %v
  br i1 %both, label %then, label %latch
then:
  call void @a()
  br label %latch
latch:
  %again = call i1 @k()
  br i1 %again, label %loop, label %end
end:
  ret void
}
"""


def test_the_freeze_of_a_hoisted_test_is_not_suspect(here):
    (here / "a.ll").write_text(PARTLY_INVARIANT)
    passes = "-passes=debugify,function(loop-mssa(simple-loop-unswitch<nontrivial>))"
    command = [need("opt-22"), passes, "a.ll"]
    assert b"freeze" in subprocess.run([*command, "-S"], capture_output=True).stdout
    assert not any(drop.suspect for drop in dlcov.trace_passes(command=command).drops())


def test_the_step_of_a_new_counter_is_suspect():
    """LLVM 16's loop-reduce makes a floating-point counter, and gives its step no location."""
    phi = Instruction(9, "phi", block=2, anchor=3, new=True)
    conversion = Left(2, "uitofp", block=2, anchor=3, line=Position(0, 3), heir=phi)
    step = Bare(10, "fadd", block=2, anchor=4, new=True, users=[phi], next=Position(0, 5))
    change = ChangeEvent("LoopStrengthReducePass", "f", [conversion], [step], [], [], [])
    assert Judge(change).verdicts[step.id] == Judgement(step, Position(0, 5), suspect=True)
