"""The base of everything that can be an operand, and its use lists."""

from __future__ import annotations

from typing import TYPE_CHECKING

from compiler.ir.attributes import NO_ATTRIBUTES, Attributes
from compiler.ir.types import Type

if TYPE_CHECKING:
    from compiler.ir.debug_records import DebugRecord
    from compiler.ir.instruction import Instruction

# The use list of plain constants, which all modules share. It stays empty.
NO_USERS: dict[Instruction, int] = {}


class Value:
    """`users` maps each instruction that uses the value to its number of uses, oldest first."""

    __slots__ = ("debug_users", "name", "type", "users")

    def __init__(self, type: Type, name: str = "") -> None:
        self.type = type
        self.name = name
        self.users: dict[Instruction, int] = {}
        self.debug_users: dict[DebugRecord, None] | None = None

    @property
    def has_one_use(self) -> bool:
        return len(self.users) == 1 and next(iter(self.users.values())) == 1

    def replace_all_uses_with(self, new: Value) -> None:
        """Redirect every instruction and every debug record that uses this value."""
        if new is self:
            return
        for user in list(self.users):
            user.replace_operand(self, new)
        if self.debug_users:
            for record in list(self.debug_users):
                record.set_value(new)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.type} {self.name}>"


class Argument(Value):
    __slots__ = ("attributes", "index")

    def __init__(self, type: Type, index: int, attributes: Attributes = NO_ATTRIBUTES) -> None:
        super().__init__(type)
        self.index = index
        self.attributes = attributes
