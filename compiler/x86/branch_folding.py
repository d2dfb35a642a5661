"""Removing the jumps that the order of the blocks makes needless."""

from itertools import pairwise

from compiler.x86.forms import COPY, INVERSE_CONDITIONS
from compiler.x86.machine import MachineBlock, MachineFunction, Op

_MAX_REPEATED_COPIES = 4


def fold_branches(function: MachineFunction, keeps_steps: bool) -> None:
    """With `keeps_steps`, a block that only falls through, such as a `break`, becomes a nop.

    No decision here looks at a location, so that -g can't change the code.
    """
    blocks = _thread_empty_edges(function)
    if not keeps_steps:
        _copy_computed_gotos(blocks)
    for block, following in pairwise(blocks):
        jump = block.ops[-1]
        if jump.opcode != "jmp":
            continue
        branch = block.ops[-2] if len(block.ops) > 1 else jump
        inverse = INVERSE_CONDITIONS.get(branch.opcode.removeprefix("j"))
        if inverse is not None and branch.operands[0] is following:
            branch.opcode = f"j{inverse}"
            branch.operands, jump.operands = jump.operands, branch.operands
        if jump.operands[0] is not following:
            continue
        if keeps_steps and not block.is_edge and _only_op(block) is jump:
            jump.opcode, jump.operands, jump.form = "nop", (), ()
        else:
            jump.is_silent = True


def _copy_computed_gotos(blocks: list[MachineBlock]) -> None:
    """The front end sends every `goto *` to one shared jump, which predicts badly. Undo that."""
    for block in blocks:
        if block.ops[-1].opcode != "indirect_jump":
            continue
        shared = [op for op in block.ops if not op.is_silent]
        if not _can_repeat(shared[:-1]):
            continue
        for predecessor in block.predecessors:
            jump = predecessor.ops[-1]
            if jump.opcode == "jmp" and jump.operands[0] is block:
                copies = [Op(op.opcode, op.operands, jump.loc) for op in shared]
                for copy, op in zip(copies, shared, strict=True):
                    copy.size = op.size
                copies[0].records = jump.records
                predecessor.ops[-1:] = copies


def _can_repeat(ops: list[Op]) -> bool:
    """Whether they are a few copies for phis, which do the same when run twice.

    The CFG still leads through the shared block, so the analysis of variables sees both.
    """
    if len(ops) > _MAX_REPEATED_COPIES or any(op.opcode != COPY for op in ops):
        return False
    return {op.operands[0] for op in ops}.isdisjoint(op.operands[1] for op in ops)


def _only_op(block: MachineBlock) -> Op | None:
    return block.ops[-1] if all(op.is_silent for op in block.ops[:-1]) else None


def _thread_empty_edges(function: MachineFunction) -> list[MachineBlock]:
    """Jump past the edge blocks whose copies were all coalesced. Gives the blocks that remain."""
    empty = [block for block in function.blocks if block.is_edge and _only_op(block)]
    shortcuts = {block: block.successors[0] for block in empty}
    for block, target in shortcuts.items():
        block.ops[-1].is_silent = True
        for predecessor in block.predecessors:
            for op in predecessor.ops[-2:]:
                if op.operands and op.operands[0] is block:
                    op.operands = [target]
    for table in function.jump_tables:
        table.targets[:] = [shortcuts.get(target, target) for target in table.targets]
    return [block for block in function.blocks if block not in shortcuts]
