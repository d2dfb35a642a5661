"""Follows every source line of a unit through the passes, on IR and machine code alike.

tracker = Tracker()
tracker.start(module)
with tracker.step("regalloc", Stage.MACHINE):
    allocate(function)
    tracker.observe(function.name, function.instructions())
ledger = tracker.finish("emit", statement_lines, all_lines)
"""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager

from compiler.ir import step
from compiler.ir.debug_loc import SourceLine
from compiler.ir.metadata import Node
from compiler.ir.module import Module
from compiler.tracking.checker import Change, Located, Snapshot
from compiler.tracking.ledger import AddedLine, Drop, Fate, Ledger, LostLine, Stage


class Tracker:
    """Only watches: code and line table are the same whether or not it is `enabled`.

    A function without debug info is not followed. `drops` grows as the checker finds them.
    """

    def __init__(self, *, enabled: bool = True, track_origins: bool = False) -> None:
        self.enabled = enabled
        self.drops: list[Drop] = []
        self._track_origins = enabled and track_origins
        self._passes: dict[str, Stage] = {}
        self._snapshots: dict[str, Snapshot] = {}
        self._front_end_lines: dict[SourceLine, str] = {}
        self._added: dict[SourceLine, AddedLine] = {}
        # The latest loss of each line in any function. It counts if no other copy is left.
        self._losses: dict[SourceLine, LostLine] = {}

    def start(self, module: Module) -> None:
        """Take the front end's output as what there is to lose."""
        with self.step(step.FRONT_END, Stage.FRONT_END):
            self.observe_module(module)
            for function in module.definitions():
                # Another unit supplies the code of an available_externally function.
                if self.follows(function.name) and function.linkage != "available_externally":
                    for line, scope in self._snapshots[function.name].lines.items():
                        self._front_end_lines.setdefault(line, _function_name(scope))

    @contextmanager
    def step(self, name: str, stage: Stage) -> Iterator[None]:
        """Run a pass: annotations made and changes observed in the block are charged to it."""
        self._passes.setdefault(name, stage)
        with step.running(name, self._track_origins):
            yield

    def follows(self, function: str) -> bool:
        return function in self._snapshots

    def observe_module(self, module: Module) -> None:
        """Check every function after the running pass, which may have added or deleted some."""
        if not self.enabled:
            return
        functions = {function.name: function for function in module.definitions()}
        for name, function in functions.items():
            if name not in self._snapshots and function.subprogram is not None:
                self._snapshots[name] = Snapshot()
        for name in self._snapshots:
            self.observe(name, functions[name].instructions() if name in functions else ())

    def observe(self, function: str, instructions: Iterable[Located]) -> None:
        """Check a function after the running pass. A deleted function has no instructions."""
        old = self._snapshots.get(function)
        if old is None:
            return
        new = Snapshot(instructions)
        if new.is_same(old):
            return
        self._snapshots[function] = new
        pass_name = step.current.name
        change = Change(function, old, new, step.current)
        self.drops += change.claim_drops()
        lost = old.lines.keys() - new.lines.keys()
        for line, holders in old.holders(lost).items() if lost else ():
            name, fate = _function_name(old.lines[line]), change.fate(line, holders)
            self._losses[line] = LostLine(line, name, pass_name, fate, _opcodes(holders))
        if pass_name != step.FRONT_END:
            for line in (new.lines.keys() - old.lines.keys()).difference(self._front_end_lines):
                added = AddedLine(line, _function_name(new.lines[line]), pass_name)
                self._added.setdefault(line, added)

    def finish(
        self,
        pass_name: str,
        statement_lines: Mapping[SourceLine, str],
        all_lines: Collection[SourceLine],
    ) -> Ledger:
        """Close the accounts against the line table, which `pass_name` wrote.

        `statement_lines` have an is_stmt row, and map to the name of their source function.
        `all_lines` have any row.
        """
        self._passes.setdefault(pass_name, Stage.MACHINE)
        missing = self._front_end_lines.keys() - statement_lines.keys()
        for snapshot in self._snapshots.values():
            for line, holders in snapshot.holders(missing & snapshot.lines.keys()).items():
                fate = Fate.NOT_STATEMENT if line in all_lines else Fate.DELETED
                name = self._front_end_lines[line]
                self._losses[line] = LostLine(line, name, pass_name, fate, _opcodes(holders))
        added = [
            self._added.get(line) or AddedLine(line, statement_lines[line], pass_name)
            for line in sorted(statement_lines.keys() - self._front_end_lines.keys())
        ]
        lost = [self._losses[line] for line in sorted(missing)]
        return Ledger(dict(self._passes), dict(self._front_end_lines), lost, added, self.drops)

    def lost_so_far(self) -> list[LostLine]:
        """The front-end lines that no instruction has any more, in source order."""
        present = {line for snapshot in self._snapshots.values() for line in snapshot.lines}
        return [self._losses[line] for line in sorted(self._front_end_lines.keys() - present)]


def _function_name(scope: Node) -> str:
    subprogram = scope.subprogram
    return "" if subprogram is None else subprogram.string("name")


def _opcodes(instructions: list[Located]) -> tuple[str, ...]:
    """An intrinsic goes by its own name: a line that held only `lifetime.start` held no code."""
    names = [getattr(inst, "intrinsic", "") or inst.opcode for inst in instructions]
    return tuple(dict.fromkeys(names))
