"""Orders and reachability in the control-flow graph."""

from compiler.ir.block import Block
from compiler.ir.module import Function


def reverse_postorder(function: Function) -> list[Block]:
    """The reachable blocks, each before its successors except along back edges.

    A block's first successor comes before its later ones, which keeps the order of the source.
    """
    postorder = []
    seen = {function.entry}
    stack = [(function.entry, reversed(function.entry.terminator.targets))]
    while stack:
        block, successors = stack[-1]
        for successor in successors:
            if successor not in seen:
                seen.add(successor)
                stack.append((successor, reversed(successor.terminator.targets)))
                break
        else:
            postorder.append(block)
            stack.pop()
    return postorder[::-1]


def is_critical_edge(source: Block, target: Block) -> bool:
    """Whether neither block can hold code that runs on this edge alone."""
    return len(target.edges) > 1 and any(other is not target for other in source.terminator.targets)
