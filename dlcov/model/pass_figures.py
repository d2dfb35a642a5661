"""What each compiler pass cost a build, summed over its objects."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from dlcov.model.counts import AnnotatedBytes, Reason
from dlcov.model.ledger import Fate, Ledger, Pass, Stage
from dlcov.model.snapshot import Snapshot


@dataclass
class PassFigures:
    """One pass's share of a build's losses."""

    step: Pass
    fates: Counter[Fate] = field(default_factory=Counter)  # of the lines that it lost
    trivial_lines: int = 0  # of the lost lines, those that only held a jump or a marker
    suspect_drops: int = 0
    wrong_locations: int = 0
    variables_lost: int = 0  # each once in an object, however many records it lost
    annotated: Counter[Reason] = field(default_factory=Counter)  # bytes without a line
    marker_lines: int = 0  # lines whose code it took, and that a statement marker keeps

    @property
    def name(self) -> str:
        return self.step.name

    @property
    def lines_lost(self) -> int:
        return self.fates.total()

    @classmethod
    def total(cls, name: str, rows: Iterable["PassFigures"]) -> "PassFigures":
        """Return the sum of several passes, under a name such as "all"."""
        total = cls(Pass(name, Stage.IR))
        for row in rows:
            total.fates += row.fates
            total.trivial_lines += row.trivial_lines
            total.suspect_drops += row.suspect_drops
            total.wrong_locations += row.wrong_locations
            total.variables_lost += row.variables_lost
            total.marker_lines += row.marker_lines
            total.annotated += row.annotated
        return total


def sum_by_pass(
    ledgers: Iterable[Ledger], annotated: Iterable[AnnotatedBytes] = ()
) -> list[PassFigures]:
    """Return the figures of each pass that cost anything, in pipeline order."""
    rows: dict[str, PassFigures] = {}

    def row_of(name: str, stage: Stage = Stage.IR) -> PassFigures:
        if name not in rows:
            rows[name] = PassFigures(Pass(name, stage))
        return rows[name]

    for ledger in ledgers:
        for step in ledger.passes:
            row_of(step.name, step.stage)
        for lost in ledger.lost:
            row_of(lost.pass_name).fates[lost.fate] += 1
            row_of(lost.pass_name).trivial_lines += lost.trivial
        for marked in ledger.marked:
            row_of(marked.pass_name).marker_lines += 1
        for drop in ledger.drops:
            row_of(drop.pass_name).suspect_drops += drop.suspect
        for wrong in ledger.wrong or ():
            row_of(wrong.pass_name).wrong_locations += 1
        variables = ledger.variables or ()
        for name, _, _ in dict.fromkeys((v.pass_name, v.function, v.variable) for v in variables):
            row_of(name).variables_lost += 1
    for entry in annotated:
        row_of(entry.pass_name).annotated[entry.reason] += entry.size
    return [row for row in rows.values() if row != PassFigures(row.step)]


def pass_figures(snapshot: Snapshot) -> list[PassFigures]:
    """Sum a snapshot's ledgers and annotations by pass."""
    return sum_by_pass(map(snapshot.ledger, snapshot.ledgers), snapshot.summary.annotated)
