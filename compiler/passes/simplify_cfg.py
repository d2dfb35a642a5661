"""Simplify the CFG, until no rule applies.

- A branch whose outcome is known becomes a jump, and unreachable blocks go.
- A block is merged into a predecessor that only jumps to it, and an empty block is bypassed.
- A predecessor that decides a block's branch goes straight to the outcome.
- Work that both arms of a branch begin with is hoisted, and its two locations are merged.
- A branch around at most one cheap instruction becomes a select. That instruction now runs on
  both paths, so its location is dropped.
"""

from typing import cast

from compiler.analysis.effects import is_pure
from compiler.ir import step
from compiler.ir.block import Block
from compiler.ir.builder import Builder
from compiler.ir.cfg import reverse_postorder
from compiler.ir.constants import TRUE, Constant, ConstantInt, Undef, zero
from compiler.ir.instruction import Instruction, before
from compiler.ir.instructions import Compare, Load, Phi, Switch, Terminator
from compiler.ir.module import Function
from compiler.ir.opcodes import Opcode
from compiler.ir.types import I1, I8, I16, I32, I64, PTR
from compiler.ir.values import Value
from compiler.passes import block_utils
from compiler.passes.block_copy import copy_into_predecessor
from compiler.passes.block_utils import can_redirect, is_jump, replace_terminator
from compiler.passes.folding import fold, fold_compare, only_incoming_value
from compiler.passes.records import erase_and_salvage, move_records_to_join

_CHEAP = frozenset(
    [
        Opcode.ADD,
        Opcode.SUB,
        Opcode.AND,
        Opcode.OR,
        Opcode.XOR,
        Opcode.SHL,
        Opcode.LSHR,
        Opcode.ASHR,
        Opcode.ICMP,
        Opcode.ZEXT,
        Opcode.SEXT,
        Opcode.TRUNC,
    ]
)
_SELECTABLE = (I1, I8, I16, I32, I64, PTR)
_MAX_ROUNDS = 32


def run(function: Function) -> None:
    for _ in range(_MAX_ROUNDS):
        block_utils.remove_unreachable_blocks(function)
        if not _simplify_blocks(function):
            return
    block_utils.remove_unreachable_blocks(function)


def _simplify_blocks(function: Function) -> bool:
    blocks = reverse_postorder(function)
    position = {block: index for index, block in enumerate(blocks)}
    loop_headers = {
        target
        for block in blocks
        for target in block.terminator.targets
        if position[target] <= position[block]
    }
    changed = edges_were_cut = False
    for block in blocks:
        if block.first is None:
            continue
        if not block.edges and block is not function.entry:
            block_utils.make_unreachable(block)
            continue
        if edges_were_cut:
            _propagate_constants(block)
        if fold_terminator(block):
            changed = edges_were_cut = True
        if block_utils.can_merge_into_predecessor(block):
            block_utils.merge_into_predecessor(block)
            changed = True
        elif is_jump(block.terminator):
            changed |= _bypass_empty_block(block, loop_headers)
        else:
            changed |= _hoist_common_code(block) | _speculate(block)
    block_utils.sweep_empty_blocks(function)
    if not changed:
        # Threading through a loop's header would give the loop a second entry.
        for block in blocks:
            changed |= block not in loop_headers and _thread_jumps(block)
    return changed


def _propagate_constants(block: Block) -> None:
    """With fewer ways in, a phi may be a constant, and that may decide the next branch."""
    for inst in block.instructions():
        value = only_incoming_value(inst) if isinstance(inst, Phi) else fold(inst)
        if isinstance(value, Constant):
            inst.replace_with(value)


def _outcome(terminator: Terminator, condition: Value | None) -> Block | None:
    """Where a br or switch goes if its condition is `condition`; None if that is open."""
    if isinstance(condition, Undef):
        condition = zero(condition.type)
    if not isinstance(condition, ConstantInt):
        return None
    if not isinstance(terminator, Switch):
        return terminator.targets[0 if condition is TRUE else 1]
    is_listed = condition in terminator.cases
    return terminator.targets[terminator.cases.index(condition) + 1 if is_listed else 0]


def fold_terminator(block: Block) -> bool:
    """Turn a br or switch that can only go one way into a jump."""
    terminator = block.terminator
    if not can_redirect(terminator) or not terminator.operands:
        return False
    condition = terminator.operands[0]
    target = terminator.targets[0]
    if target.edges[terminator] < len(terminator.targets):
        outcome = _outcome(terminator, condition)
        if outcome is None:
            return _absorb_negation(terminator)
        target = outcome
    replace_terminator(block, Terminator(Opcode.BR, [], [target]))
    _erase_if_unused(condition)
    return True


def _absorb_negation(branch: Terminator) -> bool:
    negation = branch.operands[0]
    if branch.opcode != Opcode.BR or not isinstance(negation, Instruction):
        return False
    if negation.opcode != Opcode.XOR or negation.operands[1] is not TRUE:
        return False
    branch.set_operand(0, negation.operands[0])
    branch.targets.reverse()
    branch.metadata = None  # branch weights would now be the wrong way round
    _erase_if_unused(negation)
    return True


def _erase_if_unused(value: Value) -> None:
    if isinstance(value, Instruction) and not value.users and is_pure(value):
        erase_and_salvage(value)


def _bypass_empty_block(block: Block, loop_headers: set[Block]) -> bool:
    """Send the predecessors of a block that only jumps on to its target.

    The block stays if the target has phis. Their copies need a place on that edge anyway, and this
    one has a line and knows its variables. It also stays as the way into a loop.
    """
    jump = block.terminator
    target = jump.targets[0]
    if block.first is not jump or not block.edges or block.address is not None:
        return False
    if len(target.edges) == 1 and target.address is None:
        return False  # merging the target into it does as much, and keeps its records
    if target in loop_headers or not all(map(can_redirect, block.edges)):
        return False
    phis = target.phis()
    if target is block or (phis and not all(map(is_jump, block.edges))):
        return False
    if all(map(is_jump, block.edges)):
        for edge in block.edges:
            copies = [record.copy() for record in jump.records or ()]
            edge.block.add_records(edge, copies, ahead=False)
            step.current.note_implied(edge.block, block)
    else:
        move_records_to_join(block, target)
    for phi in phis:
        for source in block.predecessors:
            phi.add_incoming(phi.value_from(block), source)
    for edge in list(block.edges):
        edge.replace_target(block, target)
    block_utils.delete_empty_block(block)
    return True


def _first_work(block: Block) -> Instruction | None:
    """The block's first instruction, if it could as well be the last of its only predecessor."""
    inst = block.first
    if inst is None or sum(block.edges.values()) != 1:
        return None
    # Anything with an effect would overtake the records in front of it: a debugger stopped in
    # a hoisted call would see the variables as they were before the branch.
    return inst if is_pure(inst) or (isinstance(inst, Load) and inst.is_simple) else None


def _hoist_common_code(block: Block) -> bool:
    branch = block.terminator
    if branch.opcode != Opcode.BR or block in branch.targets:
        return False
    changed = False
    while True:
        kept, twin = map(_first_work, branch.targets)
        if kept is None or twin is None or kept.identity() != twin.identity():
            return changed
        kept.move_to(before(_condition_or_branch(branch, kept)))
        kept.loc = kept.loc.merge(twin.loc)
        kept.flags = tuple([flag for flag in kept.flags if flag in twin.flags])
        kept.metadata = None
        twin.replace_with(kept)
        changed = True


def _condition_or_branch(branch: Terminator, hoisted: Instruction) -> Instruction:
    """Where hoisted code goes: in front of the comparison, so that it stays next to its branch."""
    condition = branch.operands[0]
    if isinstance(condition, Compare) and condition is branch.prev:
        return branch if condition in hoisted.operands else condition
    return branch


def _is_cheap_arm(arm: Block) -> bool:
    first = arm.first
    if sum(arm.edges.values()) != 1 or arm.address is not None or not is_jump(arm.terminator):
        return False
    assert first is not None
    if first is arm.last:
        return True
    return first.next is arm.last and first.opcode in _CHEAP and first.type in _SELECTABLE


def _speculate(block: Block) -> bool:
    """Turn a triangle or a diamond into a select."""
    branch = block.terminator
    if branch.opcode != Opcode.BR:
        return False
    arms = [target for target in branch.targets if _is_cheap_arm(target)]
    ends = {arm.terminator.targets[0] if arm in arms else arm for arm in branch.targets}
    if not arms or len(ends) != 1 or block in arms:
        return False
    (join,) = ends
    sources = [target if target in arms else block for target in branch.targets]
    choices = {phi: [phi.value_from(source) for source in sources] for phi in join.phis()}
    open_choices = [phi for phi, values in choices.items() if values[0] is not values[1]]
    work = [inst for arm in arms for inst in arm.instructions()[:-1]]
    if len(work) > 1 or len(open_choices) > 1 or join is block:
        return False
    if any(phi.type not in _SELECTABLE for phi in open_choices):
        return False
    # At a join with other predecessors the arms' variables would be lost for those paths too.
    if len(join.edges) > 2:
        return False
    for arm in arms:
        move_records_to_join(arm, join)
    for inst in work:
        inst.move_to(before(_condition_or_branch(branch, inst)))
        inst.drop_location()
    condition = branch.operands[0]
    builder = Builder(before(branch), branch.loc)
    for phi, (if_true, if_false) in choices.items():
        value = builder.select(condition, if_true, if_false) if phi in open_choices else if_true
        if phi in open_choices:
            value.name = phi.name
        phi.replace_with(value)
    replace_terminator(block, Terminator(Opcode.BR, [], [join]))
    for arm in arms:
        block_utils.delete_empty_block(arm)
    _erase_if_unused(condition)
    return True


def _decided_condition(block: Block, source: Block) -> Value | None:
    """The condition of a block that only tests a phi, as it is when coming from `source`."""
    terminator = block.terminator
    condition, first = terminator.operands[0], block.first_non_phi
    if first is terminator:
        is_own_phi = isinstance(condition, Phi) and condition.parent is block
        return cast(Phi, condition).value_from(source) if is_own_phi else None
    if condition is not first or first.next is not terminator or not isinstance(first, Compare):
        return None
    phi, other = first.operands
    if not isinstance(phi, Phi) or phi.parent is not block or not isinstance(other, Constant):
        return None
    value = phi.value_from(source)
    return fold_compare(first.predicate, value, other) if isinstance(value, Constant) else None


def _thread_jumps(block: Block) -> bool:
    """Give each predecessor that decides the block's branch its own copy, with the outcome."""
    terminator = block.terminator
    if not isinstance(block.first, Phi) or not can_redirect(terminator) or not terminator.operands:
        return False
    changed = False
    for source in block.predecessors:
        if len(block.edges) == 1 or not can_redirect(source.terminator):
            continue
        target = _outcome(terminator, _decided_condition(block, source))
        if target is None:
            continue
        if not is_jump(source.terminator):
            source = block_utils.split_edge(source, block)
        copy_into_predecessor(block, source, lambda _: True, only_to=target)
        changed = True
    for phi in block.phis() if changed else ():
        value = only_incoming_value(phi)
        if value is not None:
            phi.replace_with(value)
    return changed
