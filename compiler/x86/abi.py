"""Where the System V ABI puts arguments and results.

The front end has already classified structs: each is split into scalars, or copied to the stack.
"""

from collections.abc import Sequence
from typing import NamedTuple

from compiler.ir.types import align_up
from compiler.mir import opcodes as G
from compiler.mir.banks import bank_for
from compiler.mir.errors import UnsupportedFeature
from compiler.mir.function import Reg
from compiler.mir.types import Bank
from compiler.x86 import registers
from compiler.x86.registers import PhysReg

# The saved frame pointer and the return address lie between a frame and its arguments.
INCOMING_OFFSET = 16
# The block in which a variadic function stores its argument registers, for va_arg.
SAVED_INTEGERS_SIZE = 8 * len(registers.INTEGER_ARGUMENTS)
SAVE_AREA_SIZE = SAVED_INTEGERS_SIZE + 16 * len(registers.FLOAT_ARGUMENTS)


class StackArgument(NamedTuple):
    """`value` lies `offset` bytes into the arguments, or points to `copied_size` bytes that do."""

    value: Reg
    offset: int
    copied_size: int | None = None


class Arguments:
    """The places of one call's arguments."""

    def __init__(self, signature: G.Signature, pieces: Sequence[Reg]) -> None:
        self.in_registers: dict[PhysReg, Reg] = {}
        self.on_stack: list[StackArgument] = []
        self.integers = self.floats = 0
        self.stack_size = 0
        self.stack_align = 16
        position = 0
        for parameter in signature.parameters:
            self._place(parameter, pieces[position : position + parameter.pieces])
            position += parameter.pieces

    def _place(self, parameter: G.Parameter, pieces: Sequence[Reg]) -> None:
        if parameter.copied_size is None and self._fit_registers(pieces):
            for piece in pieces:
                if piece.type.is_float:
                    self.in_registers[registers.FLOAT_ARGUMENTS[self.floats]] = piece
                    self.floats += 1
                else:
                    self.in_registers[registers.INTEGER_ARGUMENTS[self.integers]] = piece
                    self.integers += 1
            return
        self.stack_size = align_up(self.stack_size, parameter.align)
        self.stack_align = max(self.stack_align, parameter.align)
        for piece in pieces:
            self.on_stack.append(StackArgument(piece, self.stack_size, parameter.copied_size))
            size = piece.type.size if parameter.copied_size is None else parameter.copied_size
            self.stack_size += align_up(size, 8)

    def _fit_registers(self, pieces: Sequence[Reg]) -> bool:
        banks = [bank_for(piece.type) for piece in pieces]
        return (
            Bank.X87 not in banks
            and self.integers + banks.count(Bank.GENERAL) <= len(registers.INTEGER_ARGUMENTS)
            and self.floats + banks.count(Bank.VECTOR) <= len(registers.FLOAT_ARGUMENTS)
        )


class Results:
    """The places of a function's results. `on_x87_stack` starts at the top."""

    def __init__(self, pieces: Sequence[Reg]) -> None:
        self.in_registers: dict[PhysReg, Reg] = {}
        self.on_x87_stack = [piece for piece in pieces if bank_for(piece.type) is Bank.X87]
        for choices in (registers.INTEGER_RESULTS, registers.FLOAT_RESULTS):
            values = [piece for piece in pieces if bank_for(piece.type) is choices[0].bank]
            if len(values) > len(choices) or len(self.on_x87_stack) > 2:
                raise UnsupportedFeature("a result that needs more registers than the ABI has")
            self.in_registers.update(zip(choices, values, strict=False))
