"""The answers of `dlcov passes` and `dlcov bisect`."""

from collections import Counter
from dataclasses import dataclass, field
from enum import StrEnum

from dlcov.model.ledger import Fate, Ledger, Pass


@dataclass(frozen=True)
class TracedUnit:
    ledger: Ledger
    output: str  # the object's path, relative to the build


@dataclass(frozen=True)
class Skipped:
    file: str
    reason: str
    failed: bool = False  # it should have been traced, and something is wrong


@dataclass
class PassFigures:
    """What one pass lost, summed over the objects."""

    step: Pass
    fates: Counter[Fate] = field(default_factory=Counter)
    trivial_lines: int = 0  # of the lost lines, those that only held a jump or a marker
    suspect_drops: int = 0

    @property
    def lines_lost(self) -> int:
        return self.fates.total()


@dataclass(frozen=True)
class RankedDrop:
    pass_name: str
    function: str
    opcode: str
    file: str | None
    line: int | None
    suspect: bool
    costs_line: bool  # the object lacks that line
    origin: str | None = None


@dataclass(frozen=True)
class LineCounts:
    """front_end - lost + added = final."""

    front_end: int
    lost: int
    added: int
    final: int
    residual: int

    @classmethod
    def of(cls, ledgers: list[Ledger]) -> "LineCounts":
        return cls(
            front_end=sum(len(lines) for one in ledgers for lines in one.front_end.values()),
            lost=sum(len(one.lost) for one in ledgers),
            added=sum(len(lines) for one in ledgers for lines in one.added.values()),
            final=sum(len(one.final_lines()) for one in ledgers),
            residual=sum(one.residual for one in ledgers),
        )


@dataclass
class BuildTrace:
    """The ledgers of a build. A line counts once for each object that should have it."""

    ledgers: list[TracedUnit] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def exact(self) -> bool:
        return all(unit.ledger.exact for unit in self.ledgers)

    def counts(self) -> LineCounts:
        return LineCounts.of([unit.ledger for unit in self.ledgers])

    def figures(self) -> list[PassFigures]:
        """Return the passes that lost a line or have a suspect drop, the worst first."""
        rows: dict[str, PassFigures] = {}
        for ledger in (unit.ledger for unit in self.ledgers):
            for step in ledger.passes:
                rows.setdefault(step.name, PassFigures(step))
            for lost in ledger.lost:
                rows[lost.pass_name].fates[lost.fate] += 1
                rows[lost.pass_name].trivial_lines += lost.trivial
            for drop in ledger.drops:
                rows[drop.pass_name].suspect_drops += drop.suspect
        telling = [row for row in rows.values() if row.lines_lost or row.suspect_drops]
        return sorted(telling, key=lambda row: (-row.lines_lost, -row.suspect_drops))

    def drops(self) -> list[RankedDrop]:
        """Return the drops: suspect ones first, and among them those that cost a line."""
        ranked = []
        for ledger in (unit.ledger for unit in self.ledgers):
            lost = {(line.file, line.line) for line in ledger.lost}
            for drop in ledger.drops:
                where = (drop.pass_name, drop.function, drop.opcode, drop.file, drop.line)
                costs_line = (drop.file, drop.line) in lost
                ranked.append(RankedDrop(*where, drop.suspect, costs_line, drop.origin))
        return sorted(ranked, key=lambda drop: (not drop.suspect, not drop.costs_line))


class LineStatus(StrEnum):
    LOST = "lost"
    PRESENT = "present"
    NEVER_EMITTED = "never-emitted"


@dataclass(frozen=True)
class LostCopy:
    """A pass took the line out of one function. Others may have kept it."""

    function: str
    inlined_at: str | None
    pass_name: str
    fate: Fate


@dataclass(frozen=True)
class Confirmation:
    """What a compile without the pass showed."""

    experiment: str  # such as "without GVNPass"
    restored: bool | None = None  # None if the experiment could not be made
    lines_lost: int = 0  # other lines that went
    lines_gained: int = 0  # other lines that came
    obstacle: str | None = None


@dataclass
class Bisection:
    """What became of one source line."""

    file: str
    line: int
    status: LineStatus
    compiler: str
    exact: bool  # the compiler recorded the fate; otherwise it is inferred
    unit: str
    output: str | None = None
    source: str | None = None  # the line's text
    step: Pass | None = None
    fate: Fate | None = None
    function: str | None = None
    opcodes: tuple[str, ...] = ()
    before: tuple[str, ...] = ()
    after: tuple[str, ...] = ()
    trivial: bool = False
    discarded: bool = False  # the pass removed its whole function
    lands_on: int | None = None
    lands_on_source: str | None = None
    kept_in: list[str] = field(default_factory=list)  # functions whose last state had it
    copies: list[LostCopy] = field(default_factory=list)
    drops: list[RankedDrop] = field(default_factory=list)  # suspect, on this line
    confirmation: Confirmation | None = None
    reason: str | None = None  # why a line that an -O0 build has was never emitted
    advice: str | None = None  # a compiler flag that brings the line back
    notes: list[str] = field(default_factory=list)
