"""Creates instructions at a position, each with a location."""

from collections.abc import Sequence
from typing import TypeVar

from compiler.ir.block import Block
from compiler.ir.constants import const_int
from compiler.ir.debug_loc import DebugLoc
from compiler.ir.instruction import Instruction, Position
from compiler.ir.instructions import (
    Alloca,
    Call,
    Compare,
    GetElementPtr,
    Load,
    MemberAccess,
    Phi,
    Store,
    Terminator,
)
from compiler.ir.module import Function
from compiler.ir.opcodes import Opcode
from compiler.ir.type_rules import member_type
from compiler.ir.types import I8, I32, I64, Type
from compiler.ir.values import Value

AnyInstruction = TypeVar("AnyInstruction", bound=Instruction)


class Builder:
    """Inserts at `position`, in the order of the calls.

    It holds a whole DebugLoc, so an annotation is passed on like a line. There is no default:
    whoever creates code says where it comes from, or why it comes from nowhere.
    """

    __slots__ = ("loc", "position")

    def __init__(self, position: Position, loc: DebugLoc) -> None:
        self.position = position
        self.loc = loc

    def insert(self, inst: AnyInstruction) -> AnyInstruction:
        inst.loc = self.loc
        return inst.insert_at(self.position)

    def binary(
        self, opcode: str, left: Value, right: Value, flags: tuple[str, ...] = ()
    ) -> Instruction:
        return self.insert(Instruction(opcode, left.type, [left, right], flags))

    def cast(self, opcode: str, value: Value, type: Type) -> Instruction:
        return self.insert(Instruction(opcode, type, [value]))

    def icmp(self, predicate: str, left: Value, right: Value) -> Compare:
        return self.insert(Compare(Opcode.ICMP, predicate, left, right))

    def select(self, condition: Value, if_true: Value, if_false: Value) -> Instruction:
        return self.insert(Instruction(Opcode.SELECT, if_true.type, [condition, if_true, if_false]))

    def phi(self, type: Type) -> Phi:
        return self.insert(Phi(type))

    def alloca(self, type: Type, align: int) -> Alloca:
        return self.insert(Alloca(type, const_int(I32, 1), align))

    def load(self, type: Type, pointer: Value, align: int) -> Load:
        return self.insert(Load(type, pointer, align))

    def store(self, value: Value, pointer: Value, align: int) -> Store:
        return self.insert(Store(value, pointer, align))

    def offset(self, pointer: Value, distance: int) -> Value:
        """The address `distance` bytes after `pointer`."""
        if distance == 0:
            return pointer
        return self.insert(GetElementPtr(I8, [pointer, const_int(I64, distance)]))

    def extract_value(self, aggregate: Value, *indices: int) -> MemberAccess:
        type = member_type(aggregate.type, indices)
        assert type is not None, f"{indices} names no member of {aggregate.type}"
        return self.insert(MemberAccess(Opcode.EXTRACTVALUE, type, [aggregate], indices))

    def insert_value(self, aggregate: Value, member: Value, *indices: int) -> MemberAccess:
        operands = [aggregate, member]
        return self.insert(MemberAccess(Opcode.INSERTVALUE, aggregate.type, operands, indices))

    def call(self, callee: Function, args: Sequence[Value]) -> Call:
        return self.insert(Call(callee.function_type, callee, args))

    def jump(self, target: Block) -> Terminator:
        return self.insert(Terminator(Opcode.BR, [], [target]))

    def branch(self, condition: Value, if_true: Block, if_false: Block) -> Terminator:
        return self.insert(Terminator(Opcode.BR, [condition], [if_true, if_false]))

    def ret(self, value: Value | None = None) -> Terminator:
        return self.insert(Terminator(Opcode.RET, [] if value is None else [value], []))

    def unreachable(self) -> Terminator:
        return self.insert(Terminator(Opcode.UNREACHABLE, [], []))
