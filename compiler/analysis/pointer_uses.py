"""Everything that is done with a pointer, through any depth of casts and GEPs."""

from dataclasses import dataclass, field
from typing import NamedTuple

from compiler.analysis.effects import LIFETIME_MARKERS
from compiler.ir.constants import ConstantExpr, LinkedConstant
from compiler.ir.instruction import Instruction
from compiler.ir.instructions import Call, GetElementPtr, MemoryAccess, gep_offset
from compiler.ir.opcodes import Opcode
from compiler.ir.types import PointerType
from compiler.ir.values import Value

_FORWARDING = (Opcode.GETELEMENTPTR, Opcode.BITCAST, Opcode.ADDRSPACECAST)
_JOINING = (Opcode.PHI, Opcode.SELECT)
_MEMORY_INTRINSICS = ("memcpy", "memmove", "memset", *LIFETIME_MARKERS)


class Access(NamedTuple):
    """`user` reads or writes through its operand number `operand`, or marks a lifetime.

    `offset` is in bytes from the root, signed; None if it is not constant, or not tracked.
    """

    user: Instruction
    operand: int
    offset: int | None


@dataclass
class PointerUses:
    """`pointers` maps the root, and each pointer made from it after its source, to its offset.

    `escape` is a user that may let the address be seen elsewhere. The walk stops at the first, so
    the rest is complete only without one.
    """

    accesses: list[Access] = field(default_factory=list)
    pointers: dict[Value, int | None] = field(default_factory=dict)
    escape: Value | None = None


def find_pointer_uses(root: Value, *, track_offsets: bool = True) -> PointerUses:
    """Walk the uses in this module of an instruction, an argument or a global.

    Whatever is not known to be a plain access is an escape. Without `track_offsets` the walk
    does no layout arithmetic, and every offset is None.
    """
    uses = PointerUses(pointers={root: 0 if track_offsets else None})
    if not isinstance(root.type, PointerType):
        uses.escape = root
        return uses
    worklist = [root]
    while worklist:
        pointer = worklist.pop()
        offset = uses.pointers[pointer]
        constant_users = pointer.constant_users if isinstance(pointer, LinkedConstant) else {}
        for user in (*pointer.users, *constant_users.values()):
            if _derives_pointer(user):
                if user not in uses.pointers:
                    uses.pointers[user] = None if offset is None else _offset_of(user, offset)
                    worklist.append(user)
            elif isinstance(user, Instruction) and (operands := _address_operands(user, pointer)):
                uses.accesses += [Access(user, operand, offset) for operand in operands]
            else:
                uses.escape = user
                return uses
    return uses


def constant_gep_offset(value: Value) -> int | None:
    """What a getelementptr, instruction or constant, adds to its base, if that is constant."""
    if not isinstance(value, (GetElementPtr, ConstantExpr)) or value.source_type is None:
        return None
    offset = gep_offset(value.source_type, value.operands[1:])
    return None if offset.indices else offset.constant


def wrap_offset(offset: int, bits: int) -> int:
    """Address arithmetic wraps at the pointer's width."""
    half = 1 << (bits - 1)
    return (offset + half) % (2 * half) - half


def _derives_pointer(user: Value) -> bool:
    # A GEP with vector indices makes a vector of pointers, whose lanes are not followed.
    if not isinstance(user, (Instruction, ConstantExpr)) or not isinstance(user.type, PointerType):
        return False
    return user.opcode in _FORWARDING or user.opcode in _JOINING


def _offset_of(derived: Value, source_offset: int) -> int | None:
    assert isinstance(derived, (Instruction, ConstantExpr))
    if derived.opcode in _JOINING:
        return None
    distance = constant_gep_offset(derived) if derived.opcode == Opcode.GETELEMENTPTR else 0
    return None if distance is None else wrap_offset(source_offset + distance, derived.type.bits)


def _address_operands(user: Instruction, pointer: Value) -> list[int]:
    """Where `user` has the pointer; nothing if it is anything but an address in any of them."""
    positions = [index for index, operand in enumerate(user.operands) if operand is pointer]
    if isinstance(user, MemoryAccess):
        return positions if positions == [1 if user.opcode == Opcode.STORE else 0] else []
    if isinstance(user, Call) and user.intrinsic in _MEMORY_INTRINSICS and not user.bundles:
        return positions
    return []
