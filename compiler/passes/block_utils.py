"""Changes to the shape of the CFG. Each keeps phis, debug records and locations right."""

from collections.abc import Collection, Sequence
from functools import reduce

from compiler.ir import step
from compiler.ir.block import Block
from compiler.ir.builder import Builder
from compiler.ir.cfg import is_critical_edge, reverse_postorder
from compiler.ir.constants import poison, zero
from compiler.ir.debug_loc import DebugLoc
from compiler.ir.instruction import Instruction, at_end
from compiler.ir.instructions import Terminator
from compiler.ir.module import Function
from compiler.ir.opcodes import Opcode
from compiler.ir.types import TOKEN


def is_jump(terminator: Terminator) -> bool:
    return terminator.opcode == Opcode.BR and not terminator.operands


def can_redirect(terminator: Terminator) -> bool:
    """Whether its edges may be sent elsewhere. An indirectbr goes where its operand says."""
    return terminator.opcode in (Opcode.BR, Opcode.SWITCH)


def remove_predecessor(block: Block, predecessor: Block) -> None:
    for phi in block.phis():
        phi.remove_incoming(predecessor)


def rename_predecessor(block: Block, old: Block, new: Block) -> None:
    for phi in block.phis():
        phi.blocks[phi.blocks.index(old)] = new


def replace_terminator(block: Block, new: Terminator) -> None:
    """End the block with `new`, whose targets are among the old ones. It keeps the location."""
    old = block.terminator
    for successor in block.successors:
        if new not in successor.edges:
            remove_predecessor(successor, block)
    if old.users:
        old.replace_all_uses_with(zero(TOKEN) if old.type is TOKEN else poison(old.type))
    old.erase()
    Builder(at_end(block), old.loc).insert(new)
    if is_jump(new):
        step.current.note_implied(block, new.targets[0])


def make_unreachable(block: Block) -> None:
    replace_terminator(block, Terminator(Opcode.UNREACHABLE, [], []))


def detach_dead_blocks(blocks: Collection[Block]) -> None:
    """Empty the blocks down to `unreachable`. Only they may lead to one another."""
    for block in blocks:
        for exit in _funclet_exits(block):
            make_unreachable(exit.block)
    for block in blocks:
        make_unreachable(block)
    for block in blocks:
        for inst in block.instructions()[-2::-1]:
            inst.replace_with(zero(TOKEN) if inst.type is TOKEN else poison(inst.type))
        for record in block.take_records(block.last) or ():
            record.release()


def _funclet_exits(block: Block) -> list[Instruction]:
    """The catchrets and cleanuprets that need the block's pad, wherever they are.

    This is a copy of the use list, because replacing one of them takes it off that list.
    """
    pad = block.first_non_phi
    if pad.opcode not in (Opcode.CATCHPAD, Opcode.CLEANUPPAD):
        return []
    return [user for user in pad.users if user.opcode in (Opcode.CATCHRET, Opcode.CLEANUPRET)]


def delete_dead_blocks(function: Function, blocks: Collection[Block]) -> None:
    """Delete blocks to which only they lead. One whose address is taken stays, emptied."""
    detach_dead_blocks(blocks)
    for block in blocks:
        if block.address is None:
            block.terminator.erase()
    sweep_empty_blocks(function)


def delete_empty_block(block: Block) -> None:
    """Delete a bypassed block that holds only its jump. It is left for `sweep_empty_blocks`."""
    jump = block.terminator
    remove_predecessor(jump.targets[0], block)
    for record in block.take_records(jump) or ():
        record.release()
    jump.erase()


def sweep_empty_blocks(function: Function) -> None:
    """Take the blocks that have no instructions off the list, all in one go."""
    function.blocks = [block for block in function.blocks if block.first is not None]


def remove_unreachable_blocks(function: Function) -> bool:
    reachable = set(reverse_postorder(function))
    dead = [block for block in function.blocks if block not in reachable]
    if all(block.address is not None and _is_emptied(block) for block in dead):
        return False
    delete_dead_blocks(function, dead)
    return True


def _is_emptied(block: Block) -> bool:
    return block.first is block.last and block.terminator.opcode == Opcode.UNREACHABLE


def can_split_edge(source: Block, target: Block) -> bool:
    """No block can stand in front of a pad, or between an indirectbr and its target."""
    return source.terminator.opcode != Opcode.INDIRECTBR and not target.is_pad


def split_edge(source: Block, target: Block) -> Block:
    """Put a new block on the edges from `source` to `target`, and return it.

    This serves for `callbr` too: its assembly names targets by position, not by address.
    The new jump has the location of the branch that it completes.
    """
    assert can_split_edge(source, target)
    branch = source.terminator
    middle = source.function.add_block(_derived_name(target, "split"), after=source)
    branch.replace_target(target, middle)
    Builder(at_end(middle), branch.loc.without_atom()).jump(target)
    rename_predecessor(target, source, middle)
    step.current.note_implied(middle, source, target)
    return middle


def split_critical_edges(function: Function) -> bool:
    """Split every critical edge that can be split."""
    edges = [
        (source, target)
        for source in function.blocks
        for target in source.successors
        if is_critical_edge(source, target) and can_split_edge(source, target)
    ]
    for source, target in edges:
        split_edge(source, target)
    return bool(edges)


def split_callbr_edges(function: Function) -> None:
    """Give each way out of an `asm goto` a block without phis, in which to take its outputs."""
    for source in list(function.blocks):
        if source.terminator.opcode == Opcode.CALLBR:
            for target in reversed(source.successors):
                if len(target.edges) > 1 or target.phis():
                    split_edge(source, target)


def split_predecessors(block: Block, predecessors: Sequence[Block], suffix: str) -> Block:
    """Route the edges from `predecessors` through one new block, placed in front of `block`."""
    function = block.function
    middle = Block(function, _derived_name(block, suffix))
    function.blocks.insert(function.blocks.index(block), middle)
    for phi in block.phis():
        values = [phi.value_from(source) for source in predecessors]
        merged = values[0]
        if len(set(values)) > 1:
            merged = Builder(at_end(middle), phi.loc).phi(phi.type)
            for value, source in zip(values, predecessors, strict=True):
                merged.add_incoming(value, source)
        for source in predecessors:
            phi.remove_incoming(source)
        phi.add_incoming(merged, middle)
    for source in predecessors:
        source.terminator.replace_target(block, middle)
    loc = merged_location([source.terminator for source in predecessors])
    jump = Builder(at_end(middle), loc.without_atom()).jump(block)
    step.current.note_shared(jump, *(source.terminator.loc for source in predecessors))
    step.current.note_implied(middle, block)
    return middle


def split_block(first_moved: Instruction, name: str = "") -> Block:
    """Move an instruction, its records and all behind it to a new block, which is returned.

    The old block is left without a terminator.
    """
    block = first_moved.block
    tail = block.function.add_block(name, after=block)
    for successor in block.successors:
        rename_predecessor(successor, block, tail)
    _move_tail(first_moved, tail)
    step.current.note_implied(tail, block)
    return tail


def can_merge_into_predecessor(block: Block) -> bool:
    if len(block.edges) != 1 or block.address is not None:
        return False
    (edge,) = block.edges
    return is_jump(edge) and edge.block is not block


def merge_into_predecessor(block: Block) -> None:
    """Append the block to its only predecessor. It is left empty, for `sweep_empty_blocks`."""
    (jump,) = block.edges
    predecessor = jump.block
    for phi in block.phis():
        phi.replace_with(phi.operands[0])
    for successor in block.successors:
        rename_predecessor(successor, block, predecessor)
    jump.erase()
    _move_tail(block.first_non_phi, predecessor)
    step.current.note_implied(predecessor, block)


def _move_tail(first: Instruction, destination: Block) -> None:
    """Move `first` and all behind it, with their records, to the end of `destination`."""
    source = first.block
    waiting = destination.take_records(None)
    if waiting:
        source.add_records(first, waiting, ahead=True)
    last, source.last = source.last, first.prev
    if first.prev is None:
        source.first = None
    else:
        first.prev.next = None
    first.prev = destination.last
    if destination.last is None:
        destination.first = first
    else:
        destination.last.next = first
    destination.last = last
    inst: Instruction | None = first
    while inst is not None:
        inst.parent = destination
        inst = inst.next


def merged_location(instructions: Sequence[Instruction]) -> DebugLoc:
    """The location of one instruction that stands for all of these."""
    return reduce(DebugLoc.merge, [inst.loc for inst in instructions])


def _derived_name(block: Block, suffix: str) -> str:
    return f"{block.name}.{suffix}" if block.name else ""
