"""The locations of phis that stand for stores, and of instructions that inlining clones."""

import pytest

from compiler.ir.debug_loc import Kind
from compiler.ir.parser import parse_module
from compiler.passes.pipeline import PipelineOptions, optimize
from compiler.tracking.tracker import Tracker
from tests.compiler.ir.support import DEBUG_INFO, at, named


def run(text, *passes):
    module, tracker = parse_module(text + DEBUG_INFO), Tracker()
    optimize(module, PipelineOptions(passes=passes, verify_each=True), tracker)
    assert tracker.faults() == []
    return module.globals["f"]


def store(line, name="value"):
    if not line:
        return ""
    return f"%{name} = zext i1 %c to i32, {at(line)}\n store i32 %{name}, ptr %x, {at(line)}"


def phi_locations(body):
    text = f"define i32 @f(i1 %c) !dbg !3 {{\nentry:\n  %x = alloca i32\n{body}"
    function = run(f"{text}\n %r = load i32, ptr %x, {at(20)}\n ret i32 %r, {at(20)} }}", "mem2reg")
    phis = [phi for block in function.blocks for phi in block.phis()]
    return {phi.block.name: phi.loc.line or phi.loc.kind for phi in phis}


def branch(first, second):
    return f"br i1 %c, label %{first}, label %{second}, {at(2)}"


@pytest.mark.parametrize(
    ("left", "right", "expected"),
    [
        (4, 4, 4),
        (4, 6, Kind.MERGED),
        (0, 6, Kind.COMPILER_GENERATED),
        (4, 0, Kind.COMPILER_GENERATED),
    ],
)
def test_a_phi_merges_the_locations_of_its_stores(left, right, expected):
    body = f"""{branch("left", "right")}
        left: {store(left, "other")}
            br label %join
        right: {store(right)}
            br label %join
        join:"""
    assert phi_locations(body) == {"join": expected}


@pytest.mark.parametrize(("innermost", "expected"), [(4, 4), (6, Kind.MERGED)])
def test_a_store_reaches_phis_through_any_number_of_back_edges(innermost, expected):
    body = f"""store i32 0, ptr %x, {at(4)}
            br label %outer
        outer: {branch("middle", "exit")}
        middle: {branch("inner", "outer")}
        inner: {branch("deepest", "middle")}
        deepest: {branch("body", "inner")}
        body: {store(innermost)}
            br label %deepest
        exit:"""
    headers = ["outer", "middle", "inner", "deepest"]
    assert phi_locations(body) == dict.fromkeys(headers, expected)


FUNCTIONS = """
!10 = distinct !DISubprogram(name: "g", file: !1, line: 10, spFlags: DISPFlagDefinition, unit: !0)
!20 = distinct !DISubprogram(name: "h", file: !1, line: 20, spFlags: DISPFlagDefinition, unit: !0)
!11 = !DILocalVariable(name: "v", scope: !10)
define internal i32 @h(i32 %w) !dbg !20 {
  %deep = xor i32 %w, 1, !dbg !DILocation(line: 21, scope: !20)
  ret i32 %deep, !dbg !DILocation(line: 22, scope: !20)
}
define internal i32 @g(i32 %v) !dbg !10 {
    #dbg_value(i32 %v, !11, !DIExpression(), !DILocation(line: 10, scope: !10))
  %own = add i32 %v, 1, !dbg !DILocation(line: 11, column: 7, scope: !10, atomGroup: 2, atomRank: 1)
  %moved = mul i32 %own, 3, !dbg dropped(licm)
  %zero = shl i32 %moved, 3, !dbg !DILocation(line: 0, scope: !10) merged(cse)
  %inner = call i32 @h(i32 %zero), !dbg !DILocation(line: 12, scope: !10)
  ret i32 %inner, !dbg !DILocation(line: 13, scope: !10)
}
define internal i32 @nodebug(i32 %u) {
  %plain = sub i32 %u, 1
  ret i32 %plain
}
"""
CALL = ", !dbg !DILocation(line: 5, column: 3, scope: !3, atomGroup: 1, atomRank: 1)"


def inlined(callee, call_loc=CALL, debug_info="!dbg !3"):
    ending = f", {at(6)}" if debug_info else ""
    caller = f"""define i32 @f(i32 %a) {debug_info} {{
        %r = call i32 @{callee}(i32 %a){call_loc}
        ret i32 %r{ending} }}"""
    return run(caller + FUNCTIONS, "mark-statements", "inline")


def chain(loc):
    return [(frame.scope.string("name"), frame.line) for frame in loc.frames()]


def test_a_clone_keeps_its_location_under_the_call():
    function = inlined("g")
    own, zero, deep = (named(function, name).loc for name in ("own", "zero", "deep"))
    assert chain(own) == [("f", 5), ("g", 11)]
    assert (own.column, own.atom_group, own.atom_rank) == (7, 2, 1)
    assert (own.inlined_at.loc.column, own.inlined_at.loc.atom_group) == (3, 0)
    assert (chain(zero), zero.kind, zero.pass_name) == ([("f", 5), ("g", 0)], Kind.MERGED, "cse")
    assert chain(deep) == [("f", 5), ("g", 12), ("h", 21)]
    assert deep.inlined_at.loc.inlined_at is own.inlined_at


def test_records_are_cloned_and_a_marker_stands_for_the_opening_line():
    records = named(inlined("g"), "own").records
    assert [(record.kind, chain(record.loc)) for record in records] == [
        ("value", [("f", 5), ("g", 10)]),
        ("stmt", [("f", 5), ("g", 10)]),
        ("stmt", [("f", 5), ("g", 11)]),
    ]


def test_a_clone_without_a_location_keeps_its_reason():
    loc = named(inlined("g"), "moved").loc
    assert (loc.is_empty, loc.kind, loc.pass_name) == (True, Kind.DROPPED, "licm")


def test_code_without_debug_info_is_part_of_the_calling_line():
    loc = named(inlined("nodebug"), "plain").loc
    assert (chain(loc), loc.column, loc.atom_group) == ([("f", 5)], 3, 0)


def test_a_call_without_a_location_still_ends_the_chain_in_the_caller():
    loc = named(inlined("g", call_loc=", !dbg compiler_generated(test)"), "own").loc
    assert chain(loc) == [("f", 0), ("g", 11)]
    assert loc.inlined_at.loc.kind is Kind.COMPILER_GENERATED


def test_a_caller_without_debug_info_drops_the_lines_and_records():
    own = named(inlined("g", call_loc="", debug_info=""), "own")
    assert (own.loc.is_empty, own.loc.kind, own.loc.pass_name) == (True, Kind.DROPPED, "inline")
    assert own.records is None
