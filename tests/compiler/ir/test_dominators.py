"""Dominators, frontiers and loops, against their definitions, on random graphs."""

from hypothesis import given, settings, strategies

from compiler.analysis.loops import find_loops
from compiler.ir.dominators import DominatorTree
from tests.compiler.ir.support import parse_function

SIZE = 8
GRAPHS = strategies.lists(
    strategies.lists(strategies.integers(1, SIZE - 1), max_size=3), min_size=SIZE, max_size=SIZE
)


def function_of(graph):
    lines = []
    for index, targets in enumerate(graph):
        labels = ", ".join(f"label %b{target}" for target in targets)
        lines.append(f"b{index}: indirectbr ptr null, [{labels}]")
    return parse_function("define void @f() {\n" + "\n".join(lines) + "\n}")


def reachable(start, avoiding=None):
    seen = set()
    worklist = [start]
    while worklist:
        block = worklist.pop()
        if block not in seen and block is not avoiding:
            seen.add(block)
            worklist += block.successors
    return seen


@given(GRAPHS)
@settings(deadline=None)
def test_a_dominator_is_on_every_path(graph):
    function = function_of(graph)
    tree = DominatorTree(function)
    live = reachable(function.entry)
    for first in function.blocks:
        dominated = {block for block in function.blocks if tree.dominates(first, block)}
        assert dominated == live - reachable(function.entry, avoiding=first)


@given(GRAPHS)
@settings(deadline=None)
def test_the_frontier_is_where_dominance_ends(graph):
    tree = DominatorTree(function_of(graph))

    def frontier(block):
        dominated = {other for other in tree.blocks if tree.dominates(block, other)}
        return {to for source in dominated for to in source.successors} - (dominated - {block})

    for block in tree.blocks:
        expected = frontier(block)
        for _ in range(SIZE):
            expected = expected.union(*map(frontier, expected))
        assert set(tree.iterated_frontier([block])) == expected


@given(GRAPHS)
@settings(deadline=None)
def test_a_loop_is_what_reaches_a_latch_without_the_header(graph):
    tree = DominatorTree(function_of(graph))
    loops = {loop.header: loop for loop in find_loops(tree)}
    for header in tree.blocks:
        latches = {block for block in header.predecessors if tree.dominates(header, block)}
        assert (header in loops) == bool(latches)
        if latches:
            body = {block for block in tree.blocks if reachable(block, header) & latches}
            assert set(loops[header].blocks) == body | {header}
            assert loops[header].depth == sum(header in loop.blocks for loop in loops.values())
