"""Wrong locations: lines that one pass claims where they are not true.

New path:  a block claims a line, by an instruction or a marker, that would not have run
           whenever that block runs.
Unmerged:  an instruction stands for code of several lines, and claims one of them.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from graphlib import CycleError, TopologicalSorter

from compiler.ir.debug_loc import DebugLoc, InlineSite
from compiler.ir.step import Step
from compiler.tracking.ledger import Misplacement, WrongLocation
from compiler.tracking.snapshot import BlockSnapshot, Claim, Located, Snapshot

MARKER = "marker"
_Neighbours = Callable[[object], list[object]]


def find_wrong_locations(
    function: str, old: Snapshot, new: Snapshot, step: Step, opening_line: int
) -> list[WrongLocation]:
    """Only what this pass did: a line that was wrong before is by now the block's own.

    `opening_line`, of the function's opening brace, has run on every path.
    """
    if not old.blocks:
        return []
    paths = _Paths(old, new, step, opening_line)
    found = [(*item, Misplacement.UNMERGED) for item in _unmerged(old, new, step)]
    reported = {loc for _, loc, _ in found}
    for block in new.changed:
        misplaced = [*paths.misplaced_in(block), *paths.entered_sideways(block)]
        found += [(*item, Misplacement.NEW_PATH) for item in misplaced if item[1] not in reported]
    wrong = [
        WrongLocation(step.name, function, opcode, line, kind)
        for opcode, loc, kind in found
        if (line := loc.source_line) is not None
    ]
    return list(dict.fromkeys(wrong))


def _unmerged(old: Snapshot, new: Snapshot, step: Step) -> Iterator[tuple[str, DebugLoc]]:
    if not step.shared and not step.twins:
        return
    for block in new.changed:
        for inst, loc in zip(block.instructions, block.locations, strict=True):
            if not loc.line or (inst not in step.shared and inst not in step.twins):
                continue
            shared = step.shared.get(inst, ())
            sources = [getattr(source, "loc", source) for source in shared]
            twins = step.twins.get(inst, {})
            if inst not in old.index:
                sources += twins.values() if len(twins) > 1 else []
            elif twins and not _still_runs_first(inst, block, old, step):
                sources += [old.locations[old.index[inst]], *twins.values()]
            if not all(_is_within(x, loc) for x in sources if isinstance(x, DebugLoc)):
                yield inst.opcode, loc


def _is_within(source: DebugLoc, claimed: DebugLoc) -> bool:
    """Whether it is on the claimed line, or in a function that was inlined there."""
    return any(frame.source_line == claimed.source_line for frame in source.frames())


def _still_runs_first(inst: Located, block: BlockSnapshot, old: Snapshot, step: Step) -> bool:
    """One that stays in its block, and was ahead of its twins there, is its own line's work."""
    for key in _closure(block.block, step):
        if key in old.blocks and inst in (home := old.blocks[key].instructions):
            return step.twins[inst].keys().isdisjoint(home[: home.index(inst)])
    return False


def _closure(block: object, step: Step) -> list[object]:
    """The block, and those that the pass's changes to the CFG have tied to it."""
    blocks = [block]
    seen = {block}
    for current in blocks:
        for other in step.implied.get(current, ()):
            if other not in seen:
                seen.add(other)
                blocks.append(other)
    return blocks


def _claimants(block: BlockSnapshot) -> Iterator[tuple[Located | None, DebugLoc]]:
    yield from zip(block.instructions, block.locations, strict=True)
    yield from ((None, loc) for loc in block.markers)


class _Paths:
    """Answers whether a line would have run, before the pass, whenever a block runs after it."""

    def __init__(self, old: Snapshot, new: Snapshot, step: Step, opening_line: int) -> None:
        self._old = old
        self._new = new
        self._step = step
        self._claims: dict[object, set[Claim]] = {}
        self._entries = [next(iter(snapshot.blocks), None) for snapshot in (old, new)]
        self._opening = {(opening_line, None)}

    def misplaced_in(self, block: BlockSnapshot) -> Iterator[tuple[str, DebugLoc]]:
        before = self._old.blocks.get(block.block)
        if before is not None and block.claims <= before.claims:
            return
        fresh = block.claims - self._old_claims(block.block) - self._opening
        if not fresh:
            return
        verdicts: dict[Claim, bool] = {}
        for inst, loc in _claimants(block):
            if not loc.line or (loc.line, loc.inlined_at) not in fresh:
                continue
            # Code that was inlined just now runs where its call would have.
            call = loc
            while call.inlined_at is not None and call.inlined_at not in self._old_sites:
                call = call.inlined_at.loc
            claim = (call.line, call.inlined_at)
            if claim not in verdicts:
                verdicts[claim] = not call.line or self._would_run(claim, block.block)
            original = self._step.cloned.get(inst, loc) if call is not loc else loc
            if not verdicts[claim] or original.line not in (0, loc.line):
                yield MARKER if inst is None else inst.opcode, loc

    def entered_sideways(self, block: BlockSnapshot) -> Iterator[tuple[str, DebugLoc]]:
        """Lines behind an edge that was sent to where it never led, as in merging two tails."""
        before = self._old.blocks.get(block.block)
        if before is None or before.successors == block.successors:
            return
        is_same_branch = before.instructions[-1:] == block.instructions[-1:]
        if not is_same_branch or len(before.successors) != len(block.successors):
            return
        for was, now in zip(before.successors, block.successors, strict=True):
            if was in block.successors or now not in self._old.blocks:
                continue
            if self._leads_to(was, now, avoiding=block.block):
                continue
            for inst, loc in _claimants(self._new.blocks[now]):
                if loc.line and not self._ran_with((loc.line, loc.inlined_at), was):
                    yield MARKER if inst is None else inst.opcode, loc

    def _leads_to(self, start: object, goal: object, avoiding: object) -> bool:
        blocks = [start]
        seen = {start, avoiding}
        for block in blocks:
            successors = self._old_successors(block)
            if goal in successors:
                return True
            blocks += [item for item in dict.fromkeys(successors) if item not in seen]
            seen.update(successors)
        return False

    @cached_property
    def _old_sites(self) -> set[InlineSite | None]:
        blocks = self._old.blocks.values()
        sites = {site for block in blocks for _, site in block.claims}
        for site in list(sites):
            while site is not None and (site := site.loc.inlined_at) not in sites:
                sites.add(site)
        return sites

    def _old_claims(self, block: object) -> set[Claim]:
        """What the block and those tied to it claimed before the pass."""
        if block not in self._claims:
            blocks = self._old.blocks
            tied = [blocks[key] for key in _closure(block, self._step) if key in blocks]
            self._claims[block] = set().union(*[item.claims for item in tied])
        return self._claims[block]

    def _would_run(self, claim: Claim, block: object) -> bool:
        """The CFG after the pass counts too, since it lacks the edges that are never taken."""
        new = self._new
        if self._on_all_paths(claim, block, new.predecessors.__getitem__):
            return True
        if self._on_all_paths(claim, block, lambda key: new.blocks[key].successors, forward=True):
            return True
        tied = [key for key in _closure(block, self._step) if key in self._old.blocks]
        return any(self._ran_with(claim, key) for key in tied)

    def _ran_with(self, claim: Claim, block: object) -> bool:
        if self._on_all_paths(claim, block, self._old.predecessors.__getitem__):
            return True
        return self._on_all_paths(claim, block, self._old_successors, forward=True)

    def _old_successors(self, block: object) -> list[object]:
        return self._old.blocks[block].successors

    def _on_all_paths(
        self, claim: Claim, start: object, neighbours: _Neighbours, forward: bool = False
    ) -> bool:
        """Whether every path from `start`, to the function's entry or exit, meets the line."""
        region: dict[object, Iterable[object]] = {}
        pending = [start]
        while pending:
            block = pending.pop()
            if block in region or claim in self._old_claims(block):
                continue
            region[block] = following = neighbours(block)
            # Whatever comes from an unreachable block never runs.
            if not following and (forward or block in self._entries):
                return False
            pending += following
        try:
            # A loop on the way might never end.
            TopologicalSorter(region if forward else {}).prepare()
        except CycleError:
            return False
        return True
