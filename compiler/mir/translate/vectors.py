"""Vectors where they must be whole, in one SSE register: in calls and in inline assembly."""

from collections.abc import Sequence

from compiler.ir.types import Type, VectorType
from compiler.mir.builder import Builder
from compiler.mir.errors import UnsupportedFeature
from compiler.mir.function import Reg
from compiler.mir.translate.layout import low_type
from compiler.mir.types import F64, F128, LowType


def carrier_type(type: Type) -> LowType:
    """The type of the one value that holds a whole scalar or vector."""
    if not isinstance(type, VectorType):
        return low_type(type)
    if type.bits > 128:
        raise UnsupportedFeature(f"passing or returning a wide vector ({type})")
    return F64 if type.bits <= 64 else F128


def pack(b: Builder, type: Type, lanes: Sequence[Reg]) -> Reg:
    return b.concatenate(lanes, carrier_type(type)) if isinstance(type, VectorType) else lanes[0]


def unpack(b: Builder, type: Type, whole: Reg) -> list[Reg]:
    if not isinstance(type, VectorType):
        return [whole]
    lane, bits = low_type(type), b.bits_of(whole)
    return [b.field(bits, index * lane.bits, lane) for index in range(type.count)]
