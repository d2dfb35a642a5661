"""Follows every source line of a unit through the passes, on IR and machine code alike.

tracker = Tracker()
tracker.start(module)
with tracker.step("regalloc", Stage.MACHINE):
    allocate(function)
    tracker.observe_blocks(function.name, snapshots_of(function))
ledger = tracker.finish("emit", statement_lines, all_lines)
"""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import filterfalse

from compiler.ir import step
from compiler.ir.block import Block
from compiler.ir.debug_loc import SourceLine
from compiler.ir.module import Module
from compiler.tracking.checker import Change
from compiler.tracking.ledger import (
    AddedLine,
    Drop,
    Fate,
    Ledger,
    LostLine,
    LostVariable,
    Stage,
    WrongLocation,
)
from compiler.tracking.lines import LineLosses, function_name
from compiler.tracking.snapshot import BlockSnapshot, Located, Snapshot
from compiler.tracking.variables import Gaps, find_gaps, new_gaps
from compiler.tracking.wrong import find_wrong_locations


class Tracker:
    """Only watches: code and line table are the same whether or not it is `enabled`.

    A function without debug info is not followed. `drops` and `wrong` grow pass by pass.
    """

    def __init__(self, *, enabled: bool = True, track_origins: bool = False) -> None:
        self.enabled = enabled
        self.drops: list[Drop] = []
        self.wrong: list[WrongLocation] = []
        self._track_origins = enabled and track_origins
        self._passes: dict[str, Stage] = {}
        self._snapshots: dict[str, Snapshot] = {}
        self._front_end_lines: dict[SourceLine, str] = {}
        self._added: dict[SourceLine, AddedLine] = {}
        self._opening: dict[str, int] = {}
        self._losses = LineLosses()
        self._gaps: dict[str, Gaps] = {}
        self._variables: dict[LostVariable, None] = {}

    def start(self, module: Module) -> None:
        """Take the front end's output as what there is to lose."""
        with self.step(step.FRONT_END, Stage.FRONT_END):
            self.observe_module(module)
            for function in module.definitions():
                # Another unit supplies the code of an available_externally function.
                if self.follows(function.name) and function.linkage != "available_externally":
                    snapshot = self._snapshots[function.name]
                    self._losses.start(snapshot)
                    for line, scope in (snapshot.marked_lines | snapshot.lines).items():
                        self._front_end_lines.setdefault(SourceLine(*line), function_name(scope))

    @contextmanager
    def step(self, name: str, stage: Stage) -> Iterator[None]:
        """Run a pass: annotations made and changes observed in the block are charged to it."""
        self._passes.setdefault(name, stage)
        with step.running(name, self._track_origins):
            yield

    def follows(self, function: str) -> bool:
        return function in self._snapshots

    def faults(self) -> list[Drop | WrongLocation]:
        """What the checker has found so far, for the user's eyes."""
        return [*self.drops, *self.wrong]

    def observe_module(self, module: Module) -> None:
        """Check every function after the running pass, which may have added or deleted some."""
        if not self.enabled:
            return
        functions = {function.name: function for function in module.definitions()}
        for name, function in functions.items():
            if name not in self._snapshots and function.subprogram is not None:
                self._snapshots[name] = Snapshot()
                self._opening[name] = function.subprogram.opening_line
        for name in self._snapshots:
            blocks = functions[name].blocks if name in functions else []
            self.observe_blocks(name, map(_snapshot_of, blocks))

    def observe(self, function: str, instructions: Iterable[Located]) -> None:
        """Check a function as if it were one block. A deleted function has no instructions."""
        known = self._snapshots[function].blocks if self.follows(function) else {}
        self.observe_blocks(function, [BlockSnapshot(next(iter(known), None), (), instructions)])

    def observe_blocks(self, function: str, blocks: Iterable[BlockSnapshot]) -> None:
        """Check a function after the running pass. Its entry block comes first."""
        old = self._snapshots.get(function)
        if old is None:
            return
        new = Snapshot(blocks, old)
        if new.is_unchanged:
            return
        self._snapshots[function] = new
        pass_name = step.current.name
        change = Change(function, old, new, step.current)
        self.drops += change.claim_drops()
        self.wrong += find_wrong_locations(
            function, old, new, step.current, self._opening[function]
        )
        self._losses.update(pass_name, old, new, change)
        self._follow_variables(function, old, new)
        if pass_name != step.FRONT_END:
            for block in new.changed:
                for key in filterfalse(self._front_end_lines.__contains__, block.lines):
                    line = SourceLine(*key)
                    if line not in self._added and key not in old.lines:
                        name = function_name(block.lines[key])
                        self._added[line] = AddedLine(line, name, pass_name)

    def _follow_variables(self, function: str, old: Snapshot, new: Snapshot) -> None:
        before = self._gaps.get(function, {})
        after = self._gaps[function] = find_gaps(new)
        for gap in new_gaps(old, before, after):
            if (line := gap.place.source_line) is not None:
                variable = gap.record.instance.variable
                names = function_name(variable), variable.string("name")
                lost = LostVariable(step.current.name, *names, line, gap.former_value)
                self._variables[lost] = None

    def finish(
        self,
        pass_name: str,
        statement_lines: Mapping[SourceLine, str],
        all_lines: Collection[SourceLine],
    ) -> Ledger:
        """Close the accounts against the line table, which `pass_name` wrote.

        `statement_lines` have an is_stmt row, and map to the name of their source function.
        `all_lines` have a row that covers code.
        """
        self._passes.setdefault(pass_name, Stage.MACHINE)
        losses = self._losses
        missing = self._front_end_lines.keys() - statement_lines.keys()
        for snapshot in self._snapshots.values():
            for line, holders in snapshot.holders(snapshot.lines.keys() & missing).items():
                fate = Fate.NOT_STATEMENT if line in all_lines else Fate.DELETED
                name = self._front_end_lines[line]
                losses.whole[line] = losses.describe(line, name, pass_name, fate, holders)
        added = [
            self._added.get(line) or AddedLine(line, statement_lines[line], pass_name)
            for line in sorted(statement_lines.keys() - self._front_end_lines.keys())
        ]
        marked = (statement_lines.keys() & self._front_end_lines.keys()).difference(all_lines)
        return Ledger(
            passes=dict(self._passes),
            front_end_lines=dict(self._front_end_lines),
            lost=[losses.whole[line] for line in sorted(missing)],
            added=added,
            drops=self.drops,
            marked=[losses.code[line] for line in sorted(marked) if line in losses.code],
            wrong=self.wrong,
            variables=list(self._variables),
        )

    def lost_so_far(self) -> list[LostLine]:
        """The front-end lines that no instruction or marker has any more, in source order."""
        missing = set(self._front_end_lines)
        for snapshot in self._snapshots.values():
            missing.difference_update(snapshot.lines, snapshot.marked_lines)
        return [self._losses.whole[line] for line in sorted(missing)]


def _snapshot_of(block: Block) -> BlockSnapshot:
    return BlockSnapshot(block, block.terminator.targets, block.instructions())
