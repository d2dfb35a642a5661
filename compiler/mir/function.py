"""Functions of generic machine IR, and the operands that the target's code shares with them."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol, Self, TypeVar

from compiler.ir.debug_loc import DebugLoc
from compiler.ir.debug_records import Expression, VariableInstance
from compiler.mir.types import POINTER, Bank, LowType, RegisterClass


class FrameSlot:
    """Stack memory. `offset` is from the frame pointer, once the frame is laid out."""

    __slots__ = ("align", "is_placed", "offset", "size")

    def __init__(self, size: int, align: int, offset: int | None = None) -> None:
        self.size = size
        self.align = align
        self.is_placed = offset is not None
        self.offset = offset or 0


class Symbol(NamedTuple):
    """A name for the assembler. If it is not `is_direct`, only the GOT knows its address."""

    name: str
    is_direct: bool = False
    tls_model: str = ""


class Address(NamedTuple):
    base: FrameSlot | Symbol
    offset: int = 0


class Reg:
    """A virtual register, or an operand that needs no instruction.

    `constant` (unsigned bits) or `address` is set for the latter. Those are built anew wherever
    they are used, with the user's location, so that sharing one never costs a line.
    `definition` is None for them, and for the few registers that are assigned in several places.
    """

    __slots__ = ("address", "bank", "constant", "definition", "number", "register_class", "type")

    def __init__(self, number: int, type: LowType) -> None:
        self.number = number
        self.type = type
        self.constant: int | None = None
        self.address: Address | None = None
        self.definition: Instr | None = None
        self.bank: Bank | None = None
        self.register_class: RegisterClass | None = None

    @property
    def is_immediate(self) -> bool:
        return self.constant is not None or self.address is not None

    def __repr__(self) -> str:
        if self.constant is not None:
            return f"{self.type} {self.constant}"
        if self.address is not None:
            base, offset = self.address
            return f"{'@' + base.name if isinstance(base, Symbol) else 'frame'}+{offset}"
        return f"%{self.number}"


class Record(NamedTuple):
    """A variable is `expression` applied to the low `bits` of `value`, or lies at that address.

    Without a value it is optimized out. The record of a label has none either, nor has a
    statement marker, whose location is `statement`.
    """

    instance: VariableInstance
    expression: Expression
    value: Reg | None
    bits: int = 64
    is_address: bool = False
    statement: DebugLoc | None = None

    @property
    def is_optimized_out(self) -> bool:
        return self.value is None and self.instance.variable.kind == "DILocalVariable"


class Instr:
    """A generic instruction. `records` take effect just before it, and never count as uses."""

    __slots__ = ("defs", "detail", "loc", "opcode", "records", "uses")

    def __init__(
        self, opcode: str, defs: Sequence[Reg], uses: Sequence[Reg], detail: Any, loc: DebugLoc
    ) -> None:
        self.opcode = opcode
        self.defs = defs
        self.uses = uses
        self.detail = detail
        self.loc = loc
        self.records: list[Record] | None = None

    def __repr__(self) -> str:
        results = ", ".join(f"{reg}:{reg.type}" for reg in self.defs)
        operands = [self.detail] if isinstance(self.detail, str) else []
        operands += [repr(reg) for reg in self.uses]
        return f"{results}{' = ' if results else ''}{self.opcode} {', '.join(operands)}".rstrip()


class Block:
    """Its last instruction decides among `successors`.

    A block that `is_edge` only gives the copies of one edge's phis a place.
    """

    __slots__ = ("instructions", "is_edge", "label", "successors")

    def __init__(self, label: str) -> None:
        self.label = label
        self.is_edge = False
        self.instructions: list[Instr] = []
        self.successors: list[Block] = []


class Function:
    """`blocks` are in the order of the code. `label` starts the names of its local labels.

    `entry_loc` is the location of the code that sets up the frame and receives the arguments.
    """

    def __init__(self, name: str, label: str, entry_loc: DebugLoc) -> None:
        self.name = name
        self.label = label
        self.entry_loc = entry_loc
        self.blocks: list[Block] = []
        self.slots: list[FrameSlot] = []
        # Variables that are in memory for all their scope.
        self.declared: list[Record] = []
        # Labels whose address is taken, though no path leads to them.
        self.unreached_labels: list[str] = []
        self.calls_setjmp = False
        self.is_naked = False
        self._registers = 0
        self._labels = 0
        self._immediates: dict[Hashable, Reg] = {}
        self._scratch: Reg | None = None

    def new_register(self, type: LowType) -> Reg:
        self._registers += 1
        return Reg(self._registers, type)

    def new_label(self) -> str:
        self._labels += 1
        return f"{self.label}_{self._labels}"

    def new_slot(self, size: int, align: int) -> FrameSlot:
        self.slots.append(FrameSlot(size, align))
        return self.slots[-1]

    def constant(self, type: LowType, value: int) -> Reg:
        """The operand with these bits, wrapped to the type's width."""
        key = (type, value & type.mask)
        reg = self._immediates.get(key)
        if reg is None:
            reg = self._immediates[key] = self.new_register(type)
            reg.constant = key[1]
        return reg

    def address(self, base: FrameSlot | Symbol, offset: int = 0) -> Reg:
        address = Address(base, offset)
        reg = self._immediates.get(address)
        if reg is None:
            reg = self._immediates[address] = self.new_register(POINTER)
            reg.address = address
        return reg

    def scratch(self) -> Reg:
        """The address of 16 bytes for moving a value between banks. Nothing stays there."""
        if self._scratch is None:
            self._scratch = self.address(self.new_slot(16, 16))
        return self._scratch

    def instructions(self) -> Iterator[Instr]:
        for block in self.blocks:
            yield from block.instructions


class _Node(Protocol):
    @property
    def successors(self) -> Sequence[Self]: ...


_NodeT = TypeVar("_NodeT", bound=_Node)


def postorder(blocks: Sequence[_NodeT]) -> list[_NodeT]:
    """The blocks that the first one reaches, each before those that dominate it."""
    order = []
    seen = {blocks[0]}
    stack = [(blocks[0], iter(blocks[0].successors))]
    while stack:
        for successor in stack[-1][1]:
            if successor not in seen:
                seen.add(successor)
                stack.append((successor, iter(successor.successors)))
                break
        else:
            order.append(stack.pop()[0])
    return order
