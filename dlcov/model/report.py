"""What the pages of one run show. Everything is worked out here, so that they only print it."""

from dataclasses import dataclass, field, replace
from enum import StrEnum

from dlcov.model.history import History
from dlcov.model.ledger import LostVariable
from dlcov.model.listing import FileListing, SourceFunction
from dlcov.model.result import Result
from dlcov.model.run import Run
from dlcov.model.snapshot import SourceFile
from dlcov.model.suspects import SuspectGroup


@dataclass(frozen=True)
class PassShare:
    """What one pass costs a build."""

    name: str
    lines: int  # summed over the traced units, so a header's line may count several times
    change: int | None  # in `lines` since the baseline, if that was traced too
    suspect_drops: int
    wrong_locations: int = 0
    variables: list[LostVariable] = field(default_factory=list)  # by file and line
    #: By file, the project's lines that it lost and that no unit keeps. New losses come first.
    lost: dict[str, list[int]] = field(default_factory=dict)

    @property
    def distinct_lines(self) -> int:
        return sum(map(len, self.lost.values()))


@dataclass
class LineNotes:
    """What the passes did at one line, besides losing it."""

    suspects: list[SuspectGroup] = field(default_factory=list)
    variables: list[LostVariable] = field(default_factory=list)


@dataclass(frozen=True)
class Waterfall:
    """front end - lost + added = final, summed over the traced units."""

    front_end_lines: int
    added_lines: int
    final_lines: int
    passes: list[PassShare]  # in pipeline order
    exact: bool
    suspects: list[SuspectGroup]  # worst first
    has_variables: bool  # the trace looked for lost variables
    has_wrong_locations: bool  # it looked for these
    notes: dict[str, dict[int, LineNotes]]  # by file and line


class FileEvent(StrEnum):
    """What happened to a source as a whole since the baseline."""

    NO_DEBUG_INFO = "no debug info"  # it is still built, and has no rows
    GONE = "no longer built"
    RENAMED = "renamed"
    NEW = "new"


@dataclass(frozen=True)
class FileRow:
    """One source in the table of files."""

    path: str
    listing: FileListing | None  # None if this build has no line of it
    change: int | None = None  # in its lines since the baseline, if there is one
    event: FileEvent | None = None
    old_path: str | None = None  # before it was renamed

    @property
    def file(self) -> SourceFile:
        return self.listing.file if self.listing else SourceFile(self.path)

    @property
    def lost(self) -> int:
        """Without debug info, every line that it had is lost."""
        lost = len(self.listing.lost) if self.listing else 0
        return max(lost, -(self.change or 0)) if self.event is FileEvent.NO_DEBUG_INFO else lost


@dataclass(frozen=True)
class MarkedLine:
    file: str
    line: int


@dataclass
class RunReport:
    """All that the pages of one run show, but for source text."""

    run: Run
    baseline: Run | None
    listings: dict[str, FileListing]
    files: list[FileRow]  # worst first
    functions: list[SourceFunction]  # worst first
    foreign_lines: int  # in system headers and excluded files
    history: History | None  # the runs that lead up to it
    waterfall: Waterfall | None
    causes: list[str]
    bad_stops: list[MarkedLine]  # what the run's trace found wrong, gravest first
    is_in_reach: bool = True  # `dlcov accept` can get at the run, unlike at one in a CI cache

    @property
    def result(self) -> Result:
        return replace(Result.of_recorded(self.run, self.baseline), causes=self.causes)
