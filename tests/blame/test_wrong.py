"""Wrong locations that LLVM 22 has, and moves that look like them and are right."""

import subprocess
from pathlib import Path

import pytest

import dlcov
from tests.tools import need

INTO_A_NEW_PREHEADER = """\
declare i1 @k()
declare void @use(i32)
define void @f(i1 %d, i32 %a) {
entry:
  br i1 %d, label %loop, label %end
loop:
  %go = call i1 @k()
  br i1 %go, label %second, label %end
second:
  %x = mul i32 %a, %a
  %go2 = call i1 @k()
  %y = zext i1 %go2 to i32
  %t = icmp eq i32 %x, %y
  br i1 %t, label %loop, label %end
end:
  ret void
}
"""
OUT_OF_A_BLOCK_THAT_IS_THEN_FOLDED = """\
declare i1 @k()
define void @f(i1 %d, i32 %a, i32 %b) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %j, %latch ]
  %go = call i1 @k()
  br i1 %go, label %second, label %end
second:
  %x = mul i32 %a, %a
  %t = icmp eq i32 %x, %i
  br i1 %t, label %latch, label %end
latch:
  %j = add i32 %i, 1
  br label %loop
end:
  ret void
}
"""
ABOVE_THE_EXIT_TEST = """\
declare i1 @k(i32)
define void @f() {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %j, %latch ]
  %go = call i1 @k(i32 %i)
  br i1 %go, label %latch, label %end
latch:
  %j = add i32 %i, 1
  br label %loop
end:
  ret void
}
"""
ABOVE_A_TEST_THAT_BECOMES_AN_AND = """\
declare void @a()
define void @f(i32 %x, i32 %y) {
entry:
  %c = icmp sgt i32 %x, 0
  br i1 %c, label %second, label %end
second:
  %d = icmp sgt i32 %y, 0
  br i1 %d, label %then, label %end
then:
  call void @a()
  br label %end
end:
  ret void
}
"""
INTO_A_LOOP_THAT_PRECEDES_ITS_LINE = """\
target triple = "x86_64-unknown-linux-gnu"
declare i1 @k(i32)
define i32 @f(ptr %p) {
entry:
  br label %loop
loop:
  %a = load volatile i32, ptr %p
  %q = sdiv i32 %a, 1000
  %go = call i1 @k(i32 %q)
  br i1 %go, label %loop, label %end
end:
  %r = srem i32 %a, 1000
  ret i32 %r
}
"""


def wrong_after(here, module, passes):
    """Return the text of each instruction whose line is now wrongly placed, and the output."""
    (here / "a.ll").write_text(module)
    command = [need("opt-22"), f"-passes=debugify,function({passes})", "a.ll"]
    instructions = [text.strip() for text in module.splitlines() if text.startswith("  ")]
    lines = {wrong.line for wrong in dlcov.trace_passes(command=command).wrong()}
    after = subprocess.check_output([*command, "-S"], text=True)
    return [instructions[line - 1].partition(" =")[0] for line in sorted(lines)], after


@pytest.mark.parametrize(
    ("module", "passes", "names"),
    [
        (INTO_A_NEW_PREHEADER, "loop-simplify", ["%x"]),
        (OUT_OF_A_BLOCK_THAT_IS_THEN_FOLDED, "loop-simplify", ["%x"]),
        (ABOVE_THE_EXIT_TEST, "loop(loop-rotate)", ["%j"]),
        (
            ABOVE_A_TEST_THAT_BECOMES_AN_AND,
            "flatten-cfg",
            ["%d", "br i1 %d, label %then, label %end"],
        ),
        (INTO_A_LOOP_THAT_PRECEDES_ITS_LINE, "div-rem-pairs", ["%r"]),
    ],
    ids=["new preheader", "folded block", "latch", "if-conversion", "every round"],
)
def test_a_hoisted_instruction_keeps_its_line(here, module, passes, names):
    assert wrong_after(here, module, passes)[0] == names


CONSTANT_TEST = """\
define i32 @f(i32 %x) {
entry:
  br i1 true, label %then, label %end
then:
  %m = sdiv i32 7, %x
  br label %end
end:
  %r = phi i32 [ %m, %then ], [ 0, %entry ]
  ret i32 %r
}
"""
DIAMOND = """\
define i32 @f(i1 %c, i32 %x) {
entry:
  br i1 %c, label %then, label %else
then:
  %m = add i32 %x, 7
  br label %end
else:
  %n = xor i32 %x, 7
  br label %end
end:
  %r = phi i32 [ %m, %then ], [ %n, %else ]
  %s = mul i32 %r, %r
  ret i32 %s
}
"""
THREADED = """\
declare void @a()
declare void @b()
define void @f(i1 %c) {
entry:
  br i1 %c, label %then, label %join
then:
  call void @a()
  br label %join
join:
  %took = phi i1 [ true, %then ], [ false, %entry ]
  br i1 %took, label %again, label %end
again:
  call void @b()
  ret void
end:
  ret void
}
"""


@pytest.mark.parametrize(
    ("module", "passes"),
    [(CONSTANT_TEST, "simplifycfg"), (DIAMOND, "simplifycfg"), (THREADED, "jump-threading")],
    ids=["constant test", "diamond", "threaded"],
)
def test_joined_blocks_keep_their_lines_rightly(here, module, passes):
    names, after = wrong_after(here, module, passes)
    assert "then:" not in after and names == []


def test_a_pass_that_moves_any_instruction_has_one_group(here):
    module = INTO_A_NEW_PREHEADER.replace(
        "  %x = mul i32 %a, %a", "  %w = xor i32 %a, 5\n  %x = mul i32 %w, %a"
    )
    (here / "a.ll").write_text(module)
    command = [need("opt-22"), "-passes=debugify,function(loop-simplify)", "a.ll"]
    (group,) = dlcov.trace_passes(command=command).groups()
    assert {site.opcode for site in group.sites} == {"xor", "mul"}


def test_a_copy_that_gives_up_its_line_on_purpose_is_no_suspect(monkeypatch):
    monkeypatch.chdir(Path(__file__).parent / "cases/tailcallelim-accumulator")
    command = [need("opt-22"), "-passes=debugify,function(tailcallelim)", "input.ll"]
    trace = dlcov.trace_passes(command=command)
    assert [(drop.opcode, drop.suspect) for drop in trace.drops()] == [("add", False)]
