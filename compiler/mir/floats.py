"""Floating-point values as bit patterns, so that NaN payloads and the sign of zero are exact."""

from compiler.mir import opcodes as G
from compiler.mir.types import F80, LowType

MINIMA = frozenset([G.FMINNUM, G.FMINIMUM, G.FMINIMUMNUM])


def integer_bit(type: LowType) -> int:
    """The leading bit of the significand, which only x87 stores."""
    return 1 << 63 if type is F80 else 0


def exponent_unit(type: LowType) -> int:
    """The lowest bit of the exponent field."""
    return 1 << (64 if type is F80 else type.fraction_bits)


def infinity(type: LowType) -> int:
    return type.sign_bit - exponent_unit(type) + integer_bit(type)


def quiet_bit(type: LowType) -> int:
    return 1 << (type.fraction_bits - 1)


def power_of_two(type: LowType, exponent: int) -> int:
    bias = type.sign_bit // exponent_unit(type) // 2 - 1
    return (bias + exponent) * exponent_unit(type) + integer_bit(type)


def is_nan(type: LowType, bits: int) -> bool:
    return bits & ~type.sign_bit > infinity(type)


def extreme(opcode: str, type: LowType, left: int, right: int) -> int:
    """The minimum or maximum that `opcode` asks for. A NaN result is quiet, and -0 is below +0.

    minimum     any NaN wins (IEEE 754-2019)
    minimumnum  a number beats any NaN, a signalling one too (IEEE 754-2019)
    minnum      a number beats a quiet NaN, and a signalling NaN beats a number (IEEE 754-2008)
    """
    if not is_nan(type, left) and not is_nan(type, right):
        choose = min if opcode in MINIMA else max
        return choose(left, right, key=lambda bits: _rank(type, bits))
    nan, other = (left, right) if is_nan(type, left) else (right, left)
    if opcode in (G.FMINIMUM, G.FMAXIMUM):
        nan_wins = True
    elif opcode in (G.FMINNUM, G.FMAXNUM):
        nan_wins = not nan & quiet_bit(type)
    else:
        nan_wins = False
    return nan | quiet_bit(type) if nan_wins or is_nan(type, other) else other


def _rank(type: LowType, bits: int) -> int:
    return -1 - (bits & ~type.sign_bit) if bits & type.sign_bit else bits
