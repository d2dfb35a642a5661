"""Where each register is live, and how often each block is expected to run.

Op number n reads at point 2n and writes at point 2n + 1. Ranges of points exclude their end.
"""

from typing import NamedTuple

from compiler.mir.function import Reg, postorder
from compiler.x86.forms import COPY, DEF, USE
from compiler.x86.machine import MachineBlock, MachineFunction, Memory
from compiler.x86.registers import PhysReg

_LOOP_WEIGHT = 6
_MAX_LOOP_DEPTH = 8


class Interval:
    """The ranges of one or more coalesced registers, in order. `weight` is the cost of a spill."""

    __slots__ = ("ends", "hints", "members", "starts", "weight")

    def __init__(self, reg: Reg) -> None:
        self.members = [reg]
        self.starts: list[int] = []
        self.ends: list[int] = []
        self.weight = 0
        # The other sides of its copies.
        self.hints: list[Reg | PhysReg] = []


class Copy(NamedTuple):
    weight: int
    source: Reg | PhysReg
    destination: Reg | PhysReg


class Liveness:
    """`fixed` has the ranges in which the code itself needs a physical register.

    Those never cross blocks: one that is read before it is written is live from the block's start.
    """

    def __init__(self, function: MachineFunction) -> None:
        self.intervals: dict[Reg, Interval] = {}
        self.fixed: dict[PhysReg, list[tuple[int, int]]] = {}
        self.calls: list[int] = []
        self.copies: list[Copy] = []
        self.points = 0
        live_out = _live_out(function)
        depths = loop_depths(function.blocks)
        for block in function.blocks:
            weight = _LOOP_WEIGHT ** min(depths[block], _MAX_LOOP_DEPTH)
            self._scan(block, live_out[block], weight)

    def _scan(self, block: MachineBlock, live_out: dict[Reg, None], weight: int) -> None:
        first = self.points
        point = self.points = first + 2 * len(block.ops)
        # Going backwards: the end of the range that each live register is in.
        live: dict[Reg | PhysReg, int] = dict.fromkeys(live_out, point)
        ranges: list[tuple[Reg | PhysReg, int, int]] = []
        touched: list[Reg | PhysReg] = []
        for op in reversed(block.ops):
            point -= 2
            if op.is_silent:
                continue
            reads: list[Reg | PhysReg] = list(op.reads)
            for written in op.writes:
                ranges.append((written, point + 1, live.pop(written, point + 2)))
            for operand, role in zip(op.operands, op.form, strict=True):
                if isinstance(operand, (Reg, PhysReg)):
                    if role.access != USE:
                        ranges.append((operand, point + 1, live.pop(operand, point + 2)))
                        touched.append(operand)
                    if role.access != DEF:
                        reads.append(operand)
                elif isinstance(operand, Memory):
                    if isinstance(operand.base, (Reg, PhysReg)):
                        reads.append(operand.base)
                    if operand.index is not None:
                        reads.append(operand.index)
            if op.is_call:
                self.calls.append(point + 1)
                for result in [reg for reg in live if isinstance(reg, PhysReg)]:
                    ranges.append((result, point + 1, live.pop(result)))
            elif op.opcode == COPY:
                sides = [side for side in op.operands if isinstance(side, (Reg, PhysReg))]
                self.copies.append(Copy(weight, *sides))
            for read in reads:
                live.setdefault(read, point + 1)
            touched += reads
        ranges += [(reg, first, end) for reg, end in live.items()]
        for reg, start, end in reversed(ranges):
            self._add_range(reg, start, end)
        for reg in touched:
            if isinstance(reg, Reg):
                self.intervals[reg].weight += weight

    def _add_range(self, reg: Reg | PhysReg, start: int, end: int) -> None:
        if isinstance(reg, PhysReg):
            self.fixed.setdefault(reg, []).append((start, end))
            return
        interval = self.intervals.get(reg)
        if interval is None:
            interval = self.intervals[reg] = Interval(reg)
        if interval.ends and interval.ends[-1] == start:
            interval.ends[-1] = end
        else:
            interval.starts.append(start)
            interval.ends.append(end)


def _live_out(function: MachineFunction) -> dict[MachineBlock, dict[Reg, None]]:
    """Walk up from each use to the definitions, so that the time is that of the answer's size."""
    live_out: dict[MachineBlock, dict[Reg, None]] = {block: {} for block in function.blocks}
    if len(function.blocks) == 1:
        return live_out
    defined: dict[MachineBlock, set[Reg]] = {}
    exposed: list[tuple[Reg, MachineBlock]] = []
    for block in function.blocks:
        defined[block], uses = _definitions_and_exposed_uses(block)
        exposed += [(reg, block) for reg in uses]
    while exposed:
        reg, block = exposed.pop()
        for predecessor in block.predecessors:
            if reg not in live_out[predecessor]:
                live_out[predecessor][reg] = None
                if reg not in defined[predecessor]:
                    exposed.append((reg, predecessor))
    return live_out


def _definitions_and_exposed_uses(block: MachineBlock) -> tuple[set[Reg], dict[Reg, None]]:
    defined: set[Reg] = set()
    exposed: dict[Reg, None] = {}
    for op in block.ops:
        # What an op writes is its last register operand, so its reads are seen first.
        for operand, role in zip(op.operands, op.form, strict=True):
            if isinstance(operand, Reg):
                if role.access == DEF:
                    defined.add(operand)
                elif operand not in defined:
                    exposed[operand] = None
            elif isinstance(operand, Memory):
                for reg in (operand.base, operand.index):
                    if isinstance(reg, Reg) and reg not in defined:
                        exposed[reg] = None
    return defined, exposed


def loop_depths(blocks: list[MachineBlock]) -> dict[MachineBlock, int]:
    """The number of loops around each block. An edge against the reverse postorder closes one."""
    order = {block: index for index, block in enumerate(reversed(postorder(blocks)))}
    depths = dict.fromkeys(blocks, 0)
    for header, rank in order.items():
        pending = [block for block in header.predecessors if order[block] >= rank]
        body = {header} if pending else set()
        while pending:
            block = pending.pop()
            if block not in body and order[block] > rank:
                body.add(block)
                pending += block.predecessors
        for block in body:
            depths[block] += 1
    return depths
