"""Constants. Equal scalars and equal expressions are one object."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from functools import cache
from typing import TYPE_CHECKING

from compiler.ir.metadata import Field
from compiler.ir.types import (
    I1,
    I8,
    METADATA,
    PTR,
    AggregateType,
    FloatType,
    IntType,
    PointerType,
    Type,
    VectorType,
    array_type,
)
from compiler.ir.values import NO_USERS, Value

if TYPE_CHECKING:
    from compiler.ir.block import Block
    from compiler.ir.module import Function


class Constant(Value):
    __slots__ = ()

    def __init__(self, type: Type) -> None:
        super().__init__(type)
        self.users = NO_USERS


class ConstantInt(Constant):
    """From `const_int`. `value` is unsigned."""

    __slots__ = ("value",)

    def __init__(self, type: Type, value: int) -> None:
        super().__init__(type)
        self.value = value

    @property
    def signed(self) -> int:
        bits = self.type.bits
        return self.value - (1 << bits) if self.value >> (bits - 1) else self.value


class ConstantFloat(Constant):
    """From `const_float`. It holds the bit pattern, so NaN payloads and -0 are exact."""

    __slots__ = ("bits",)

    def __init__(self, type: Type, bits: int) -> None:
        super().__init__(type)
        self.bits = bits


class Null(Constant):
    """The null pointer."""

    __slots__ = ()


class Zero(Constant):
    """`zeroinitializer` of an aggregate or vector, and the token `none`."""

    __slots__ = ()


class Undef(Constant):
    __slots__ = ()


class Poison(Undef):
    __slots__ = ()


class ConstantBytes(Constant):
    """An array of i8, written `c"..."`."""

    __slots__ = ("data",)

    def __init__(self, data: bytes) -> None:
        super().__init__(array_type(I8, len(data)))
        self.data = data


class LinkedConstant(Constant):
    """A constant whose value the linker decides. It has users, like an instruction.

    `constant_users` holds the constants built from it, including some that nothing uses any more.
    """

    __slots__ = ("constant_users",)

    def __init__(self, type: Type) -> None:
        super().__init__(type)
        self.users = {}
        self.constant_users: dict[Hashable, Constant] = {}


class ConstantAggregate(Constant):
    """A struct, array or vector, element by element."""

    __slots__ = ("elements",)

    def __init__(self, type: Type, elements: Sequence[Constant]) -> None:
        super().__init__(type)
        self.elements = tuple(elements)
        for element in elements:
            if isinstance(element, LinkedConstant):
                element.constant_users[self] = self


class ConstantExpr(LinkedConstant):
    """From `const_expr`: a getelementptr (with `source_type`), a cast, add, sub, mul or xor."""

    __slots__ = ("flags", "opcode", "operands", "source_type")
    opcode: str
    operands: tuple[Constant, ...]
    flags: tuple[str, ...]
    source_type: Type | None


class BlockAddress(LinkedConstant):
    """From `Block.take_address`."""

    __slots__ = ("block", "function")

    def __init__(self, function: Function, block: Block) -> None:
        super().__init__(PTR)
        self.function = function
        self.block = block


class InlineAsm(Constant):
    """A callee. `flags` are among sideeffect, alignstack, inteldialect and unwind."""

    __slots__ = ("constraints", "flags", "template")

    def __init__(self, template: str, constraints: str, flags: tuple[str, ...]) -> None:
        super().__init__(PTR)
        self.template = template
        self.constraints = constraints
        self.flags = flags


class MetadataValue(Constant):
    """Metadata as an argument of an intrinsic."""

    __slots__ = ("metadata",)

    def __init__(self, metadata: Field) -> None:
        super().__init__(METADATA)
        self.metadata = metadata


_interned_int = cache(ConstantInt)


def const_int(type: Type, value: int) -> ConstantInt:
    """The integer `value`, wrapped to the type's width."""
    assert isinstance(type, IntType)
    return _interned_int(type, value & type.mask)


@cache
def const_float(type: Type, bits: int, /) -> ConstantFloat:
    return ConstantFloat(type, bits)


@cache
def undef(type: Type, /) -> Undef:
    return Undef(type)


@cache
def poison(type: Type, /) -> Poison:
    return Poison(type)


@cache
def zero(type: Type, /) -> Constant:
    """The value whose bits are all clear."""
    if isinstance(type, IntType):
        return const_int(type, 0)
    if isinstance(type, FloatType):
        return const_float(type, 0)
    return Null(type) if isinstance(type, PointerType) else Zero(type)


def const_expr(
    opcode: str,
    type: Type,
    operands: Sequence[Constant],
    flags: tuple[str, ...] = (),
    source_type: Type | None = None,
) -> ConstantExpr:
    key = (opcode, type, tuple(operands), flags, source_type)
    # An expression is interned in its operands, so that it dies with their module.
    tables = [item.constant_users for item in operands if isinstance(item, LinkedConstant)]
    tables = tables or [_unlinked_expressions]
    expr = tables[0].get(key)
    if not isinstance(expr, ConstantExpr):
        expr = ConstantExpr(type)
        expr.opcode, _, expr.operands, expr.flags, expr.source_type = key
        for table in tables:
            table[key] = expr
    return expr


def element_of(constant: Constant, index: int) -> Constant | None:
    """One member of a constant aggregate or vector; None if that takes evaluation."""
    type = constant.type
    if isinstance(constant, ConstantAggregate):
        return constant.elements[index]
    if isinstance(constant, ConstantBytes):
        return const_int(I8, constant.data[index])
    assert isinstance(type, (AggregateType, VectorType))
    member = type.element if isinstance(type, VectorType) else type.member(index)
    if isinstance(constant, Undef):
        return poison(member) if isinstance(constant, Poison) else undef(member)
    return zero(member) if isinstance(constant, Zero) else None


_unlinked_expressions: dict[Hashable, Constant] = {}
TRUE = const_int(I1, 1)
FALSE = const_int(I1, 0)
NULL = zero(PTR)
