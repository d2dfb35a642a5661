"""How a value of an IR type is spread over registers."""

from functools import cache
from typing import NamedTuple

from compiler.ir import types as ir
from compiler.mir.errors import UnsupportedFeature
from compiler.mir.types import F16, F32, F64, F80, F128, LowType, scalar

MAX_VECTOR_BITS = 512

_FLOATS: dict[ir.Type, LowType] = {
    ir.HALF: F16,
    ir.FLOAT: F32,
    ir.DOUBLE: F64,
    ir.X86_FP80: F80,
    ir.FP128: F128,
}


class Member(NamedTuple):
    """A scalar or a vector inside an aggregate, `offset` bytes from its start."""

    offset: int
    type: ir.Type


@cache
def low_type(type: ir.Type) -> LowType:
    """The type of a scalar, or of each lane of a vector."""
    if isinstance(type, ir.VectorType):
        if type.bits > MAX_VECTOR_BITS:
            raise UnsupportedFeature(f"a vector of over {MAX_VECTOR_BITS} bits ({type})")
        type = type.element
    if isinstance(type, ir.PointerType) and type.address_space:
        raise UnsupportedFeature(f"address space {type.address_space}")
    if isinstance(type, (ir.IntType, ir.PointerType)):
        return scalar(type.bits)
    if type not in _FLOATS:
        raise UnsupportedFeature(f"the type {type}")
    return _FLOATS[type]


def lane_count(type: ir.Type) -> int:
    return type.count if isinstance(type, ir.VectorType) else 1


@cache
def members(type: ir.Type) -> list[Member]:
    """An aggregate, flattened. Void has no members, and any other type is its only one."""
    if not isinstance(type, ir.AggregateType):
        return [] if type is ir.VOID else [Member(0, type)]
    return [
        Member(type.offset_of(index) + inner.offset, inner.type)
        for index in range(type.count)
        for inner in members(type.member(index))
    ]


@cache
def register_types(type: ir.Type) -> list[LowType]:
    return [low_type(item.type) for item in members(type) for _ in range(lane_count(item.type))]


def first_register(type: ir.Type, indices: tuple[int, ...]) -> int:
    """Where the member at `indices` starts among the registers of an aggregate."""
    position = 0
    for index in indices:
        assert isinstance(type, ir.AggregateType)
        position += sum(len(register_types(type.member(earlier))) for earlier in range(index))
        type = type.member(index)
    return position
