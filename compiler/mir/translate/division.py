"""Division and remainder: by a constant without dividing, and over 128 bits by a loop."""

from compiler.mir import opcodes as G
from compiler.mir.function import Reg
from compiler.mir.legalize import division
from compiler.mir.translate.context import Context, add_incoming
from compiler.mir.types import S32, scalar


def divide(c: Context, opcode: str, left: Reg, right: Reg, is_exact: bool = False) -> Reg:
    """`is_exact` promises that there is no remainder."""
    is_signed = opcode in (G.SDIV, G.SREM)
    type = left.type
    is_remainder = opcode in (G.SREM, G.UREM)
    if right.constant is not None and left.constant is None and division.is_cheap(right):
        if opcode == G.UREM and right.constant.bit_count() == 1:
            return c.and_(left, right.constant - 1)
        if is_remainder:
            return c.build(opcode, type, left, right, detail=division.BY_CONSTANT)
        return division.quotient(c, left, right.constant, is_signed, is_exact)
    if type.bits <= 128:
        return c.binary(opcode, left, right)
    quotient = _signed_loop(c, left, right) if is_signed else _loop(c, left, right)
    return c.sub(left, c.mul(quotient, right)) if is_remainder else quotient


def _signed_loop(c: Context, left: Reg, right: Reg) -> Reg:
    def with_sign(value: Reg, sign: Reg) -> Reg:
        return c.sub(c.xor(value, sign), sign)

    left_sign, right_sign = (c.ashr(value, left.type.bits - 1) for value in (left, right))
    quotient = _loop(c, with_sign(left, left_sign), with_sign(right, right_sign))
    return with_sign(quotient, c.xor(left_sign, right_sign))


def _loop(c: Context, dividend: Reg, divisor: Reg) -> Reg:
    """Long division. The dividend leaves `bits` at the top as the quotient enters at the bottom."""
    type = dividend.type
    roomy = scalar(type.bits + 1)
    divisor = c.resize(divisor, roomy)
    before, body, after = c.block, c.new_block(), c.new_block()
    c.jump(body)

    c.open(body)
    initial = [dividend, c.constant(roomy, 0), c.constant(S32, type.bits)]
    phis = [c.emit(G.PHI, [c.function.new_register(v.type)], [v], [before]) for v in initial]
    bits, remainder, count = (phi.defs[0] for phi in phis)
    remainder = c.or_(c.shl(remainder, 1), c.resize(c.lshr(bits, type.bits - 1), roomy))
    fits = c.icmp("uge", remainder, divisor)
    bits = c.or_(c.shl(bits, 1), c.resize(fits, type))
    remainder = c.select(fits, c.sub(remainder, divisor), remainder)
    count = c.sub(count, 1)
    for phi, value in zip(phis, (bits, remainder, count), strict=True):
        add_incoming(phi, value, body)
    c.branch(c.icmp("ne", count, 0), body, after)

    c.open(after)
    return bits
