"""x86-64 code, from selection to emission."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from compiler.ir.debug_loc import DebugLoc
from compiler.mir.function import FrameSlot, Function, Record, Reg
from compiler.x86.forms import FORMS, Form
from compiler.x86.registers import PhysReg

# Where a value is after register allocation.
Location = PhysReg | FrameSlot


class Memory:
    """`displacement(base, index, scale)`. A symbol is relative to the instruction pointer."""

    __slots__ = ("base", "displacement", "index", "scale")

    def __init__(
        self,
        base: Reg | PhysReg | FrameSlot | str | None,
        displacement: int = 0,
        index: Reg | PhysReg | None = None,
        scale: int = 1,
    ) -> None:
        self.base = base
        self.displacement = displacement
        self.index = index
        self.scale = scale


class MachineBlock:
    """`successors` stay as selection found them, even after a jump is threaded past one."""

    __slots__ = ("is_edge", "label", "ops", "predecessors", "successors")

    def __init__(self, label: str, is_edge: bool) -> None:
        self.label = label
        self.is_edge = is_edge
        self.ops: list[Op] = []
        self.successors: list[MachineBlock] = []
        self.predecessors: list[MachineBlock] = []


# An int is an immediate, and a str is printed as it is. A FrameSlot is a spilled register.
Operand = Reg | PhysReg | FrameSlot | Memory | MachineBlock | int | str


class Field(NamedTuple):
    """An operand in the text of inline assembly, which can't be spelled until the frame is."""

    operand: Memory


class Op:
    """One instruction, or a fixed sequence of them if it has `text`.

    `reads` and `writes` are the registers that it touches besides its operands.
    `result` is the virtual register that its last operand was before allocation, if it writes it.
    `size` is the number of bytes that a copy moves.
    A silent op takes no bytes. It stays for its `records`, and for what it says about a value.
    """

    __slots__ = (
        "cfi",
        "form",
        "is_call",
        "is_silent",
        "is_stmt",
        "loc",
        "markers",
        "opcode",
        "operands",
        "reads",
        "records",
        "result",
        "size",
        "text",
        "writes",
    )

    def __init__(self, opcode: str, operands: Sequence[Operand], loc: DebugLoc) -> None:
        self.opcode = opcode
        self.operands = operands
        self.form: Form = FORMS[opcode] if operands else ()
        self.loc = loc
        self.reads: Sequence[PhysReg] = ()
        self.writes: Sequence[PhysReg] = ()
        self.records: list[Record] | None = None
        # The statements that start at its address, in order. Set once the code is final.
        self.markers: Sequence[DebugLoc] = ()
        self.result: Reg | None = None
        self.size = 8
        self.text: Sequence[str | Field] | None = None
        self.cfi = ""  # directives that follow it
        # A call also destroys every caller-saved register.
        self.is_call = self.is_silent = self.is_stmt = False


class JumpTable(NamedTuple):
    label: str
    targets: list[MachineBlock]


class MachineFunction:
    """`generic` still owns the virtual registers, the labels and the frame slots."""

    def __init__(self, generic: Function) -> None:
        self.generic = generic
        self.blocks: list[MachineBlock] = []
        self.jump_tables: list[JumpTable] = []
        # Where an exception goes on, for each call that has a cleanup.
        self.landing_pads: dict[Op, MachineBlock] = {}
        # The parameters that arrive in registers.
        self.parameters: dict[PhysReg, Reg] = {}
        # The bytes at the stack pointer in which calls pass arguments.
        self.outgoing_size = 0
        self.moves_stack_pointer = False

    def ops(self) -> Iterator[Op]:
        for block in self.blocks:
            yield from block.ops

    def code(self) -> list[Op]:
        """The ops that take bytes, in order. An index into this list is a *position*."""
        return [op for block in self.blocks for op in block.ops if not op.is_silent]


class ConstantPool:
    """The floating-point constants of a module, by their bytes."""

    def __init__(self) -> None:
        self.labels: dict[bytes, str] = {}

    def label_for(self, data: bytes) -> str:
        return self.labels.setdefault(data, f".L$constant{len(self.labels)}")
