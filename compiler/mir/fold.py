"""Operations whose result is known without emitting an instruction."""

import operator
from collections.abc import Callable, Sequence

from compiler.mir import floats
from compiler.mir import opcodes as G
from compiler.mir.function import Function, Reg
from compiler.mir.types import LowType

_WRAPPING: dict[str, Callable[[int, int], int]] = {
    G.ADD: operator.add,
    G.SUB: operator.sub,
    G.MUL: operator.mul,
    G.AND: operator.and_,
    G.OR: operator.or_,
    G.XOR: operator.xor,
}
_RELATIONS: dict[str, Callable[[int, int], bool]] = {
    "eq": operator.eq,
    "ne": operator.ne,
    "lt": operator.lt,
    "le": operator.le,
    "gt": operator.gt,
    "ge": operator.ge,
}
_ZERO_IS_NEUTRAL = frozenset([G.ADD, G.SUB, G.OR, G.XOR, G.ROTL, G.ROTR, *G.SHIFTS])
_RESIZES = frozenset([G.TRUNC, G.ANYEXT, G.ZEXT, G.SEXT, G.BITCAST])
# Leaves room for the frame's size or the symbol's place in a 32-bit displacement.
_MAX_ADDRESS_OFFSET = 1 << 24


def fold(
    function: Function, opcode: str, type: LowType, uses: Sequence[Reg], detail: object
) -> Reg | None:
    """An existing register or a constant that equals the operation, if there is one."""
    if not uses or opcode == G.MERGE:
        return _fold_merge(function, type, uses)
    first, last = uses[0], uses[-1]
    if opcode == G.SELECT:
        if first.constant is not None:
            return uses[1] if first.constant else last
        return last if uses[1] is last else None
    if opcode in _RESIZES and first.type is type:
        return first
    if last.constant is None:
        return None
    if first.constant is None:
        return _fold_identity(function, opcode, first, last)
    if len(uses) == 1:
        value = _fold_unary(opcode, first.type, first.constant)
    elif opcode == G.ICMP:
        value = int(_compare(str(detail), first.type, first.constant, last.constant))
    else:
        value = _fold_binary(opcode, type, first.constant, last.constant)
    return None if value is None else function.constant(type, value)


def _fold_merge(function: Function, type: LowType, limbs: Sequence[Reg]) -> Reg | None:
    values = [limb.constant for limb in limbs if limb.constant is not None]
    if not limbs or len(values) < len(limbs):
        return None
    return function.constant(type, sum(value << 64 * index for index, value in enumerate(values)))


def _fold_identity(function: Function, opcode: str, left: Reg, right: Reg) -> Reg | None:
    value = right.constant
    assert value is not None
    if value == 0 and opcode in _ZERO_IS_NEUTRAL:
        return left
    if value == 0 and opcode in (G.MUL, G.AND, G.UMULH):
        return right
    if (opcode, value) in ((G.MUL, 1), (G.AND, right.type.mask)):
        return left
    if opcode == G.ADD and left.address is not None:
        offset = left.address.offset + right.type.signed(value)
        if abs(offset) < _MAX_ADDRESS_OFFSET:
            return function.address(left.address.base, offset)
    return None


def _fold_unary(opcode: str, source: LowType, value: int) -> int | None:
    if opcode == G.SEXT:
        return source.signed(value)
    if opcode in _RESIZES:
        return value
    if opcode == G.CTTZ:
        return (value & -value).bit_length() - 1 if value else source.bits
    if opcode == G.CTLZ:
        return source.bits - value.bit_length()
    if opcode == G.CTPOP:
        return value.bit_count()
    if opcode == G.BSWAP:
        return int.from_bytes(value.to_bytes(source.size, "little"), "big")
    return None


def _compare(predicate: str, type: LowType, left: int, right: int) -> bool:
    if predicate in G.SIGNED_PREDICATES:
        left, right = type.signed(left), type.signed(right)
    return _RELATIONS[predicate[-2:]](left, right)


def _fold_binary(opcode: str, type: LowType, left: int, right: int) -> int | None:
    if opcode in _WRAPPING:
        return _WRAPPING[opcode](left, right)
    if opcode in G.FLOAT_EXTREMES:
        return floats.extreme(opcode, type, left, right)
    if opcode in G.SHIFTS and right < type.bits:
        if opcode == G.SHL:
            return left << right
        return (type.signed(left) if opcode == G.ASHR else left) >> right
    if opcode == G.UMULH:
        return left * right >> type.bits
    if opcode == G.SMULH:
        return type.signed(left) * type.signed(right) >> type.bits
    # A division by zero stays, and traps if it runs.
    if opcode in G.DIVISIONS and right:
        return _divide(opcode, type, left, right)
    return None


def _divide(opcode: str, type: LowType, left: int, right: int) -> int:
    if opcode in (G.SDIV, G.SREM):
        left, right = type.signed(left), type.signed(right)
    quotient = abs(left) // abs(right)
    if (left < 0) != (right < 0):
        quotient = -quotient
    return quotient if opcode in (G.SDIV, G.UDIV) else left - quotient * right
