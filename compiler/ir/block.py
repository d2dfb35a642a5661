"""Basic blocks."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from compiler.ir.constants import BlockAddress
from compiler.ir.debug_records import DebugRecord
from compiler.ir.instruction import Instruction, Position
from compiler.ir.instructions import PADS, Phi, Terminator

if TYPE_CHECKING:
    from compiler.ir.module import Function


class Block:
    """A doubly linked list of instructions.

    `edges` maps each terminator that leads here to its number of edges.
    `trailing_records` wait for the next instruction while the block has no terminator.
    """

    __slots__ = ("address", "edges", "first", "function", "last", "name", "trailing_records")

    def __init__(self, function: Function, name: str = "") -> None:
        self.function = function
        self.name = name
        self.first: Instruction | None = None
        self.last: Instruction | None = None
        self.edges: dict[Terminator, int] = {}
        self.address: BlockAddress | None = None
        self.trailing_records: list[DebugRecord] | None = None

    def instructions(self) -> list[Instruction]:
        """A snapshot, so the block may change while the caller iterates."""
        result = []
        inst = self.first
        while inst is not None:
            result.append(inst)
            inst = inst.next
        return result

    def __iter__(self) -> Iterator[Instruction]:
        return iter(self.instructions())

    def phis(self) -> list[Phi]:
        result = []
        inst = self.first
        while isinstance(inst, Phi):
            result.append(inst)
            inst = inst.next
        return result

    @property
    def first_non_phi(self) -> Instruction:
        inst = self.first
        while isinstance(inst, Phi):
            inst = inst.next
        assert inst is not None, "the block has no terminator"
        return inst

    @property
    def terminator(self) -> Terminator:
        assert isinstance(self.last, Terminator), "the block has no terminator"
        return self.last

    @property
    def is_pad(self) -> bool:
        """Whether only unwinding can enter the block."""
        return self.first_non_phi.opcode in PADS

    @property
    def successors(self) -> list[Block]:
        """Each successor once, in the order of the terminator's targets."""
        targets = self.terminator.targets
        return list(targets) if len(targets) < 2 else list(dict.fromkeys(targets))

    @property
    def predecessors(self) -> list[Block]:
        """Each predecessor once."""
        return [edge.parent for edge in self.edges if edge.parent is not None]

    def take_address(self) -> BlockAddress:
        if self.address is None:
            self.address = BlockAddress(self.function, self)
        return self.address

    def append(self, inst: Instruction) -> None:
        inst.insert_at(Position(self, None, False))

    def take_records(self, holder: Instruction | None) -> list[DebugRecord] | None:
        """Remove and return the records in front of `holder`, or at the end for None."""
        if holder is None:
            records, self.trailing_records = self.trailing_records, None
        else:
            records, holder.records = holder.records, None
        return records

    def add_records(
        self, holder: Instruction | None, records: list[DebugRecord], *, ahead: bool
    ) -> None:
        """Put `records` in front of `holder`, ahead of or behind its own. Takes over the list."""
        present = self.take_records(holder)
        if present and ahead:
            records.extend(present)
        elif present:
            present.extend(records)
            records = present
        if holder is None:
            self.trailing_records = records
        else:
            holder.records = records

    def __repr__(self) -> str:
        return f"<block {self.name}>"
