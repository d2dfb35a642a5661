"""Types of virtual registers, and what else may constrain one: a bank or a register class."""

from __future__ import annotations

import enum
from functools import cache
from typing import NamedTuple


class LowType:
    """An integer of any width, which pointers are too, or a float. Compare with `is`."""

    __slots__ = ("bits", "fraction_bits", "is_float", "mask", "sign_bit", "size")

    def __init__(self, bits: int, fraction_bits: int = 0) -> None:
        self.bits = bits
        self.size = (bits + 7) // 8
        self.mask = (1 << bits) - 1
        self.sign_bit = 1 << (bits - 1)
        self.is_float = fraction_bits > 0
        # Without x87's explicit integer bit.
        self.fraction_bits = fraction_bits

    def signed(self, value: int) -> int:
        """The two's complement reading of an unsigned value of this width."""
        return value - (1 << self.bits) if value & self.sign_bit else value

    def __repr__(self) -> str:
        return f"{'f' if self.is_float else 's'}{self.bits}"


@cache
def scalar(bits: int, /) -> LowType:
    return LowType(bits)


S1 = scalar(1)
S8 = scalar(8)
S16 = scalar(16)
S32 = scalar(32)
S64 = scalar(64)
S128 = scalar(128)
POINTER = S64
F16 = LowType(16, 10)
F32 = LowType(32, 23)
F64 = LowType(64, 52)
F80 = LowType(80, 63)
F128 = LowType(128, 112)


class Bank(enum.Enum):
    """A kind of storage. Values of the x87 bank stay in the frame between operations."""

    GENERAL = "general"
    VECTOR = "vector"
    X87 = "x87"


class RegisterClass(NamedTuple):
    """The registers of one bank, at one width."""

    name: str
    bank: Bank
    type: LowType


class BankedType(NamedTuple):
    bank: Bank
    type: LowType
