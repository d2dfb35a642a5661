"""Copying a block into one of its predecessors: the heart of rotation and of jump threading."""

from collections.abc import Callable

from compiler.ir import step
from compiler.ir.block import Block
from compiler.ir.builder import Builder
from compiler.ir.debug_loc import DebugLoc, InlineSite
from compiler.ir.debug_records import VALUE, DebugRecord
from compiler.ir.instruction import Instruction, at_end
from compiler.ir.module import Function
from compiler.ir.values import Value
from compiler.passes.block_utils import is_jump, remove_predecessor
from compiler.passes.records import (
    add_records_at_start,
    make_optimized_out,
    records_in,
)
from compiler.passes.ssa_updater import SSAUpdater


class _FreshAtoms:
    """Gives a copy atom groups of its own, so that stepping stops in both copies."""

    def __init__(self, function: Function) -> None:
        self._function = function
        self._groups: dict[tuple[InlineSite | None, int], int] = {}

    def __call__(self, loc: DebugLoc) -> DebugLoc:
        if not loc.atom_group:
            return loc
        key = (loc.inlined_at, loc.atom_group)
        if key not in self._groups:
            self._groups[key] = self._function.new_atom_group()
        return loc._replace(atom_group=self._groups[key])


def copy_into_predecessor(
    block: Block,
    predecessor: Block,
    is_available: Callable[[Instruction], bool],
    only_to: Block | None = None,
) -> None:
    """Replace the predecessor's jump to `block` by a copy of that block, with its records.

    The copy keeps lines and ranks, in fresh atom groups. A copied record gets poison if its value
    is not computed yet: if it comes later in the block, or is elsewhere and not `is_available`.
    If it is known where the copy will branch, give that block as `only_to`.
    """
    assert is_jump(predecessor.terminator)
    values: dict[Value, Value] = {phi: phi.value_from(predecessor) for phi in block.phis()}
    remove_predecessor(block, predecessor)
    predecessor.terminator.erase()
    step.current.note_implied(predecessor, block)
    fresh = _FreshAtoms(block.function)
    for inst in block.instructions()[len(values) :]:
        copy = inst.clone([values.get(operand, operand) for operand in inst.operands])
        copy.loc = fresh(inst.loc)
        copy.records = [record.copy() for record in inst.records or ()] or None
        for record in copy.records or ():
            value = record.value
            if value in values:
                record.set_value(values[value])
            elif isinstance(value, Instruction) and (
                value.parent is block or not is_available(value)
            ):
                make_optimized_out(record)
        predecessor.append(copy)
        values[inst] = copy
    if only_to is not None:
        branch = predecessor.terminator
        branch.erase()
        Builder(at_end(predecessor), branch.loc).jump(only_to)
        step.current.note_implied(predecessor, only_to)
    for successor in predecessor.successors:
        for phi in successor.phis():
            value = phi.value_from(block)
            phi.add_incoming(values.get(value, value), predecessor)
    updater = SSAUpdater(block, predecessor, values)
    updater.update()
    for successor in predecessor.successors:
        if len(successor.edges) == 2:
            add_records_at_start(successor, _records_for_phis(block, successor, updater))


def _records_for_phis(block: Block, join: Block, updater: SSAUpdater) -> list[DebugRecord]:
    """The two copies leave a variable in different values. Where they meet, it is their phi."""
    assignments = [record for record in records_in(block) if record.kind == VALUE]
    last = {(record.instance, record.expression.fragment): record for record in assignments}
    records = []
    for record in assignments:
        # Replaying all of them in order keeps overlapping fragments right.
        if last[record.instance, record.expression.fragment] is not record:
            continue
        copy = record.copy()
        if isinstance(record.value, Instruction) and record.value.parent is block:
            phi = updater.phi_for(record.value, join)
            if phi is None:
                make_optimized_out(copy)
            else:
                copy.set_value(phi)
        records.append(copy)
    return records
