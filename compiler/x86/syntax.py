"""Ops in AT&T syntax."""

from compiler.mir.function import FrameSlot, Reg
from compiler.mir.types import Bank
from compiler.x86.forms import COPY, SPELLINGS
from compiler.x86.machine import MachineBlock, Memory, Op, Operand
from compiler.x86.registers import RBP, PhysReg

_VECTOR_MOVES = {4: "movss", 8: "movsd", 16: "movups"}


def spell(op: Op) -> str:
    if op.text is not None:
        parts = [part if isinstance(part, str) else _memory(part.operand) for part in op.text]
        return "".join(parts)
    if op.opcode == COPY:
        return _copy(op)
    operands = [_operand(item, role.size) for item, role in zip(op.operands, op.form, strict=True)]
    if op.opcode in SPELLINGS:
        return SPELLINGS[op.opcode].format(*operands)
    return f"{op.opcode} {', '.join(operands)}" if operands else op.opcode


def _copy(op: Op) -> str:
    source, destination = (_operand(operand, op.size) for operand in op.operands)
    banks = [operand.bank for operand in op.operands if isinstance(operand, (PhysReg, Reg))]
    if not banks:
        return f"fldt {source}; fstpt {destination}"
    if banks[0] is Bank.GENERAL:
        opcode = "movl" if op.size == 4 else "movq"
    else:
        opcode = "movaps" if len(banks) == 2 else _VECTOR_MOVES[op.size]
    return f"{opcode} {source}, {destination}"


def _operand(operand: Operand, size: int) -> str:
    if isinstance(operand, PhysReg):
        return operand.names.get(size) or operand.names[8]
    if isinstance(operand, Memory):
        return _memory(operand)
    if isinstance(operand, int):
        return f"${operand}"
    if isinstance(operand, MachineBlock):
        return operand.label
    if isinstance(operand, FrameSlot):
        return f"{operand.offset}(%rbp)"
    return str(operand)


def _memory(memory: Memory) -> str:
    base, displacement = memory.base, memory.displacement
    if isinstance(base, str):
        return f"{base}{displacement:+}(%rip)" if displacement else f"{base}(%rip)"
    if isinstance(base, FrameSlot):
        displacement += base.offset
        base = RBP
    index = "" if memory.index is None else f",{memory.index},{memory.scale}"
    return f"{displacement or ''}({base}{index})"
