"""Which pass took each line's code, and which its last trace."""

from collections.abc import Iterable
from dataclasses import replace

from compiler.ir.debug_loc import SourceLine
from compiler.ir.metadata import Node
from compiler.tracking.checker import Change
from compiler.tracking.ledger import Fate, LostLine
from compiler.tracking.snapshot import Located, Snapshot


class LineLosses:
    """Each table has a line's latest loss in any function. It counts if no other copy is left.

    `code` says where the line's code went, and `whole` where its code and markers were both gone.
    """

    def __init__(self) -> None:
        self.code: dict[SourceLine, LostLine] = {}
        self.whole: dict[SourceLine, LostLine] = {}
        self._work: dict[SourceLine, LostLine] = {}
        self._first_opcodes: dict[tuple[str, int], dict[str, None]] = {}

    def start(self, snapshot: Snapshot) -> None:
        """Note what the front end made of each line."""
        for inst, loc in zip(snapshot.instructions, snapshot.locations, strict=True):
            if loc.line and loc.scope is not None:
                self._first_opcodes.setdefault((loc.scope.path, loc.line), {})[_name(inst)] = None

    def update(self, pass_name: str, old: Snapshot, new: Snapshot, change: Change) -> None:
        old = old.replaced_in(new)
        without_work = new.lacking(old.work_lines, lambda block: block.work_lines)
        without_code = new.lacking(old.lines, lambda block: block.lines)
        changed = without_work | without_code
        for line, holders in old.holders(changed).items() if changed else ():
            fate = change.fate(line, holders)
            loss = self.describe(line, function_name(old.lines[line]), pass_name, fate, holders)
            if line in without_work:
                # The jump that may be left has the line still, but tells nothing of its fate.
                work = [inst for inst in holders if inst not in new.index or not inst.loc.line]
                self._work[line] = replace(loss, fate=change.fate(line, work))
            if line in without_code:
                self.code[line] = self.whole[line] = self._work.get(line, loss)
        unmarked = new.lacking(old.marked_lines, lambda block: block.marked_lines)
        for key in new.lacking(unmarked, lambda block: block.lines):
            line, name = SourceLine(*key), function_name(old.marked_lines[key])
            loss = self.code.get(line) or self.describe(line, name, pass_name, Fate.DELETED, [])
            self.whole[line] = replace(loss, pass_name=pass_name)

    def describe(
        self, line: SourceLine, function: str, pass_name: str, fate: Fate, last: Iterable[Located]
    ) -> LostLine:
        opcodes = dict.fromkeys([*self._first_opcodes.get(line, ()), *map(_name, last)])
        return LostLine(line, function, pass_name, fate, tuple(opcodes))


def function_name(scope: Node) -> str:
    subprogram = scope.subprogram
    return "" if subprogram is None else subprogram.string("name")


def _name(inst: Located) -> str:
    """An intrinsic goes by its own name: a line that held only `lifetime.start` held no code."""
    return getattr(inst, "intrinsic", "") or inst.opcode
