"""What all instructions share: operands, a place in a block, a location and debug records."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from functools import cache
from typing import TYPE_CHECKING, NamedTuple, Self, cast

from compiler.ir import step
from compiler.ir.constants import poison
from compiler.ir.debug_loc import DebugLoc, Kind
from compiler.ir.debug_records import DebugRecord
from compiler.ir.metadata import Node
from compiler.ir.opcodes import BY_SPELLING, Opcode
from compiler.ir.types import Type
from compiler.ir.values import NO_USERS, Value

if TYPE_CHECKING:
    from compiler.ir.block import Block

COMMUTATIVE = frozenset([Opcode.ADD, Opcode.MUL, Opcode.AND, Opcode.OR, Opcode.XOR])
_IDENTIFYING_SLOTS = {
    Opcode.ICMP: ("predicate",),
    Opcode.FCMP: ("predicate",),
    Opcode.GETELEMENTPTR: ("source_type",),
    Opcode.EXTRACTVALUE: ("indices",),
    Opcode.INSERTVALUE: ("indices",),
    Opcode.LOAD: ("align", "ordering"),
    Opcode.CALL: ("function_type", "convention"),
}


class Position(NamedTuple):
    """A place in `block`, in front of `next` (None: at the end).

    The debug records of `next` lie at that same place, so a position says which side it is on.
    """

    block: Block
    next: Instruction | None
    ahead_of_records: bool


def before(inst: Instruction) -> Position:
    """Between `inst` and its records."""
    return Position(inst.block, inst, False)


def before_records(inst: Instruction) -> Position:
    """In front of both `inst` and its records."""
    return Position(inst.block, inst, True)


def after(inst: Instruction) -> Position:
    """Right behind `inst`, in front of the records that follow it."""
    return Position(inst.block, inst.next, True)


def at_end(block: Block) -> Position:
    return Position(block, None, False)


def at_start(block: Block) -> Position:
    """In front of everything in the block. The place for a new phi."""
    return Position(block, block.first, True)


class Instruction(Value):
    """An operation. Opcodes that need more than operands have a subclass in `instructions`.

    Read `operands` freely, but change them only through the methods, which keep use lists.
    `flags` are keywords such as nsw, exact, inbounds, volatile and the fast-math flags.
    `records` take effect just before the instruction.
    A new instruction is in no block, and its location is unexplained.
    """

    __slots__ = (
        "flags",
        "loc",
        "metadata",
        "next",
        "opcode",
        "operands",
        "parent",
        "prev",
        "records",
        "targets",  # of terminators; here so that an invoke can be both a call and a terminator
    )
    targets: list[Block]

    def __init__(
        self, opcode: str, type: Type, operands: list[Value], flags: tuple[str, ...] = ()
    ) -> None:
        # Value.__init__ is written out: no function of the compiler runs more often.
        self.type = type
        self.name = ""
        self.users = {}
        self.debug_users = None
        self.opcode = BY_SPELLING.get(opcode) or Opcode(opcode)
        self.operands = operands
        self.flags = flags
        self.loc = DebugLoc.unexplained()
        self.metadata: Mapping[str, Node] | None = None
        self.records: list[DebugRecord] | None = None
        self.parent: Block | None = None
        self.prev: Instruction | None = None
        self.next: Instruction | None = None
        for operand in operands:
            users = operand.users
            if users is not NO_USERS:
                users[self] = users.get(self, 0) + 1

    @property
    def block(self) -> Block:
        assert self.parent is not None, f"this {self.opcode} is in no block"
        return self.parent

    def set_operand(self, index: int, value: Value) -> None:
        self._forget_use(self.operands[index])
        self.operands[index] = value
        self._note_use(value)

    def replace_operand(self, old: Value, new: Value) -> None:
        for index, operand in enumerate(self.operands):
            if operand is old:
                self.set_operand(index, new)

    def append_operand(self, value: Value) -> None:
        self.operands.append(value)
        self._note_use(value)

    def remove_operand(self, index: int) -> None:
        self._forget_use(self.operands.pop(index))

    def replace_all_uses_with(self, new: Value) -> None:
        running = step.current
        running.replaced.setdefault(new, self.loc)
        is_alike = isinstance(new, Instruction) and new.opcode is self.opcode and new is not self
        if is_alike and cast(Instruction, new).identity() == self.identity():
            running.twins.setdefault(new, {})[self] = self.loc
        super().replace_all_uses_with(new)

    def replace_with(self, new: Value) -> None:
        """Give `new` the uses and records of this instruction, and erase it."""
        self.replace_all_uses_with(new)
        self.erase()

    def insert_at(self, position: Position) -> Self:
        """Put an instruction that is in no block at `position`."""
        block, following, ahead_of_records = position
        preceding = block.last if following is None else following.prev
        self.parent, self.prev, self.next = block, preceding, following
        if preceding is None:
            block.first = self
        else:
            preceding.next = self
        if following is None:
            block.last = self
        else:
            following.prev = self
        if not ahead_of_records:
            passed = block.take_records(following)
            if passed:
                self.records = passed + self.records if self.records else passed
        return self

    def detach(self) -> None:
        """Take the instruction out of its block. Its records stay where they are."""
        block, preceding, following = self.block, self.prev, self.next
        if preceding is None:
            block.first = following
        else:
            preceding.next = following
        if following is None:
            block.last = preceding
        else:
            following.prev = preceding
        self.parent = self.prev = self.next = None
        if self.records:
            block.add_records(following, self.records, ahead=True)
        self.records = None

    def move_to(self, position: Position) -> None:
        """Move without the records. The caller decides what becomes of the location."""
        if position.next is not self:
            self.detach()
            self.insert_at(position)

    def erase(self) -> None:
        """Delete an unused instruction. Variables that had its value become optimized out."""
        self.detach()
        self.release_operands()
        if self.debug_users:
            for record in list(self.debug_users):
                record.set_value(poison(self.type))

    def release_operands(self) -> None:
        """Leave the use lists of all operands. For an instruction that is being deleted."""
        for operand in self.operands:
            operand.users.pop(self, None)

    def drop_location(self) -> None:
        """Give up the line, after a move to where that line might not have run."""
        if self.loc.scope is not None:
            self.loc = DebugLoc.dropped()

    def _drop_to_function_scope(self) -> None:
        subprogram = self.block.function.subprogram
        if subprogram is not None and self.loc.scope is not None:
            self.loc = DebugLoc.line_zero(Kind.DROPPED, subprogram)

    def clone(self, operands: list[Value] | None = None) -> Self:
        """A copy with the same location, in no block and without records."""
        copy = object.__new__(type(self))
        operands = list(self.operands) if operands is None else operands
        Instruction.__init__(copy, self.opcode, self.type, operands, self.flags)
        copy.name = self.name
        copy.loc = step.current.cloned[copy] = self.loc
        copy.metadata = self.metadata
        for slot in _own_slots(cast(type, type(self))):
            value = getattr(self, slot)
            setattr(copy, slot, list(value) if isinstance(value, list) else value)
        return copy

    def identity(self) -> Hashable:
        """Equal for two loads or pure instructions that compute the same, flags aside."""
        operands = frozenset(self.operands) if self.opcode in COMMUTATIVE else tuple(self.operands)
        details = [getattr(self, slot) for slot in _IDENTIFYING_SLOTS.get(self.opcode, ())]
        return (self.opcode, self.type, operands, *details)

    def _note_use(self, value: Value) -> None:
        users = value.users
        if users is not NO_USERS:
            users[self] = users.get(self, 0) + 1

    def _forget_use(self, value: Value) -> None:
        users = value.users
        if users is NO_USERS:
            return
        if users[self] == 1:
            del users[self]
        else:
            users[self] -= 1

    def __repr__(self) -> str:
        return f"<{self.opcode} {self.type} {self.name}>"


@cache
def _own_slots(subclass: type) -> list[str]:
    """The slots that a subclass adds to Instruction's."""
    classes = subclass.__mro__[: subclass.__mro__.index(Instruction)]
    return [slot for cls in classes for slot in vars(cls).get("__slots__", ())]
