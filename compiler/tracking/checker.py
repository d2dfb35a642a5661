"""Absent locations: what one pass left unexplained in a function, and what became of its lines."""

from functools import cached_property

from compiler.ir.debug_loc import DebugLoc, Kind, SourceLine
from compiler.ir.opcodes import Opcode
from compiler.ir.step import Step
from compiler.tracking.ledger import Drop, Fate
from compiler.tracking.snapshot import Located, Snapshot

_FATE_OF_KIND = {
    Kind.UNEXPLAINED: Fate.UNEXPLAINED,
    Kind.DROPPED: Fate.DROPPED,
    Kind.COMPILER_GENERATED: Fate.DROPPED,
    Kind.MERGED: Fate.MERGED,
    Kind.UNKNOWN: Fate.UNKNOWN,
    Kind.TEMPORARY: Fate.UNKNOWN,
    None: Fate.MERGED,  # the code now counts as another line's
}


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
        name, unexplained = self._step.name, Kind.UNEXPLAINED
        for block in self._new.changed:
            for position, loc in enumerate(block.locations):
                if loc.kind is unexplained and not loc.pass_name:
                    inst = block.instructions[position]
                    line = self._former_line(self._new.index[inst])
                    drops.append(Drop(name, self._function, inst.opcode, line, loc.origin))
                    inst.loc = block.locations[position] = loc._replace(pass_name=name)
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
        lines = {loc.source_line for loc in self._step.merged}
        shared = self._step.shared
        for block in self._new.changed:
            for inst, loc in zip(block.instructions, block.locations, strict=True):
                if loc.pass_name == self._step.name:
                    lines |= loc.merged_lines
                if inst in shared:
                    lines.update(x.source_line for x in shared[inst] if isinstance(x, DebugLoc))
        return lines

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
