import struct
from fractions import Fraction

import numpy
from hypothesis import given, strategies

from compiler.ir import floats
from compiler.ir.types import DOUBLE, FLOAT, FP128, HALF, X86_FP80


def bits_of(number):
    return int.from_bytes(number.tobytes(), "little")


@given(strategies.floats(allow_nan=False) | strategies.floats(-1e-4, 7e4))
def test_narrowing_rounds_as_the_hardware_does(number):
    bits = int.from_bytes(struct.pack(">d", number))
    with numpy.errstate(over="ignore"):
        assert floats.convert(DOUBLE, bits, FLOAT) == bits_of(numpy.float32(number))
        assert floats.convert(DOUBLE, bits, HALF) == bits_of(numpy.float16(number))


@given(strategies.integers(0, 2**64 - 1), strategies.sampled_from([X86_FP80, FP128]))
def test_widening_loses_nothing(bits, wide):
    assert floats.convert(wide, floats.convert(DOUBLE, bits, wide), DOUBLE) == bits


def test_x87_stores_its_leading_one():
    assert floats.encode(X86_FP80, Fraction(1)) == 0x3FFF_8000_0000_0000_0000
