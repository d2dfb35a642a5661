"""Whether two accesses can touch the same bytes."""

from collections.abc import Callable
from typing import NamedTuple

from compiler.analysis.effects import is_lifetime_marker
from compiler.analysis.pointer_uses import constant_gep_offset, find_pointer_uses, wrap_offset
from compiler.ir.constants import ConstantExpr, ConstantInt
from compiler.ir.instruction import Instruction
from compiler.ir.instructions import Alloca, Call, Load, MemoryAccess, Store
from compiler.ir.module import GlobalVariable
from compiler.ir.opcodes import Opcode
from compiler.ir.types import PTR
from compiler.ir.values import Argument, Value

# Bounds the walk along GEPs, which unreachable code may even close into a cycle.
_MAX_DEPTH = 16


class Address(NamedTuple):
    """`offset` bytes from `base`, somewhere in `object`: what all the GEPs start from."""

    base: Value
    offset: int
    object: Value


class Region(NamedTuple):
    """`size` bytes at `address`; None if the size is not known."""

    address: Address
    size: int | None


def address_of(pointer: Value) -> Address:
    base = root = pointer
    offset = 0
    for _ in range(_MAX_DEPTH):
        if not isinstance(root, (Instruction, ConstantExpr)) or root.opcode != Opcode.GETELEMENTPTR:
            break
        distance = constant_gep_offset(root) if base is root else None
        root = root.operands[0]
        if distance is not None:
            base, offset = root, offset + distance
    return Address(base, wrap_offset(offset, pointer.type.scalar.bits) if offset else 0, root)


def region_of(access: MemoryAccess) -> Region:
    """The bytes of a load or a store."""
    type = access.value.type if isinstance(access, Store) else access.type
    return Region(address_of(access.pointer), type.store_size)


def object_size(value: Value) -> int | None:
    """The size of the variable at this very address, if it is one and that is certain."""
    if isinstance(value, Alloca):
        return value.static_size
    if isinstance(value, GlobalVariable) and not (value.is_declaration or value.is_interposable):
        return value.value_type.size
    return None


def is_safe_to_load(load: Load) -> bool:
    """Whether the load cannot fault, wherever it is put."""
    base, offset, _ = address_of(load.pointer)
    size = object_size(base)
    if size is None or not 0 <= offset <= size - load.type.store_size:
        return False
    # An aligned vector load faults on an address that only its guard kept it from.
    return load.align <= 8


def _written_region(writer: Instruction) -> Region | None:
    """All that an instruction may write; None if that could be anything."""
    if isinstance(writer, Store) and writer.is_simple:
        return region_of(writer)
    if is_lifetime_marker(writer):
        return Region(address_of(writer.operands[-1]), None)
    if isinstance(writer, Call) and writer.intrinsic in ("memcpy", "memmove", "memset"):
        destination, _, length, _ = writer.args
        size = length.value if isinstance(length, ConstantInt) else None
        return Region(address_of(destination), size)
    return None


class AliasAnalysis:
    """Answers for one function. It stays valid while no pointer is made to escape."""

    def __init__(self) -> None:
        self._is_private: dict[Value, bool] = {}

    def may_alias(self, first: Region, second: Region) -> bool:
        left, right = first.address, second.address
        if left.base is right.base:
            if first.size is None or second.size is None:
                return True
            return -second.size < right.offset - left.offset < first.size
        if left.object is right.object:
            return True
        return not (
            self._apart(left.object, right.object) or self._apart(right.object, left.object)
        )

    def unchanged_by(self, writer: Instruction) -> Callable[[Region], bool]:
        """A test for the regions that an instruction with side effects leaves alone."""
        if writer.opcode in (Opcode.BR, Opcode.SWITCH, Opcode.INDIRECTBR):
            return lambda _: True
        written = _written_region(writer)
        if written is not None:
            return lambda region: not self.may_alias(written, region)
        if isinstance(writer, Call) and not writer.intrinsic:
            return lambda region: self._is_out_of_reach(region.address.object)
        return lambda _: False

    def _is_out_of_reach(self, root: Value) -> bool:
        """Whether no called function can write to the object."""
        if isinstance(root, GlobalVariable):
            return root.is_constant
        return self._is_private_alloca(root)

    def _apart(self, first: Value, second: Value) -> bool:
        # Another address space, such as %fs, shows the same memory under other addresses.
        if first.type is not PTR or second.type is not PTR:
            return False
        if isinstance(first, GlobalVariable) and isinstance(second, GlobalVariable):
            # An alias in another unit can give one variable two names.
            return not (first.is_declaration and second.is_declaration)
        if not isinstance(first, Alloca):
            return False
        if isinstance(second, (Alloca, Argument, GlobalVariable)):
            return True
        return isinstance(second, (Load, Call)) and self._is_private_alloca(first)

    def _is_private_alloca(self, value: Value) -> bool:
        if not isinstance(value, Alloca):
            return False
        if value not in self._is_private:
            self._is_private[value] = find_pointer_uses(value, track_offsets=False).escape is None
        return self._is_private[value]
