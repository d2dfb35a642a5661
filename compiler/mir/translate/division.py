"""Division and remainder: by a constant without dividing, and over 128 bits by a loop."""

from compiler.mir import opcodes as G
from compiler.mir.function import Reg
from compiler.mir.translate.context import Context, add_incoming
from compiler.mir.types import S32, S64, scalar


def divide(c: Context, opcode: str, left: Reg, right: Reg, is_exact: bool = False) -> Reg:
    """`is_exact` promises that there is no remainder."""
    is_signed = opcode in (G.SDIV, G.SREM)
    type = left.type
    quotient = None
    if right.constant is not None and left.constant is None and 1 < right.constant < type.sign_bit:
        if opcode == G.UREM and right.constant.bit_count() == 1:
            return c.and_(left, right.constant - 1)
        quotient = _by_constant(c, left, right.constant, is_signed, is_exact)
    if quotient is None and type.bits > 128:
        quotient = _signed_loop(c, left, right) if is_signed else _loop(c, left, right)
    if quotient is None:
        return c.binary(opcode, left, right)
    return quotient if opcode in (G.SDIV, G.UDIV) else c.sub(left, c.mul(quotient, right))


def _by_constant(
    c: Context, value: Reg, divisor: int, is_signed: bool, is_exact: bool
) -> Reg | None:
    type = value.type
    shift = (divisor - 1).bit_length()
    if divisor.bit_count() == 1:
        if not is_signed:
            return c.lshr(value, shift)
        if not is_exact:
            # Round towards zero: a negative value first gets `divisor - 1` added.
            value = c.add(value, c.lshr(c.ashr(value, type.bits - 1), type.bits - shift))
        return c.ashr(value, shift)
    if type is not S32:
        return None
    # The reciprocal, rounded up at 64 bits, is too close for a 32-bit value to show the error.
    reciprocal = (1 << 64) // divisor + 1
    if not is_signed:
        return c.resize(c.binary(G.UMULH, c.resize(value, S64), reciprocal), S32)
    floor = c.binary(G.SMULH, c.resize(value, S64, G.SEXT), reciprocal)
    return c.add(c.resize(floor, S32), c.lshr(value, 31))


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
