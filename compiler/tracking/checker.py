"""Compares a function before and after one pass."""

from collections.abc import Iterable
from functools import cached_property
from typing import Protocol

from compiler.ir.debug_loc import DebugLoc, Kind, SourceLine
from compiler.ir.metadata import Node
from compiler.ir.opcodes import Opcode
from compiler.ir.step import Step
from compiler.tracking.ledger import Drop, Fate

_FATE_OF_KIND = {
    Kind.UNEXPLAINED: Fate.UNEXPLAINED,
    Kind.DROPPED: Fate.DROPPED,
    Kind.COMPILER_GENERATED: Fate.DROPPED,
    Kind.MERGED: Fate.MERGED,
    Kind.UNKNOWN: Fate.UNKNOWN,
    Kind.TEMPORARY: Fate.UNKNOWN,
    None: Fate.MERGED,  # the code now counts as another line's
}


class Located(Protocol):
    """An instruction of IR or of machine code. It must hash by identity."""

    loc: DebugLoc

    @property
    def opcode(self) -> str: ...


class Snapshot:
    """A function's instructions, and the locations that they had at one moment."""

    def __init__(self, instructions: Iterable[Located] = ()) -> None:
        self.instructions = list(instructions)
        self.locations = [inst.loc for inst in self.instructions]

    def is_same(self, other: "Snapshot") -> bool:
        return self.locations == other.locations and self.instructions == other.instructions

    @cached_property
    def lines(self) -> dict[SourceLine, Node]:
        """Each line that is present, with a scope that holds it."""
        places = dict.fromkeys([(loc.scope, loc.line) for loc in self.locations if loc.line])
        return {SourceLine(scope.path, line): scope for scope, line in places if scope is not None}

    @cached_property
    def index(self) -> dict[Located, int]:
        return {inst: index for index, inst in enumerate(self.instructions)}

    def holders(self, lines: Iterable[SourceLine]) -> dict[SourceLine, list[Located]]:
        """The instructions that had each of `lines`."""
        holders: dict[SourceLine, list[Located]] = {line: [] for line in lines}
        numbers = {line.line for line in holders}
        for inst, loc in zip(self.instructions, self.locations, strict=True):
            if loc.line in numbers and (line := loc.source_line) in holders:
                holders[line].append(inst)
        return holders


class Change:
    """What one pass did to one function."""

    def __init__(self, function: str, old: Snapshot, new: Snapshot, step: Step) -> None:
        self._function = function
        self._old = old
        self._new = new
        self._step = step
        self._unexplained_lines: set[SourceLine | None] = set()

    def claim_drops(self) -> list[Drop]:
        """Report the new unexplained locations, and stamp them with the pass.

        The stamp travels with every copy, so that no later pass is blamed for the same drop.
        """
        drops = []
        for index, loc in enumerate(self._new.locations):
            if loc.kind is Kind.UNEXPLAINED and not loc.pass_name:
                inst = self._new.instructions[index]
                line = self._former_line(index)
                drops.append(Drop(self._step.name, self._function, inst.opcode, line, loc.origin))
                inst.loc = self._new.locations[index] = loc._replace(pass_name=self._step.name)
                self._unexplained_lines.add(line)
        return drops

    def fate(self, line: SourceLine, holders: list[Located]) -> Fate:
        """Why a line is gone, given the instructions that had it. Call after `claim_drops`."""
        if line in self._unexplained_lines:
            return Fate.UNEXPLAINED
        if line in self._merged_lines:
            return Fate.MERGED
        heirs = [inst for inst in holders if inst in self._new.index]
        fates = {_FATE_OF_KIND[inst.loc.kind] for inst in heirs + self._replacements.get(line, [])}
        return next((fate for fate in Fate if fate in fates), Fate.DELETED)

    @cached_property
    def _merged_lines(self) -> set[SourceLine | None]:
        return {loc.source_line for loc in self._step.merged}

    @cached_property
    def _replacements(self) -> dict[SourceLine | None, list[Located]]:
        """By line, the new instructions that took over from one that had it. Phis are no code."""
        replacements: dict[SourceLine | None, list[Located]] = {}
        for inst in self._new.instructions:
            loc = self._step.replaced.get(inst)
            if loc is not None and inst not in self._old.index and inst.opcode != Opcode.PHI:
                replacements.setdefault(loc.source_line, []).append(inst)
        return replacements

    def _former_line(self, index: int) -> SourceLine | None:
        inst = self._new.instructions[index]
        if inst in self._old.index:
            return self._old.locations[self._old.index[inst]].source_line
        if inst in self._step.replaced:
            return self._step.replaced[inst].source_line
        return self._line_deleted_near(index)

    def _line_deleted_near(self, index: int) -> SourceLine | None:
        """The line of an instruction that was deleted from between the same two survivors."""
        old, new = self._old, self._new
        while index >= 0 and new.instructions[index] not in old.index:
            index -= 1
        start = old.index[new.instructions[index]] + 1 if index >= 0 else 0
        for position in range(start, len(old.instructions)):
            if old.instructions[position] in new.index:
                break
            if old.locations[position].line:
                return old.locations[position].source_line
        return None
