"""The builder of generic instructions. It folds constants and reuses equal instructions."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

from compiler.ir import step
from compiler.ir.debug_loc import DebugLoc
from compiler.mir import opcodes as G
from compiler.mir.fold import fold
from compiler.mir.function import Block, Function, Instr, Record, Reg
from compiler.mir.types import BankedType, LowType, RegisterClass

Destination = LowType | Reg | RegisterClass | BankedType


class CSEBuilder:
    """Inserts at one place in one block, from `open` to `close`.

    Every instruction gets `loc`, which has no default. `records` wait for the next instruction.
    """

    def __init__(self, function: Function, loc: DebugLoc) -> None:
        self.function = function
        self.loc = loc
        self.records: list[Record] = []
        self.block = Block("")
        self._known: dict[Hashable, Instr] = {}
        # The instructions behind the insertion point, last first. Only `_waiting` ones still are.
        self._later: list[Instr] = []
        self._waiting: set[Instr] = set()

    def open(self, block: Block, index: int | None = None) -> None:
        """Insert in front of the block's instruction `index`, or at its end."""
        self.close()
        self.block = block
        self._known = {}
        for instr in block.instructions:
            if instr.opcode in G.PURE:
                key = _key(instr.opcode, instr.defs[0], instr.uses, instr.detail)
                self._known.setdefault(key, instr)
        if index is not None:
            self._later = block.instructions[index:][::-1]
            self._waiting = set(self._later)
            del block.instructions[index:]

    def close(self) -> None:
        """Make the block whole again."""
        while (instr := self.take_next()) is not None:
            self.insert(instr)

    def take_next(self) -> Instr | None:
        """Remove the instruction behind the insertion point. Its records stay in place."""
        while self._later:
            instr = self._later.pop()
            if instr in self._waiting:
                self._waiting.remove(instr)
                self.records += instr.records or ()
                instr.records = None
                return instr
        return None

    def forget(self, instr: Instr) -> None:
        """Never reuse `instr`, which was taken and won't be inserted again."""
        if instr.opcode in G.PURE:
            key = _key(instr.opcode, instr.defs[0], instr.uses, instr.detail)
            if self._known.get(key) is instr:
                del self._known[key]

    def insert(self, instr: Instr) -> None:
        if self.records:
            instr.records, self.records = self.records, []
        self.block.instructions.append(instr)

    def emit(
        self, opcode: str, defs: Sequence[Reg], uses: Sequence[Reg], detail: object = None
    ) -> Instr:
        """Insert an instruction as it is."""
        instr = Instr(opcode, defs, uses, detail, self.loc)
        for reg in defs:
            reg.definition = instr
        self.insert(instr)
        return instr

    def build(
        self, opcode: str, destination: Destination, *uses: Reg, detail: Hashable = None
    ) -> Reg:
        """The result of a pure operation: a constant, a reused register, or a new one."""
        type = destination if isinstance(destination, LowType) else destination.type
        if opcode in G.COMMUTATIVE and uses[0].constant is not None:
            uses = uses[::-1]
        result = fold(self.function, opcode, type, uses, detail)
        if result is None:
            result = self.substitute(opcode, type, uses, detail)
        if result is not None:
            if destination is type:
                return result
            return self._copy(result, self._register_for(destination))

        key = _key(opcode, destination, uses, detail)
        equal = self._known.get(key)
        if equal is None:
            result = self._register_for(destination)
            self._known[key] = self.emit(opcode, (result,), uses, detail)
            return result
        self._reuse(equal)
        if isinstance(destination, Reg):
            return self._copy(equal.defs[0], destination)
        return equal.defs[0]

    def substitute(
        self, opcode: str, type: LowType, uses: Sequence[Reg], detail: Hashable
    ) -> Reg | None:
        """For subclasses: compute the operation in another way, or return None to keep it."""
        return None

    def _reuse(self, instr: Instr) -> None:
        if instr in self._waiting:
            self._hoist(instr)
        # One instruction now stands for two. If a hoisted one kept its own line, the line table
        # would step 12, 13, 12, as if line 13 had run in the middle of line 12.
        step.current.note_shared(instr, instr.loc, self.loc)
        instr.loc = instr.loc.merge(self.loc)

    def _hoist(self, instr: Instr) -> None:
        self._waiting.remove(instr)
        if instr.records:
            # The variables change where the instruction was, and not where it goes.
            behind = reversed(self._later[: self._later.index(instr)])
            holder = next(later for later in behind if later in self._waiting)
            holder.records = instr.records + (holder.records or [])
            instr.records = None
        self.insert(instr)

    def _copy(self, source: Reg, destination: Reg) -> Reg:
        self.emit(G.COPY, (destination,), (source,))
        return destination

    def _register_for(self, destination: Destination) -> Reg:
        if isinstance(destination, LowType):
            return self.function.new_register(destination)
        if isinstance(destination, Reg):
            return destination
        reg = self.function.new_register(destination.type)
        reg.bank = destination.bank
        if isinstance(destination, RegisterClass):
            reg.register_class = destination
        return reg


def _key(opcode: str, destination: Destination, uses: Sequence[Reg], detail: Hashable) -> Hashable:
    """A register stands for what constrains it: its class, or its bank and type, or its type."""
    if isinstance(destination, Reg):
        if destination.register_class is not None:
            destination = destination.register_class
        elif destination.bank is not None:
            destination = BankedType(destination.bank, destination.type)
        else:
            destination = destination.type
    return (opcode, destination, detail, *uses)
