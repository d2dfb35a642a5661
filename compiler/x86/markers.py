"""Giving each statement marker an address, once the code is final.

A marker takes the address of the next op. At the end of a block that falls through, that op is in
the next block, and if other paths lead there too, a debugger would stop on those as well. Such a
marker moves up over one harmless op if it can, and is dropped otherwise.
"""

from compiler.ir.debug_loc import DebugLoc
from compiler.mir.function import Record
from compiler.x86.machine import MachineBlock, MachineFunction, Memory, Op


def place_markers(function: MachineFunction) -> None:
    """Set `Op.markers`. Only records move, so the code stays as it is."""
    for block in function.blocks:
        waiting: list[DebugLoc] = []
        last = -1
        for index, op in enumerate(block.ops):
            if op.records:
                waiting += _statements(op.records)
            if not op.is_silent:
                last = index
                if waiting:
                    op.markers, waiting = waiting, []
        if waiting:
            _place_trailing(block, last)


def _statements(records: list[Record]) -> list[DebugLoc]:
    return [record.statement for record in records if record.statement is not None]


def _place_trailing(block: MachineBlock, last: int) -> None:
    """The block's ops behind index `last` take no bytes."""
    trailing = [record for op in block.ops[last + 1 :] for record in op.records or ()]
    for op in block.ops[last + 1 :]:
        op.records = [record for record in op.records or () if record.statement is None] or None
    if len(block.successors) != 1:
        return
    (successor,) = block.successors
    if len(successor.predecessors) == 1 and not successor.is_edge:
        for op in block.ops[last + 1 :]:
            op.records = None
        successor.ops[0].records = trailing + (successor.ops[0].records or [])
    elif last >= 0 and _can_stop_early(op := block.ops[last]):
        # The variables are shown as the statement will find them, but for what `op` computes.
        early = [
            record._replace(value=None) if record.value is op.result else record
            for record in trailing
        ]
        while early[-1].statement is None:
            early.pop()
        op.records = (op.records or []) + early
        op.markers = _statements(early)


def _can_stop_early(op: Op) -> bool:
    """Whether it only computes a register, and is not where another statement starts."""
    if op.markers or op.is_call or op.writes or op.cfi or op.text is not None or not op.operands:
        return False
    return op.opcode.startswith("lea") or not any(isinstance(x, Memory) for x in op.operands)
