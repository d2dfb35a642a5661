"""What a caller still knows of the arguments of a call, while that call runs.

A debugger gets from here the parameters that the callee has overwritten.
"""

from collections.abc import Iterator
from typing import NamedTuple

from compiler.mir.function import FrameSlot
from compiler.x86.forms import COPY, USE
from compiler.x86.machine import MachineFunction, Memory, Op, Operand
from compiler.x86.registers import CALLEE_SAVED, INTEGER_ARGUMENTS, PhysReg

# A constant, the address of frame memory, or a location that the call preserves.
ArgumentValue = int | Memory | PhysReg | FrameSlot


class CallSite(NamedTuple):
    """A direct call. `position` is that of the op to which it returns."""

    callee: str
    position: int
    arguments: dict[PhysReg, ArgumentValue]


def has_tail_calls(function: MachineFunction) -> bool:
    """After a tail call, the caller's frame describes a call of another function."""
    return any(block.ops[-1].opcode == "tail_call" for block in function.blocks)


def find_call_sites(function: MachineFunction) -> Iterator[CallSite]:
    """The calls of which at least one argument is known."""
    position = 0
    for block in function.blocks:
        known: dict[Operand, ArgumentValue] = {}
        for op in block.ops:
            if op.is_silent:
                continue
            position += 1
            if op.opcode == "call":
                passed = [reg for reg in op.reads if reg in INTEGER_ARGUMENTS and reg in known]
                if passed:
                    callee = str(op.operands[0]).removesuffix("@PLT")
                    yield CallSite(callee, position, {reg: known[reg] for reg in passed})
            known = {} if op.is_call or op.writes else _after(op, known)


def _after(op: Op, known: dict[Operand, ArgumentValue]) -> dict[Operand, ArgumentValue]:
    for operand, role in zip(op.operands, op.form, strict=True):
        if role.access != USE:
            known = {reg: old for reg, old in known.items() if operand not in (reg, old)}
            if operand in INTEGER_ARGUMENTS and (value := _value_written(op)) is not None:
                known[operand] = value
    return known


def _value_written(op: Op) -> ArgumentValue | None:
    source = op.operands[0]
    if op.opcode == "clear":
        return 0
    if op.opcode in ("movl", "movq", "movabsq") and isinstance(source, int):
        return source
    if op.opcode == "leaq" and isinstance(source, Memory) and source.index is None:
        return source if isinstance(source.base, FrameSlot) else None
    if op.opcode == COPY and isinstance(source, (PhysReg, FrameSlot)):
        return source if isinstance(source, FrameSlot) or source in CALLEE_SAVED else None
    return None
