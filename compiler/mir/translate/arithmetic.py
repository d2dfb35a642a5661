"""Scalar operations that have no generic opcode, in terms of those that do."""

from compiler.mir import floats
from compiler.mir import opcodes as G
from compiler.mir.builder import Builder
from compiler.mir.function import Reg
from compiler.mir.translate import division
from compiler.mir.translate.context import Context
from compiler.mir.types import F16, F32, F64, F80, F128, S1, S32, S64, LowType, scalar

MATH_SUFFIXES = {F32: "f", F64: "", F80: "l", F128: "f128"}


def multiply(b: Builder, left: Reg, right: Reg) -> Reg:
    if left.constant is not None:
        left, right = right, left
    if right.constant is not None and right.constant.bit_count() == 1:
        return b.shl(left, right.constant.bit_length() - 1)
    return b.mul(left, right)


def extreme(b: Builder, predicate: str, left: Reg, right: Reg) -> Reg:
    return b.select(b.icmp(predicate, left, right), left, right)


def absolute(b: Builder, value: Reg) -> Reg:
    return b.select(b.icmp("slt", value, 0), b.negate(value), value)


def funnel_shift(b: Context, is_left: bool, high: Reg, low: Reg, amount: Reg) -> Reg:
    """Shift `high` and `low` as one value, and give the half that the bits move into."""
    bits = high.type.bits
    if high is low and high.type in (S32, S64):
        return b.binary(G.ROTL if is_left else G.ROTR, high, amount)
    amount = division.divide(b, G.UREM, amount, b.constant(amount.type, bits))
    # The other half moves in two steps, since a shift by the whole width is undefined.
    rest = b.sub(b.constant(amount.type, bits - 1), amount)
    if is_left:
        return b.or_(b.shl(high, amount), b.lshr(b.lshr(low, 1), rest))
    return b.or_(b.lshr(low, amount), b.shl(b.shl(high, 1), rest))


def reverse_bits(b: Builder, value: Reg) -> Reg:
    type = scalar(-(-value.type.bits // 32) * 32)
    result = b.build(G.BSWAP, type, b.resize(value, type))
    for distance, pattern in ((4, 0x0F), (2, 0x33), (1, 0x55)):
        mask = type.mask // 0xFF * pattern
        upper = b.shl(b.and_(result, mask), distance)
        result = b.or_(upper, b.and_(b.lshr(result, distance), mask))
    return b.field(result, type.bits - value.type.bits, value.type)


def with_overflow(b: Builder, name: str, left: Reg, right: Reg) -> list[Reg]:
    """The wrapped result of `sadd`, `usub`, `smul`..., and whether it wrapped."""
    is_signed, opcode = name[0] == "s", f"G_{name[1:].upper()}"
    result = b.binary(opcode, left, right)
    if opcode == G.MUL:
        expected = b.ashr(result, result.type.bits - 1) if is_signed else 0
        return [result, b.icmp("ne", _high_product(b, is_signed, left, right), expected)]
    if not is_signed:
        compared = (result, left) if opcode == G.ADD else (left, right)
        return [result, b.icmp("ult", *compared)]
    other = b.xor(result, right) if opcode == G.ADD else b.xor(left, right)
    return [result, b.icmp("slt", b.and_(b.xor(result, left), other), 0)]


def _high_product(b: Builder, is_signed: bool, left: Reg, right: Reg) -> Reg:
    type = left.type
    if type is S64:
        return b.binary(G.SMULH if is_signed else G.UMULH, left, right)
    double, extension = scalar(2 * type.bits), G.SEXT if is_signed else G.ZEXT
    product = b.mul(b.resize(left, double, extension), b.resize(right, double, extension))
    return b.field(product, type.bits, type)


def saturating(b: Builder, name: str, left: Reg, right: Reg) -> Reg:
    result, overflows = with_overflow(b, name, left, right)
    type = left.type
    if name[0] == "s":
        limit = b.xor(b.ashr(left, type.bits - 1), type.sign_bit - 1)
    else:
        limit = b.constant(type, -1 if name == "uadd" else 0)
    return b.select(overflows, limit, result)


def three_way(b: Builder, sign: str, type: LowType, left: Reg, right: Reg) -> Reg:
    above, below = (b.resize(b.icmp(sign + order, left, right), type) for order in ("gt", "lt"))
    return b.sub(above, below)


def copy_sign(b: Builder, magnitude: Reg, sign: Reg) -> Reg:
    type = magnitude.type
    unsigned = b.and_(b.bits_of(magnitude), type.sign_bit - 1)
    return b.bitcast(b.or_(unsigned, b.and_(b.bits_of(sign), type.sign_bit)), type)


def is_in_class(b: Builder, value: Reg, classes: int) -> Reg:
    """`classes` has a bit for each of sNaN, qNaN, -inf, -normal, -subnormal, -0, +0, ... +inf."""
    type, bits = value.type, b.bits_of(value)
    infinity, quiet = floats.infinity(type), floats.infinity(type) + floats.quiet_bit(type)
    normal = floats.exponent_unit(type)
    positive = [range(1), range(1, normal), range(normal, infinity), range(infinity, infinity + 1)]
    negative = [range(r.start + type.sign_bit, r.stop + type.sign_bit) for r in positive[::-1]]
    nans = [range(infinity + 1, quiet), range(quiet, type.sign_bit)]
    result = b.constant(S1, 0)
    for index, patterns in enumerate(nans + negative + positive):
        if classes >> index & 1:
            tested = b.and_(bits, type.sign_bit - 1) if index < len(nans) else bits
            offset = b.sub(tested, patterns.start)
            result = b.or_(result, b.icmp("ult", offset, patterns.stop - patterns.start))
    return result


def call_math(b: Builder, name: str, *arguments: Reg, result: LowType | None = None) -> Reg:
    """Call libm's variant of `name` for the first argument's type, which is the default result."""
    type = arguments[0].type
    if type is not F16:
        return b.call_library(name + MATH_SUFFIXES[type], result or type, *arguments)
    widened = [b.build(G.FPEXT, F32, item) if item.type is F16 else item for item in arguments]
    value = call_math(b, name, *widened, result=result)
    return value if result else b.build(G.FPTRUNC, F16, value)
