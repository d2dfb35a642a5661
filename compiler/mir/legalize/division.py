"""Division and remainder by a constant, without dividing."""

from compiler.mir import opcodes as G
from compiler.mir.builder import Builder
from compiler.mir.function import Reg
from compiler.mir.legalize.operation import Operation
from compiler.mir.types import S32, S64

# The detail of a remainder that translation leaves for `remainder`.
BY_CONSTANT = "by-constant"


def is_cheap(divisor: Reg) -> bool:
    if divisor.constant is None or not 1 < divisor.constant < divisor.type.sign_bit:
        return False
    return divisor.constant.bit_count() == 1 or divisor.type is S32


def quotient(b: Builder, value: Reg, divisor: int, is_signed: bool, is_exact: bool) -> Reg:
    """The divisor must be `is_cheap`. `is_exact` promises that there is no remainder."""
    type = value.type
    shift = (divisor - 1).bit_length()
    if divisor.bit_count() == 1:
        if not is_signed:
            return b.lshr(value, shift)
        if not is_exact:
            # Round towards zero: a negative value first gets `divisor - 1` added.
            value = b.add(value, b.lshr(b.ashr(value, type.bits - 1), type.bits - shift))
        return b.ashr(value, shift)
    # The reciprocal, rounded up at 64 bits, is too close for a 32-bit value to show the error.
    reciprocal = (1 << 64) // divisor + 1
    if not is_signed:
        return b.resize(b.binary(G.UMULH, b.resize(value, S64), reciprocal), S32)
    floor = b.binary(G.SMULH, b.resize(value, S64, G.SEXT), reciprocal)
    return b.add(b.resize(floor, S32), b.lshr(value, 31))


def remainder(b: Builder, op: Operation) -> Reg:
    """By now the whole block is there. So in `d = n % 10; n /= 10;` the builder finds the quotient
    that the second statement computes, and hoists it.
    """
    value, divisor = op.uses
    assert divisor.constant is not None
    whole = quotient(b, value, divisor.constant, op.opcode == G.SREM, is_exact=False)
    return b.sub(value, b.mul(whole, divisor))
