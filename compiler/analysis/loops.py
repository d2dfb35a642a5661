"""Natural loops."""

from __future__ import annotations

from compiler.ir.block import Block
from compiler.ir.dominators import DominatorTree
from compiler.ir.instruction import Instruction
from compiler.ir.opcodes import Opcode


class Loop:
    """`blocks` is an ordered set, in reverse postorder, that includes the inner loops' blocks."""

    def __init__(self, header: Block) -> None:
        self.header = header
        self.parent: Loop | None = None
        self.blocks: dict[Block, None] = {}

    @property
    def depth(self) -> int:
        """1 for an outermost loop."""
        return len(self.and_enclosing())

    @property
    def latches(self) -> list[Block]:
        return [block for block in self.header.predecessors if block in self.blocks]

    @property
    def entering_blocks(self) -> list[Block]:
        return [block for block in self.header.predecessors if block not in self.blocks]

    @property
    def preheader(self) -> Block | None:
        """The only block that enters the loop, if it does nothing else."""
        entering = self.entering_blocks
        if len(entering) != 1:
            return None
        terminator = entering[0].terminator
        return entering[0] if terminator.opcode == Opcode.BR and not terminator.operands else None

    def is_exiting(self, block: Block) -> bool:
        return any(target not in self.blocks for target in block.terminator.targets)

    def and_enclosing(self) -> list[Loop]:
        loops = [self]
        while (parent := loops[-1].parent) is not None:
            loops.append(parent)
        return loops

    def instructions(self) -> list[Instruction]:
        return [inst for block in self.blocks for inst in block.instructions()]


def find_loops(tree: DominatorTree) -> list[Loop]:
    """Every loop, inner before outer. A cycle with several entries is not a loop."""
    loops = []
    innermost: dict[Block, Loop] = {}
    for header in reversed(tree.blocks):
        worklist = [block for block in header.predecessors if tree.dominates(header, block)]
        if not worklist:
            continue
        loop = innermost[header] = Loop(header)
        loops.append(loop)
        while worklist:
            block = worklist.pop()
            if block in innermost:
                inner = innermost[block].and_enclosing()[-1]
                if inner is loop:
                    continue
                inner.parent = loop
                block = inner.header
            else:
                innermost[block] = loop
            worklist += [source for source in block.predecessors if tree.is_reachable(source)]
    for block in tree.blocks:
        if block in innermost:
            for loop in innermost[block].and_enclosing():
                loop.blocks[block] = None
    return loops
