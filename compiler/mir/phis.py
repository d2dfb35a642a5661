"""Leaving SSA form: phis become copies."""

from compiler.ir.debug_loc import DebugLoc
from compiler.mir import opcodes as G
from compiler.mir.function import Block, Function, Instr


def eliminate_phis(function: Function) -> None:
    """Give each phi a register that its predecessors write and only it reads.

    That is right whatever the phis of a block read from each other. The register allocator
    coalesces the copies that were not needed. Keeps the CFG.
    """
    copies: dict[Block, list[Instr]] = {}
    for block in function.blocks:
        for phi in block.instructions:
            if phi.opcode != G.PHI:
                continue
            carrier = function.new_register(phi.defs[0].type)
            for value, predecessor in zip(phi.uses, phi.detail, strict=True):
                copy = Instr(G.COPY, (carrier,), (value,), None, _copy_location(phi, predecessor))
                copies.setdefault(predecessor, []).append(copy)
            phi.opcode, phi.uses, phi.detail = G.COPY, (carrier,), None

    for block, added in copies.items():
        terminator = block.instructions[-1]
        # The records read the values before the copies can overwrite them.
        added[0].records, terminator.records = terminator.records, None
        block.instructions[-1:] = [*added, terminator]


def _copy_location(phi: Instr, predecessor: Block) -> DebugLoc:
    """The copy is part of taking the edge, but not the step that a debugger stops at."""
    loc = predecessor.instructions[-1].loc
    # In front of a loop's test or a computed goto, it also runs on the way to other blocks.
    if len(predecessor.successors) == 1:
        loc = loc.or_else(phi.loc)
    return loc.without_atom()
