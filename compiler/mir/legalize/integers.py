"""Integer operations at widths that the machine lacks, and those it lacks at any width."""

from collections.abc import Callable

from compiler.mir import opcodes as G
from compiler.mir.builder import Builder
from compiler.mir.function import Reg
from compiler.mir.legalize.operation import Operation
from compiler.mir.types import S32, S64, LowType, scalar

_SIGNED = frozenset([G.SDIV, G.SREM, G.ASHR])
_WHOLE_REGISTER = frozenset([*G.DIVISIONS, *G.SHIFTS, G.CTLZ, G.CTTZ, G.BSWAP, G.CTPOP])


def rule_for(opcode: str, source: LowType) -> Callable[[Builder, Operation], Reg] | None:
    bits = source.bits
    if opcode == G.ICMP:
        return None if bits in (8, 16, 32) or bits % 64 == 0 else _widen_compare
    if opcode not in _WHOLE_REGISTER:
        return None
    if bits != 32 and bits % 64:
        return _widen
    return _count_bits if opcode == G.CTPOP and bits <= 64 else None


def container(type: LowType) -> LowType:
    """The narrowest type that holds `type` and in which the machine computes."""
    return S32 if type.bits <= 32 else scalar(-(-type.bits // 64) * 64)


def _widen_compare(b: Builder, op: Operation) -> Reg:
    extension = G.SEXT if op.predicate in G.SIGNED_PREDICATES else G.ZEXT
    left, right = (b.resize(use, container(use.type), extension) for use in op.uses)
    return b.build(G.ICMP, op.type, left, right, detail=op.predicate)


def _widen(b: Builder, op: Operation) -> Reg:
    type = container(op.type)
    padding = type.bits - op.type.bits
    value = b.resize(op.uses[0], type, G.SEXT if op.opcode in _SIGNED else G.ZEXT)
    if op.opcode == G.CTLZ:
        result = b.sub(b.build(G.CTLZ, type, value), padding)
    elif op.opcode == G.CTTZ:
        result = b.build(G.CTTZ, type, b.or_(value, 1 << op.type.bits))
    elif op.opcode == G.BSWAP:
        result = b.lshr(b.build(G.BSWAP, type, value), padding)
    elif op.opcode == G.CTPOP:
        result = b.build(G.CTPOP, type, value)
    else:
        extension = G.SEXT if op.opcode in (G.SDIV, G.SREM) else G.ZEXT
        result = b.binary(op.opcode, value, b.resize(op.uses[1], type, extension))
    return b.resize(result, op.type)


def _count_bits(b: Builder, op: Operation) -> Reg:
    """Sum pairs, then nibbles, then bytes: baseline x86-64 has no popcnt."""
    value = op.uses[0]
    ones = S64.mask // 0xFF
    value = b.sub(value, b.and_(b.lshr(value, 1), ones * 0x55))
    value = b.add(b.and_(value, ones * 0x33), b.and_(b.lshr(value, 2), ones * 0x33))
    value = b.and_(b.add(value, b.lshr(value, 4)), ones * 0x0F)
    return b.lshr(b.mul(value, ones), op.type.bits - 8)
