"""Types, with their x86-64 layout. Equal types are one object: compare them with `is`."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

from compiler.ir.escapes import quote_name


def align_up(offset: int, alignment: int) -> int:
    return -(-offset // alignment) * alignment


def _power_of_two_ceiling(number: int) -> int:
    return 1 << max(number - 1, 0).bit_length()


class Type:
    """`store_size` bytes are written by a store; `size` is the stride in an array."""

    __slots__ = ("align", "bits", "is_sized", "size", "store_size", "text")

    def __init__(self, text: str, bits: int = 0, align: int = 1, is_sized: bool = True) -> None:
        self.text = text
        self.bits = bits
        self.align = align
        self.is_sized = is_sized
        self.store_size = (bits + 7) // 8
        self.size = align_up(self.store_size, align)

    @property
    def scalar(self) -> Type:
        """The element of a vector; any other type itself."""
        return self

    @property
    def is_aggregate(self) -> bool:
        return False

    def __repr__(self) -> str:
        return self.text


class IntType(Type):
    __slots__ = ("mask",)

    def __init__(self, bits: int) -> None:
        super().__init__(f"i{bits}", bits, min(_power_of_two_ceiling((bits + 7) // 8), 16))
        self.mask = (1 << bits) - 1


class FloatType(Type):
    """A binary floating-point format. `fraction_bits` counts the stored significand."""

    __slots__ = ("exponent_bits", "fraction_bits")

    def __init__(self, text: str, exponent_bits: int, fraction_bits: int) -> None:
        bits = 1 + exponent_bits + fraction_bits
        super().__init__(text, bits, _power_of_two_ceiling(bits // 8))
        self.exponent_bits = exponent_bits
        self.fraction_bits = fraction_bits


class PointerType(Type):
    __slots__ = ("address_space",)

    def __init__(self, address_space: int) -> None:
        text = f"ptr addrspace({address_space})" if address_space else "ptr"
        # The data layout gives the two __ptr32 address spaces 32 bits.
        bits = 32 if address_space in (270, 271) else 64
        super().__init__(text, bits, bits // 8)
        self.address_space = address_space


class VectorType(Type):
    __slots__ = ("count", "element")

    def __init__(self, element: Type, count: int) -> None:
        bits = element.bits * count
        super().__init__(f"<{count} x {element}>", bits, _power_of_two_ceiling((bits + 7) // 8))
        self.element = element
        self.count = count

    @property
    def scalar(self) -> Type:
        return self.element


class AggregateType(Type):
    """An array or a struct: `count` members, each at an offset."""

    __slots__ = ("count",)
    count: int

    @property
    def is_aggregate(self) -> bool:
        return True

    def member(self, index: int) -> Type:
        raise NotImplementedError

    def offset_of(self, index: int) -> int:
        raise NotImplementedError


class ArrayType(AggregateType):
    __slots__ = ("element",)

    def __init__(self, element: Type, count: int) -> None:
        bits = element.size * count * 8
        super().__init__(f"[{count} x {element}]", bits, element.align, element.is_sized)
        self.element = element
        self.count = count

    def member(self, index: int) -> Type:
        return self.element

    def offset_of(self, index: int) -> int:
        return index * self.element.size


class StructType(AggregateType):
    """A literal struct, from `struct_type`, or a named one, which is opaque until `set_body`."""

    __slots__ = ("fields", "name", "offsets", "packed")

    def __init__(self, name: str | None) -> None:
        super().__init__("" if name is None else "%" + quote_name(name), is_sized=False)
        self.name = name
        self.fields: tuple[Type, ...] = ()
        self.offsets: tuple[int, ...] = ()
        self.packed = False
        self.count = 0

    def set_body(self, fields: Sequence[Type], packed: bool = False) -> None:
        offsets = []
        end = 0
        for field in fields:
            if not packed:
                end = align_up(end, field.align)
                self.align = max(self.align, field.align)
            offsets.append(end)
            end += field.size
        self.fields = tuple(fields)
        self.offsets = tuple(offsets)
        self.count = len(fields)
        self.packed = packed
        self.is_sized = all(field.is_sized for field in fields)
        self.size = self.store_size = align_up(end, self.align)
        self.bits = self.size * 8
        if self.name is None:
            self.text = self.body_text()

    def body_text(self) -> str:
        body = "{ " + ", ".join(field.text for field in self.fields) + " }" if self.fields else "{}"
        return f"<{body}>" if self.packed else body

    def member(self, index: int) -> Type:
        return self.fields[index]

    def offset_of(self, index: int) -> int:
        return self.offsets[index]


class FunctionType(Type):
    __slots__ = ("is_vararg", "params", "result")

    def __init__(self, result: Type, params: tuple[Type, ...], is_vararg: bool) -> None:
        parts = [param.text for param in params] + (["..."] if is_vararg else [])
        super().__init__(f"{result} ({', '.join(parts)})", is_sized=False)
        self.result = result
        self.params = params
        self.is_vararg = is_vararg


@cache
def int_type(bits: int, /) -> IntType:
    return IntType(bits)


@cache
def pointer_type(address_space: int, /) -> PointerType:
    return PointerType(address_space)


@cache
def vector_type(element: Type, count: int, /) -> VectorType:
    return VectorType(element, count)


@cache
def array_type(element: Type, count: int, /) -> ArrayType:
    return ArrayType(element, count)


@cache
def struct_type(fields: tuple[Type, ...], packed: bool, /) -> StructType:
    struct = StructType(None)
    struct.set_body(fields, packed)
    return struct


_interned_function_type = cache(FunctionType)


def function_type(result: Type, params: Sequence[Type], is_vararg: bool = False) -> FunctionType:
    return _interned_function_type(result, tuple(params), is_vararg)


VOID = Type("void", is_sized=False)
LABEL = Type("label", is_sized=False)
TOKEN = Type("token", is_sized=False)
METADATA = Type("metadata", is_sized=False)
PTR = pointer_type(0)
I1 = int_type(1)
I8 = int_type(8)
I16 = int_type(16)
I32 = int_type(32)
I64 = int_type(64)
I128 = int_type(128)
HALF = FloatType("half", 5, 10)
BFLOAT = FloatType("bfloat", 8, 7)
FLOAT = FloatType("float", 8, 23)
DOUBLE = FloatType("double", 11, 52)
X86_FP80 = FloatType("x86_fp80", 15, 64)
FP128 = FloatType("fp128", 15, 112)
