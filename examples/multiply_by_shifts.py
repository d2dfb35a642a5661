"""A pass for dlcc: rewrite `x * (2**n + 1)` as `(x << n) + x`.

dlcc -O2 -g --load-pass examples/multiply_by_shifts.py -c a.c
"""

from compiler.ir.builder import Builder
from compiler.ir.constants import ConstantInt, const_int
from compiler.ir.instruction import Instruction, before
from compiler.ir.module import Function

NAME = "multiply-by-shifts"
AFTER = "simplify"  # which has put constants on the right


def run(function: Function) -> None:
    for inst in function.instructions():
        shift = shift_for(inst)
        if shift is None:
            continue
        # The new code does the multiply's work in the multiply's place, so it takes its location.
        builder = Builder(before(inst), inst.loc)
        value = inst.operands[0]
        shifted = builder.binary("shl", value, const_int(inst.type, shift))
        inst.replace_with(builder.binary("add", shifted, value))


def shift_for(inst: Instruction) -> int | None:
    """n, if the instruction multiplies by 2**n + 1."""
    if inst.opcode != "mul" or not isinstance(factor := inst.operands[1], ConstantInt):
        return None
    power = factor.value - 1
    return power.bit_length() - 1 if power > 0 and power.bit_count() == 1 else None
