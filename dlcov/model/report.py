"""What the pages of one run show. Everything is worked out here, so that they only print it."""

from dataclasses import dataclass

from dlcov.model.history import History
from dlcov.model.listing import FileListing, SourceFunction
from dlcov.model.run import Run


@dataclass(frozen=True)
class PassShare:
    """What one pass costs a build, summed over the traced units."""

    name: str
    lines: int
    change: int | None  # in `lines` since the baseline, if that was traced too
    suspect_drops: int


@dataclass(frozen=True)
class Waterfall:
    """front end - lost + added = final, summed over the traced units."""

    front_end_lines: int
    added_lines: int
    final_lines: int
    passes: list[PassShare]  # in pipeline order
    exact: bool


@dataclass(frozen=True)
class FileRow:
    """One source in the table of files."""

    listing: FileListing
    change: int | None  # in its lines since the baseline, if there is one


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
