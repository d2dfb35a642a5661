"""Gives loops the shape that the loop passes work on, keeping `Loop.blocks` up to date."""

from compiler.analysis.loops import Loop
from compiler.ir.block import Block
from compiler.passes.block_utils import can_redirect, split_predecessors


def ensure_preheader(loop: Loop) -> Block | None:
    """The loop's preheader, made now if need be. None if a computed goto enters the loop."""
    preheader = loop.preheader
    if preheader is None:
        entering = loop.entering_blocks
        if not entering or not all(can_redirect(block.terminator) for block in entering):
            return None
        preheader = split_predecessors(loop.header, entering, "preheader")
        add_to_loops(preheader, loop.parent)
    return preheader


def add_to_loops(block: Block, innermost: Loop | None) -> None:
    for loop in innermost.and_enclosing() if innermost is not None else ():
        loop.blocks[block] = None
