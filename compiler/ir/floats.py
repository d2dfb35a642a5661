"""Exact conversion between bit patterns and numbers, for every floating-point format."""

from fractions import Fraction

from compiler.ir.types import X86_FP80, FloatType


def sign_bit(type: FloatType) -> int:
    return 1 << (type.bits - 1)


def _precision(type: FloatType) -> int:
    """The significand's bits, with the leading one, which only x87 stores."""
    return type.fraction_bits + (type is not X86_FP80)


def _bias(type: FloatType) -> int:
    return (1 << (type.exponent_bits - 1)) - 1


def infinity(type: FloatType) -> int:
    exponent = ((1 << type.exponent_bits) - 1) << type.fraction_bits
    return exponent | (1 << 63) if type is X86_FP80 else exponent


def is_nan(type: FloatType, bits: int) -> bool:
    return bits & ~sign_bit(type) > infinity(type)


def decode(type: FloatType, bits: int) -> Fraction | None:
    """The number, with both zeros as 0; None for an infinity or a NaN."""
    exponent = (bits & ~sign_bit(type)) >> type.fraction_bits
    if exponent == (1 << type.exponent_bits) - 1:
        return None
    significand = bits & ((1 << type.fraction_bits) - 1)
    if exponent and type is not X86_FP80:
        significand |= 1 << type.fraction_bits
    scale = max(exponent, 1) - _bias(type) - (_precision(type) - 1)
    magnitude = significand * Fraction(2) ** scale
    return -magnitude if bits & sign_bit(type) else magnitude


def encode(type: FloatType, number: Fraction, *, negative_zero: bool = False) -> int:
    """Round to nearest, ties to even. `negative_zero` gives the sign of an exact 0."""
    if number == 0:
        return sign_bit(type) if negative_zero else 0
    sign = sign_bit(type) if number < 0 else 0
    magnitude = abs(number)
    exponent = magnitude.numerator.bit_length() - magnitude.denominator.bit_length()
    if magnitude < Fraction(2) ** exponent:
        exponent -= 1
    exponent = max(exponent, 1 - _bias(type))
    precision = _precision(type)
    significand = round(magnitude / Fraction(2) ** (exponent - precision + 1))
    if significand >> precision:
        significand >>= 1
        exponent += 1
    if exponent > _bias(type):
        return sign | infinity(type)
    biased = exponent + _bias(type) if significand >> (precision - 1) else 0
    return sign | biased << type.fraction_bits | significand & ((1 << type.fraction_bits) - 1)


def convert(source: FloatType, bits: int, target: FloatType) -> int:
    """Change format. A NaN keeps the high bits of its payload, and stays signalling if it was."""
    negative = bool(bits & sign_bit(source))
    number = decode(source, bits)
    if number is not None:
        return encode(target, number, negative_zero=negative)
    payload = bits & ((1 << (_precision(source) - 1)) - 1)
    shift = _precision(target) - _precision(source)
    moved = payload << shift if shift >= 0 else payload >> -shift
    if payload and not moved:
        moved = 1 << (_precision(target) - 2)
    return (sign_bit(target) if negative else 0) | infinity(target) | moved
