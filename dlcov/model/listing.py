"""A build laid over its source: what `show`, the pages and LCOV present."""

from dataclasses import dataclass, field
from enum import StrEnum

from dlcov.model.counts import Totals
from dlcov.model.ledger import Fate
from dlcov.model.snapshot import SourceFile
from dlcov.model.stops import StopVerdict


class Mark(StrEnum):
    BREAKABLE = "breakable"
    LOST = "lost"


@dataclass(frozen=True, slots=True)
class LineMark:
    mark: Mark
    new: bool = False  # the baseline had this line
    pass_name: str | None = None
    fate: Fate | None = None
    lands_on: int | None = None
    trivial: bool = False  # it only ever held a branch or a lifetime marker
    slides: bool = False  # it has a statement, but gdb ignores that and goes to a later line
    stop: StopVerdict | None = None  # what the run's trace showed


@dataclass
class SourceFunction:
    """A function's text, with the lines that it has wherever it was emitted or inlined."""

    names: list[str]  # linkage names; several for a template
    file: str
    line: int
    lines: set[int] = field(default_factory=set)
    #: The bytes are those of its own symbols; the variables are those that it declares.
    totals: Totals = field(default_factory=Totals)
    lost: int = 0


@dataclass
class FileListing:
    file: SourceFile
    marks: dict[int, LineMark] = field(default_factory=dict)
    functions: list[SourceFunction] = field(default_factory=list)
    stale: bool = False  # its recorded text may not be what was compiled
    #: Stretches with marked lines that belong to no function that the build names.
    nameless: list[SourceFunction] = field(default_factory=list)

    @property
    def lost(self) -> list[int]:
        return sorted(line for line, marked in self.marks.items() if marked.mark is Mark.LOST)

    @property
    def misleading(self) -> list[int]:
        """The breakable lines whose breakpoint goes elsewhere, never stops, or stops falsely."""
        return sorted(
            line
            for line, marked in self.marks.items()
            if marked.mark is Mark.BREAKABLE
            and (marked.slides or marked.stop in (StopVerdict.NEVER_STOPS, StopVerdict.FALSE_STOP))
        )

    @property
    def newly_lost(self) -> int:
        return sum(marked.new for marked in self.marks.values())


@dataclass
class SourceView:
    """A listing with text to show. Marks are numbered as that text is."""

    path: str
    listing: FileListing
    text: list[str] | None  # None if it is not to be had
    marks: dict[int, LineMark]
    edited: bool = False  # since the run; marks have followed their lines
    exact: bool = False  # the compiler recorded the fates; otherwise they are inferred
    #: If it was edited, where each line of the run is now. One that is gone has its former place.
    renumbering: dict[int, int] = field(default_factory=dict)

    def number_of(self, recorded_line: int) -> int:
        return self.renumbering.get(recorded_line, recorded_line)

    def code_of(self, recorded_line: int) -> str:
        """Return the text of a line that the run marked, or "" if that is not to be had."""
        number = self.number_of(recorded_line)
        is_there = number in self.marks and number <= len(self.text or ())
        return self.text[number - 1] if self.text and is_there else ""
