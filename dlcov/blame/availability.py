"""Follows one variable at one line from pass to pass, and finds the pass that took its value.

Every compiler's dumps are reduced to the same thing: a function's blocks, the debug records of the
variable, and the places where the line has code. The variable has a value at the line if each
record that reaches the line gives one.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from msgspec import Struct

from dlcov.model.ledger import Pass


class Absence(StrEnum):
    """Why a variable has no value at a line."""

    KILLED = "killed"  # its record says so, since the code that computed the value is gone
    REMOVED = "removed"  # the record that gave it a value no longer reaches the line
    UNASSIGNED = "unassigned"  # it left its stack slot, and on some path nothing has assigned it
    DIVERGED = "diverged"  # paths bring different values, and nothing joins them
    OVERWRITTEN = "overwritten"  # the code needs the value no more, so its register was reused


class DebugRecord(Struct, tag="record", frozen=True):
    """Gives the variable a value from here on, or takes it away."""

    text: str
    killed: bool = False
    in_memory: bool = False  # it gives an address, which holds before any assignment too
    copy: int = 0  # tells inlined copies of the variable's function apart
    piece: int = 0  # tells the fields of a split variable apart
    declared: int = 0  # the line that declares the variable, if the dump says


class LineCode(Struct, tag="code", frozen=True):
    """An instruction of the line."""

    copy: int = 0
    start: int = 0  # where a copy has several first instructions, tells them apart
    file: int = 0  # only for the probe, which watches a line number in every file


class FlowBlock(Struct, array_like=True):
    successors: list[int] = []  # block 0 is the entry
    steps: list[DebugRecord | LineCode] = []


@dataclass(frozen=True)
class Availability:
    """What a function says of the variable where the line begins."""

    cause: Absence | None  # None if it has a value
    records: tuple[str, ...]  # those that reach the line
    in_memory: bool = False


@dataclass(frozen=True)
class Culprit:
    by: Pass
    cause: Absence
    before: tuple[str, ...] = ()
    after: tuple[str, ...] = ()


def availability(blocks: Sequence[FlowBlock], is_ssa: bool) -> Availability | None:
    """Return the state of the worst copy of the line, or None if the function has no copy."""
    starts: dict[tuple[int, int], tuple[int, int]] = {}
    records: dict[int, list[DebugRecord]] = {}
    for number, block in enumerate(blocks):
        for index, step in enumerate(block.steps):
            if isinstance(step, LineCode):
                starts.setdefault((step.copy, step.start), (number, index))
            else:
                records.setdefault(step.copy, []).append(step)
    predecessors: list[list[int]] = [[] for _ in blocks]
    for number, block in enumerate(blocks):
        for successor in block.successors:
            predecessors[successor].append(number)
    copies = []
    for (copy, _), start in starts.items():
        own = records.get(copy, [])
        # A stack slot is the variable's in all of its scope, wherever the record stands.
        at_entry = own[0] if own and all(record.in_memory for record in own) else None
        states = [
            _state(_reaching(blocks, predecessors, start, copy, piece), at_entry, is_ssa)
            for piece in sorted({record.piece for record in own} or {0})
        ]
        # A debugger prints a variable of which any field is left.
        copies.append(min(states, key=_badness))
    return max(copies, key=_badness, default=None)


def _badness(state: Availability) -> int:
    return [None, Absence.DIVERGED, Absence.REMOVED, Absence.KILLED].index(state.cause)


def _reaching(
    blocks: Sequence[FlowBlock],
    predecessors: list[list[int]],
    start: tuple[int, int],
    copy: int,
    piece: int,
) -> list[DebugRecord | None]:
    """Walk back from a step to the nearest record on each path. None is a path without one."""
    found: list[DebugRecord | None] = []
    pending = [start]
    seen = set()
    for number, end in pending:
        records = [
            step
            for step in blocks[number].steps[:end]
            if isinstance(step, DebugRecord) and (step.copy, step.piece) == (copy, piece)
        ]
        if records or number == 0:
            found.append(records[-1] if records else None)
            continue
        for predecessor in predecessors[number]:
            if predecessor not in seen:
                seen.add(predecessor)
                pending.append((predecessor, len(blocks[predecessor].steps)))
    return found


def _state(
    reaching: list[DebugRecord | None], at_entry: DebugRecord | None, is_ssa: bool
) -> Availability:
    reaching = [record or at_entry for record in reaching]
    records = list(dict.fromkeys(record for record in reaching if record is not None))
    texts = tuple(record.text for record in records)
    if any(record.killed for record in records):
        return Availability(
            Absence.KILLED, tuple(record.text for record in records if record.killed)
        )
    if records and all(record.in_memory for record in records):
        return Availability(None, texts, in_memory=True)
    if None in reaching:
        return Availability(
            Absence.REMOVED, (*texts, "no record, on another path") if texts else ()
        )
    # Once values are in registers, two records may well mean the same place.
    return Availability(Absence.DIVERGED if is_ssa and len(texts) > 1 else None, texts)


@dataclass
class Story:
    """The variable in one function."""

    state: Availability
    culprit: Culprit | None = None


@dataclass
class VariableHistory:
    """The variable's state in each function that has the line, and who is to blame for it."""

    stories: dict[str, Story] = field(default_factory=dict)  # the latest change last
    has_records: bool = False  # otherwise, no such variable was seen

    def see(
        self, step: Pass | None, function: str, blocks: Sequence[FlowBlock], is_ssa: bool = True
    ) -> None:
        """Take a function as a pass left it. Without a pass, it is the front end's."""
        state = availability(blocks, is_ssa)
        if state is None:
            return
        self.has_records |= bool(state.records)
        earlier = self.stories.pop(function, None) or self._original(state)
        if earlier is None or step is None:
            self.stories[function] = Story(state)
            return
        if not is_ssa and earlier.state.cause is Absence.DIVERGED and len(state.records) > 1:
            state = Availability(state.cause or Absence.DIVERGED, state.records)
        self.stories[function] = Story(state, _blame(step, earlier, state))

    def _original(self, state: Availability) -> Story | None:
        """A line that is new to a function was inlined or cloned, with the history that it had."""
        stories = list(reversed(self.stories.values()))
        alike = (story for story in stories if bool(story.state.cause) == bool(state.cause))
        return next(alike, stories[0] if stories else None)

    def emitted_as(self, function: str) -> str | None:
        """Return the symbol of a function that DWARF names. A clone has a suffix: f.isra.0."""
        latest_first = list(reversed(self.stories))
        own = (name for name in latest_first if function in (name, name.partition(".")[0]))
        return next(own, latest_first[0] if latest_first else None)

    def story_of(self, function: str) -> Story | None:
        return self.stories.get(self.emitted_as(function) or "")


def _blame(step: Pass, earlier: Story, state: Availability) -> Culprit | None:
    if state.cause is None:
        return None
    # Diverging values can still meet in one register, so a later kill is the surer cause.
    worsened = earlier.state.cause is Absence.DIVERGED and state.cause is not Absence.DIVERGED
    if earlier.state.cause is not None and not worsened:
        return earlier.culprit  # none, if the first dump lacked it already
    cause = state.cause
    if earlier.state.in_memory and cause is Absence.REMOVED:
        cause = Absence.UNASSIGNED
    return Culprit(step, cause, earlier.state.records, state.records)
