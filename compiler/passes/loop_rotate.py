"""Turn `while (c) body` into `if (c) do body while (c)`, which saves a jump on every trip.

The header is copied into the preheader, with its records and in fresh atom groups, and the
original becomes the end of the loop. A loop is rotated once: one that already leaves from its
latch is left alone. Then the ways out of each small loop go behind it, so that no trip has to jump
over them.
"""

from compiler.analysis.loops import Loop, find_loops
from compiler.ir.block import Block
from compiler.ir.constants import InlineAsm
from compiler.ir.dominators import DominatorTree
from compiler.ir.instruction import Instruction
from compiler.ir.instructions import CallSite
from compiler.ir.module import Function
from compiler.ir.opcodes import Opcode
from compiler.ir.types import TOKEN
from compiler.passes.block_copy import copy_into_predecessor
from compiler.passes.block_utils import (
    can_merge_into_predecessor,
    can_redirect,
    merge_into_predecessor,
    split_edge,
    split_predecessors,
    sweep_empty_blocks,
)
from compiler.passes.loop_utils import add_to_loops, ensure_preheader

_MAX_HEADER_SIZE = 16
_MAX_BLOCKS_TO_REORDER = 32


def run(function: Function) -> None:
    old_headers = []
    loops = find_loops(DominatorTree(function))
    for loop in loops:
        if can_rotate(loop) and (preheader := ensure_preheader(loop)):
            rotate(loop, preheader)
            old_headers.append(loop.header)
    for header in old_headers:
        if can_merge_into_predecessor(header):
            merge_into_predecessor(header)
    sweep_empty_blocks(function)
    _move_exits_behind(loops, function.blocks)


def _move_exits_behind(loops: list[Loop], blocks: list[Block]) -> None:
    position = {block: index for index, block in enumerate(blocks)}
    for loop in loops:
        places = [position[block] for block in loop.blocks if block in position]
        start = min(places)
        # An unlikely block of the loop is far away, and stays there.
        end = max(place for place in places if place < start + _MAX_BLOCKS_TO_REORDER) + 1
        blocks[start:end] = sorted(blocks[start:end], key=lambda block: block not in loop.blocks)
        position.update(zip(blocks[start:end], range(start, end), strict=True))


def can_rotate(loop: Loop) -> bool:
    header = loop.header
    if header.terminator.opcode != Opcode.BR or not loop.is_exiting(header) or header.is_pad:
        return False
    latches = loop.latches
    if header.address is not None or not all(can_redirect(latch.terminator) for latch in latches):
        return False
    if header in latches or (len(latches) == 1 and loop.is_exiting(latches[0])):
        return False
    body = header.instructions()[len(header.phis()) :]
    return len(body) <= _MAX_HEADER_SIZE and all(map(_can_duplicate, body))


def _can_duplicate(inst: Instruction) -> bool:
    if isinstance(inst, CallSite):
        # Assembly may define a label.
        is_unique = inst.has_attribute("noduplicate") or inst.has_attribute("convergent")
        return not is_unique and not isinstance(inst.callee, InlineAsm) and inst.type is not TOKEN
    return inst.opcode != Opcode.ALLOCA


def rotate(loop: Loop, preheader: Block) -> None:
    header = loop.header
    if len(loop.latches) > 1:
        add_to_loops(split_predecessors(header, loop.latches, "latch"), loop)
    # With the header's two copies as their only predecessors, the successors can say which
    # value each variable has.
    for successor in header.successors:
        if len(successor.edges) > 1:
            around = [outer for outer in loop.and_enclosing() if successor in outer.blocks]
            add_to_loops(split_edge(header, successor), around[0] if around else None)
    copy_into_predecessor(header, preheader, lambda value: value.parent not in loop.blocks)
    blocks = header.function.blocks
    blocks.remove(header)
    blocks.insert(blocks.index(loop.latches[0]) + 1, header)
