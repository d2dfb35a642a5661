"""Rewriting virtual registers to their locations, with code for those that are in the frame."""

from collections.abc import Mapping

from compiler.ir.debug_loc import DebugLoc
from compiler.mir.banks import bank_of
from compiler.mir.function import FrameSlot, Reg
from compiler.mir.types import Bank
from compiler.x86.forms import COPY, DEF, USE, X87_COPY_SIZE, copy_size
from compiler.x86.machine import Location, MachineFunction, Memory, Op, Operand
from compiler.x86.registers import SCRATCH, PhysReg


def rewrite(function: MachineFunction, locations: Mapping[Reg, Location]) -> None:
    for block in function.blocks:
        ops: list[Op] = []
        for op in block.ops:
            if op.opcode == COPY:
                ops += _rewrite_copy(op, locations)
            elif _substitute(op, locations):
                ops.append(op)
            else:
                ops += _Spilled(op, locations).rewrite()
        block.ops = ops


def _copy(source: Location, destination: Location, size: int, loc: DebugLoc) -> Op:
    op = Op(COPY, [source, destination], loc)
    op.size = size
    return op


def _rewrite_copy(op: Op, locations: Mapping[Reg, Location]) -> list[Op]:
    before = op.operands
    source, destination = (locations[x] if isinstance(x, Reg) else x for x in before)
    op.operands = [source, destination]
    op.is_silent = source is destination
    if not isinstance(result := before[1], Reg):
        return [op]
    op.result = result
    if op.is_silent or isinstance(source, PhysReg) or not isinstance(destination, FrameSlot):
        return [op]
    bank = bank_of(result)
    if bank is Bank.X87:
        op.size = X87_COPY_SIZE
        return [op]
    op.operands = [source, SCRATCH[bank][0]]
    return [op, _copy(SCRATCH[bank][0], destination, op.size, op.loc)]


def _substitute(op: Op, locations: Mapping[Reg, Location]) -> bool:
    """Put in the physical registers, and tell whether that leaves no virtual one."""
    operands = list(op.operands)
    is_complete = True
    for index, operand in enumerate(operands):
        if isinstance(operand, Reg):
            if op.form[index].access != USE:
                op.result = operand
            location = locations[operand]
            if isinstance(location, PhysReg):
                operands[index] = location
            else:
                is_complete = False
        elif isinstance(operand, Memory):
            for part in ("base", "index"):
                if isinstance(reg := getattr(operand, part), Reg):
                    if isinstance(locations[reg], PhysReg):
                        setattr(operand, part, locations[reg])
                    else:
                        is_complete = False
    op.operands = operands
    return is_complete


class _Spilled:
    """An op whose remaining virtual registers are in the frame.

    Loading an operand is part of the op, and has its location. Storing a result is not.
    """

    def __init__(self, op: Op, locations: Mapping[Reg, Location]) -> None:
        self.op = op
        self.locations = locations
        self.free = {bank: list(regs) for bank, regs in SCRATCH.items()}
        self.before: list[Op] = []
        self.after: list[Op] = []

    def rewrite(self) -> list[Op]:
        op = self.op
        operands = list(op.operands)
        has_memory = False
        for operand in operands:
            if isinstance(operand, Memory):
                self._load_address(operand)
                has_memory = True
        # Last to first, since updating memory in place saves the most.
        for index in reversed(range(len(operands))):
            reg, role = operands[index], op.form[index]
            if not isinstance(reg, Reg):
                continue
            if role.allows_memory and not has_memory:
                operands[index], has_memory = self.locations[reg], True
            else:
                operands[index] = self._through_scratch(reg, role.access)
        op.operands = operands
        if self.before:
            self.before[0].records, op.records = op.records, None
        return [*self.before, op, *self.after]

    def _load_address(self, memory: Memory) -> None:
        base = index = None
        if isinstance(memory.base, Reg):
            memory.base = base = self._through_scratch(memory.base, USE)
        if isinstance(memory.index, Reg):
            memory.index = index = self._through_scratch(memory.index, USE)
        if base is not None and index is not None:
            # That took both scratch registers, and another operand may need one.
            sum: list[Operand] = [Memory(base, 0, index, memory.scale), base]
            self.before.append(Op("leaq", sum, self.op.loc))
            memory.index, memory.scale = None, 1
            self.free[Bank.GENERAL].append(index)

    def _through_scratch(self, reg: Reg, access: str) -> PhysReg:
        scratch = self.free[bank_of(reg)].pop(0)
        slot, size = self.locations[reg], copy_size(reg.type)
        if access != DEF:
            self.before.append(_copy(slot, scratch, size, self.op.loc))
        if access != USE:
            self.after.append(_copy(scratch, slot, size, DebugLoc.compiler_generated()))
        return scratch
