"""Register banks: the kind of storage that each virtual register needs."""

from compiler.mir.function import Function, Reg
from compiler.mir.types import F80, Bank, LowType


def bank_for(type: LowType) -> Bank:
    if not type.is_float:
        return Bank.GENERAL
    return Bank.X87 if type is F80 else Bank.VECTOR


def bank_of(reg: Reg) -> Bank:
    return reg.bank or bank_for(reg.type)


def assign_banks(function: Function) -> None:
    """Give a bank to each register that has none.

    The type decides, since legalization has made every move between banks a G_BITCAST.
    Only an operand of inline assembly can be in another bank, and it was built with that one.
    """
    for block in function.blocks:
        for instr in block.instructions:
            for reg in instr.defs:
                if reg.bank is None:
                    reg.bank = bank_for(reg.type)
