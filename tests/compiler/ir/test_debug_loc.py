import itertools

import pytest

from compiler.ir import step
from compiler.ir.debug_loc import DebugLoc, InlineSite, Kind
from compiler.ir.metadata import Node

FILE = Node("DIFile", {"filename": "a.c", "directory": "/src"})
CALLER = Node("DISubprogram", {"file": FILE, "scope": FILE})
CALLEE = Node("DISubprogram", {"file": FILE, "scope": FILE})
OUTER = Node("DILexicalBlock", {"scope": CALLER})
LEFT = Node("DILexicalBlock", {"scope": OUTER})
RIGHT = Node("DILexicalBlock", {"scope": OUTER})

REAL = DebugLoc.at(3, 1, CALLER)
UNEXPLAINED = DebugLoc.unexplained()
ANNOTATED = [
    DebugLoc.compiler_generated(),
    DebugLoc.dropped(),
    DebugLoc.unknown(),
    DebugLoc.temporary(),
]


@pytest.fixture(autouse=True)
def _in_a_pass():
    with step.running("test"):
        yield


def test_an_annotation_remembers_its_pass():
    with step.running("licm"):
        loc = DebugLoc.dropped()
    assert (loc.kind, loc.pass_name, DebugLoc.dropped().pass_name) == (Kind.DROPPED, "licm", "test")


@pytest.mark.parametrize("annotated", ANNOTATED)
def test_or_else_and_merge_go_opposite_ways(annotated):
    line_zero = DebugLoc.line_zero(Kind.MERGED, CALLER)
    for real in (REAL, line_zero):
        for better, worse in itertools.combinations([real, annotated, UNEXPLAINED], 2):
            assert better.or_else(worse) == worse.or_else(better) == better
            assert better.merge(worse) == worse.merge(better) == worse


def test_the_receiver_wins_a_tie():
    for first, second in [ANNOTATED[:2], (REAL, DebugLoc.at(9, 9, CALLER))]:
        assert (first.or_else(second), second.or_else(first)) == (first, second)


def test_different_lines_merge_to_line_zero_in_the_common_scope():
    merged = DebugLoc.at(3, 5, LEFT).merge(DebugLoc.at(4, 5, RIGHT))
    assert merged == DebugLoc(0, 0, OUTER, kind=Kind.MERGED, pass_name="test")
    assert not merged.is_empty


def test_line_and_column_are_kept_where_equal():
    assert DebugLoc.at(3, 5, LEFT).merge(DebugLoc.at(3, 6, RIGHT)) == DebugLoc.at(3, 0, OUTER)
    assert DebugLoc.at(3, 5, LEFT).merge(DebugLoc.at(3, 5, OUTER)) == DebugLoc.at(3, 5, OUTER)


def test_equal_numbers_in_different_files_are_different_lines():
    header = Node("DIFile", {"filename": "body.inc"})
    included = Node("DILexicalBlockFile", {"scope": CALLER, "file": header})
    assert DebugLoc.at(3, 1, included).merge(REAL).line == 0


def test_inlined_code_and_its_caller_meet_at_the_call():
    inlined = DebugLoc.at(20, 1, CALLEE, InlineSite(DebugLoc.at(3, 7, LEFT)))
    assert inlined.merge(DebugLoc.at(3, 1, RIGHT)) == DebugLoc.at(3, 0, OUTER)


def test_one_inlined_copy_keeps_its_site():
    site = InlineSite(REAL)
    merged = DebugLoc.at(20, 1, CALLEE, site).merge(DebugLoc.at(21, 1, CALLEE, site))
    assert (merged.line, merged.scope, merged.inlined_at) == (0, CALLEE, site)


def test_two_inlined_copies_keep_the_line_and_merge_the_calls():
    first = DebugLoc.at(20, 1, CALLEE, InlineSite(DebugLoc.at(3, 1, LEFT)))
    second = DebugLoc.at(20, 1, CALLEE, InlineSite(DebugLoc.at(4, 1, RIGHT)))
    frames = first.merge(second).frames()
    assert [(loc.line, loc.scope) for loc in frames] == [(0, OUTER), (20, CALLEE)]


def test_a_merge_on_one_line_keeps_the_best_atom():
    merged = REAL._replace(atom_group=4, atom_rank=2).merge(
        REAL._replace(atom_group=9, atom_rank=1)
    )
    assert (merged.atom_group, merged.atom_rank) == (9, 1)


def test_a_merge_carries_the_lines_that_it_gave_up_and_changes_nothing_else():
    merged = REAL.merge(DebugLoc.at(40, 1, CALLER)).merge(DebugLoc.at(50, 1, CALLER))
    assert {line.line for line in merged.merged_lines} == {REAL.line, 40, 50}
    assert (step.current.merged, step.current.shared) == ([], {})
