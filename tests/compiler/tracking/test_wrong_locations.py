"""The checker against passes that keep a line which they should have given up."""

import pytest

import dlcov
from compiler.ir.builder import Builder
from compiler.ir.debug_loc import DebugLoc
from compiler.ir.instruction import Instruction, before
from compiler.ir.parser import parse_module
from compiler.passes import block_utils, cloning, mark_statements, simplify_cfg
from compiler.tracking.ledger import Stage
from compiler.tracking.tracker import Tracker
from compiler.x86 import markers
from tests.compiler.ir.support import DEBUG_INFO, at, named
from tests.compiler.running import build

DIAMOND = f"""
define i32 @f(i1 %c, i32 %arg) !dbg !3 {{
entry:
  %first = add i32 %arg, 1, {at(2)}
  br i1 %c, label %left, label %right, {at(3)}
left:
  %a = mul i32 %arg, 3, {at(4)}
  br label %join, {at(4)}
right:
  %b = mul i32 %arg, 3, {at(6)}
  br label %join, {at(6)}
join:
  %r = phi i32 [ %a, %left ], [ %b, %right ]
  %last = sub i32 %arg, 1, {at(8)}
  ret i32 %r, {at(9)}
}}{DEBUG_INFO}"""


def wrong_after(transform, text=DIAMOND):
    module = parse_module(text)
    mark_statements.run(module.functions[0])
    tracker = Tracker()
    tracker.start(module)
    for name, run in [("culprit", transform), ("bystander", simplify_cfg.run)]:
        with tracker.step(name, Stage.IR):
            run(module.functions[0])
            tracker.observe_module(module)
    assert {item.pass_name for item in tracker.wrong} <= {"culprit"}
    return {(item.opcode, item.line.line, item.kind.value) for item in tracker.wrong}


def move(function, name, block):
    inst = named(function, name)
    inst.move_to(before(named(function, block).terminator))
    return inst


def speculates(function):
    move(function, "a", "entry")


def speculates_a_copy(function):
    old = named(function, "a")
    builder = Builder(before(function.entry.terminator), old.loc)
    old.replace_with(builder.binary("shl", *old.operands))


def hoists_twins(function):
    named(function, "b").replace_with(move(function, "a", "entry"))


def replaces_twins(function):
    twins = [named(function, "a"), named(function, "b")]
    builder = Builder(before(function.entry.terminator), function.entry.terminator.loc)
    shared = builder.binary("mul", *twins[0].operands)
    for twin in twins:
        twin.replace_with(shared)


def merges_tails(function):
    function.entry.terminator.set_target(1, named(function, "left"))
    block_utils.remove_unreachable_blocks(function)


def moves_a_marker_to_the_join(function):
    records = named(function, "left").take_records(named(function, "a"))
    named(function, "join").add_records(named(function, "last"), records, ahead=True)


def invents_a_line(function):
    inst = named(function, "first")
    inst.loc = inst.loc._replace(line=77)


@pytest.mark.parametrize(
    ("transform", "expected"),
    [
        (speculates, {("mul", 4, "new-path")}),
        (speculates_a_copy, {("shl", 4, "new-path")}),
        (hoists_twins, {("mul", 4, "unmerged")}),
        (replaces_twins, {("mul", 3, "unmerged")}),
        (merges_tails, {(opcode, 4, "new-path") for opcode in ("mul", "br", "marker")}),
        (moves_a_marker_to_the_join, {("marker", 4, "new-path")}),
        (invents_a_line, {("add", 77, "new-path")}),
    ],
)
def test_a_wrong_location_is_reported_against_its_pass_alone(transform, expected):
    assert wrong_after(transform) == expected


TWINS = f"""
define i32 @f(i32 %arg) !dbg !3 {{
  %a = mul i32 %arg, 3, {at(2)}
  %between = add i32 %a, 1, {at(2)}
  %b = mul i32 %arg, 3, {at(3)}
  %sum = add i32 %between, %b, {at(3)}
  ret i32 %sum, {at(4)}
}}{DEBUG_INFO}"""


@pytest.mark.parametrize(
    ("kept", "twin", "expected"), [("a", "b", set()), ("b", "a", {("mul", 3, "unmerged")})]
)
def test_within_a_block_only_the_earlier_twin_may_keep_its_line(kept, twin, expected):
    def shares(function):
        named(function, kept).move_to(before(function.entry.first))
        named(function, twin).replace_with(named(function, kept))

    assert wrong_after(shares, TWINS) == expected


def speculates_and_drops(function):
    move(function, "a", "entry").drop_location()


def hoists_and_merges(function):
    kept, twin = move(function, "a", "entry"), named(function, "b")
    kept.loc = kept.loc.merge(twin.loc)
    twin.replace_with(kept)


def sinks(function):
    move(function, "first", "left")


def hoists_what_always_runs(function):
    move(function, "last", "entry")


@pytest.mark.parametrize(
    "transform", [speculates_and_drops, hoists_and_merges, sinks, hoists_what_always_runs]
)
def test_a_true_location_is_not_reported(transform):
    assert wrong_after(transform) == set()


def test_an_arm_that_is_always_taken_may_join_its_branch():
    assert wrong_after(simplify_cfg.run, DIAMOND.replace("br i1 %c", "br i1 true")) == set()


def test_a_loop_on_the_way_might_never_end():
    endless = DIAMOND.replace(f"br label %join, {at(6)}", "br i1 %c, label %right, label %join")
    endless = endless.replace("%right, label %join", f"%right, label %join, {at(6)}")
    assert wrong_after(hoists_what_always_runs, endless) == {("sub", 8, "new-path")}


SOURCE = """\
int out, (*hook)(int);
static int scaled(int x) {
  out = x;
  return x * 5;
}
int f(int n, int k, int c) {
  int r = 1;
  for (int i = 0; i < n; i++)
    if (hook(i))
      r += hook(k * k);
  if (c > 4)
    r = r ^ 9;
  if (c > 7)
    out = scaled(k);
  if (c == 2) {
    hook(n);
    r = r;
  }
  return r;
}
int h(int n, int c) {
  if (c)
    return h(n * n, c);
  else
    return h(n * n, c) + 1;
}
int g(int n) {
  int digit = n % 10;
  out = n / 10;
  return digit;
}
"""


def keep_markers(block, join):
    records = [record for inst in block for record in block.take_records(inst) or ()]
    join.add_records(join.first_non_phi, records, ahead=True)


def carry_markers_on(block, last):
    trailing = [record for op in block.ops[last + 1 :] for record in op.records or ()]
    block.successors[0].ops[0].records = trailing + (block.successors[0].ops[0].records or [])


def first_line_for_all(self, loc, original=cloning._Locations.__call__):
    return original(self, loc._replace(line=3) if loc.line == 4 else loc)


@pytest.mark.parametrize(
    ("owner", "name", "broken", "culprits"),
    [
        (Instruction, "drop_location", lambda self: None, {"licm", "simplifycfg"}),
        (DebugLoc, "merge", lambda self, other: self, {"mem2reg", "simplifycfg", "legalize"}),
        (simplify_cfg, "move_records_to_join", keep_markers, {"simplifycfg"}),
        (markers, "_place_trailing", carry_markers_on, {"line-table"}),
        (cloning._Locations, "__call__", lambda self, loc: loc, {"inline"}),
        (cloning._Locations, "__call__", first_line_for_all, {"inline"}),
        (DebugLoc, "merge", DebugLoc.merge, set()),
    ],
)
def test_a_broken_rule_of_our_own_passes_is_found(
    tmp_path, monkeypatch, owner, name, broken, culprits
):
    monkeypatch.setattr(owner, name, broken)
    monkeypatch.setattr("compiler.passes.pipeline._verify_after", lambda entry, module: None)
    build(tmp_path, SOURCE, "-O2", "-g", "-c")
    assert {wrong.pass_name for wrong in dlcov.trace_passes(tmp_path).wrong()} == culprits


SPECULATING = """\
from compiler.ir.instruction import before

def run(function):
    for inst in function.instructions():
        if inst.opcode == "mul":
            inst.move_to(before(function.entry.terminator))
"""


def test_a_loaded_pass_is_named_in_a_warning_and_in_the_object(tmp_path, capfd):
    (tmp_path / "eager.py").write_text(SPECULATING)
    text = "void g(int);\nvoid f(int c, int k) {\n  if (c)\n    g(k * k);\n}\n"
    build(tmp_path, text, "-O1", "-g", "-c", "--load-pass", tmp_path / "eager.py")
    complaint = "a.c:4: pass 'eager' left 'mul' in 'f' on a path where this line would not have run"
    assert complaint in capfd.readouterr().err
    (wrong,) = dlcov.trace_passes(tmp_path).wrong()
    assert (wrong.pass_name, wrong.function, wrong.opcode, wrong.line) == ("eager", "f", "mul", 4)
