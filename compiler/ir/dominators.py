"""Dominators and dominance frontiers, by the iterative method of Cooper, Harvey and Kennedy."""

from collections.abc import Iterable
from functools import cached_property

from compiler.ir.block import Block
from compiler.ir.cfg import reverse_postorder
from compiler.ir.module import Function


class DominatorTree:
    """Covers the reachable blocks, which `blocks` lists in reverse postorder."""

    def __init__(self, function: Function) -> None:
        self.blocks = reverse_postorder(function)
        self._index = {block: index for index, block in enumerate(self.blocks)}
        self._predecessors = [
            [self._index[source] for source in block.predecessors if source in self._index]
            for block in self.blocks
        ]
        self._parents = _immediate_dominators(self._predecessors)

    def is_reachable(self, block: Block) -> bool:
        return block in self._index

    def parent(self, block: Block) -> Block | None:
        """The immediate dominator; None for the entry block."""
        index = self._index[block]
        return self.blocks[self._parents[index]] if index else None

    @cached_property
    def children(self) -> dict[Block, list[Block]]:
        children: dict[Block, list[Block]] = {block: [] for block in self.blocks}
        for index in range(1, len(self.blocks)):
            children[self.blocks[self._parents[index]]].append(self.blocks[index])
        return children

    def dominates(self, first: Block, second: Block) -> bool:
        """A block dominates itself. False if either is unreachable."""
        subtree, inner = self._subtrees.get(first), self._subtrees.get(second)
        return subtree is not None and inner is not None and inner.start in subtree

    def edge_dominates(self, source: Block, target: Block, block: Block) -> bool:
        """Whether every path to `block` takes the edge from `source` to `target`."""
        others = [
            other for other in target.predecessors if other is not source and other in self._index
        ]
        return self.dominates(target, block) and all(
            self.dominates(target, other) for other in others
        )

    def iterated_frontier(self, blocks: Iterable[Block]) -> list[Block]:
        """Where definitions in `blocks` meet others, in reverse postorder."""
        found: set[int] = set()
        worklist = [self._index[block] for block in blocks if block in self._index]
        while worklist:
            for index in self._frontiers[worklist.pop()]:
                if index not in found:
                    found.add(index)
                    worklist.append(index)
        return [self.blocks[index] for index in sorted(found)]

    @cached_property
    def _subtrees(self) -> dict[Block, range]:
        """For each block, the preorder numbers of the blocks that it dominates."""
        count = len(self.blocks)
        sizes = [1] * count
        for index in range(count - 1, 0, -1):
            sizes[self._parents[index]] += sizes[index]
        next_free = [1] * count
        subtrees = {self.blocks[0]: range(count)}
        for index in range(1, count):
            start = next_free[self._parents[index]]
            next_free[self._parents[index]] += sizes[index]
            next_free[index] = start + 1
            subtrees[self.blocks[index]] = range(start, start + sizes[index])
        return subtrees

    @cached_property
    def _frontiers(self) -> list[list[int]]:
        frontiers: list[list[int]] = [[] for _ in self.blocks]
        for index, predecessors in enumerate(self._predecessors):
            for runner in predecessors:
                # A block that has this one already has passed it on to its own dominators.
                while runner != self._parents[index] and frontiers[runner][-1:] != [index]:
                    frontiers[runner].append(index)
                    runner = self._parents[runner]
        return frontiers


def _immediate_dominators(predecessors: list[list[int]]) -> list[int]:
    """Blocks are numbered in reverse postorder, so a dominator has the smaller number."""
    unknown = -1
    parents = [0] + [unknown] * (len(predecessors) - 1)
    # Going from the deepest predecessor up keeps a long chain of early exits linear.
    predecessors = [sorted(sources, reverse=True) for sources in predecessors]
    changed = True
    while changed:
        changed = False
        for index in range(1, len(predecessors)):
            common = unknown
            for other in predecessors[index]:
                if parents[other] == unknown:
                    continue
                while common not in (unknown, other):
                    if common > other:
                        common = parents[common]
                    else:
                        other = parents[other]
                common = other
            changed |= parents[index] != common
            parents[index] = common
    return parents
