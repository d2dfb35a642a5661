"""What a real run showed: which breakpoints stop. `StopTrace` is the JSON of `dlcov trace`."""

from collections import Counter
from enum import StrEnum
from typing import Annotated

from msgspec import Meta, Struct

SCHEMA = 1

LineNumber = Annotated[int, Meta(ge=1, lt=2**32)]
Count = Annotated[int, Meta(ge=0, lt=2**48)]
SourceKey = Annotated[str, Meta(max_length=2000, pattern=r"^[^\0]+$")]


class StopVerdict(StrEnum):
    STOPS = "stops"
    NO_ROW = "no-row"  # it ran, and has no is_stmt row
    NEVER_STOPS = "never-stops"  # it ran and has one, but in code that did not run
    FALSE_STOP = "false-stop"  # it did not run, yet a breakpoint on it stops


class TracedProgram(Struct, frozen=True):
    """A program or library with lines of the project, that the run loaded."""

    path: str
    identity: str  # its build id or, without one, a hash of its code and line tables


class TracedLine(Struct, frozen=True, omit_defaults=True, gc=False):
    file: SourceKey
    line: LineNumber
    ran: bool | None  # None if no reference tells
    stops: bool
    verdict: StopVerdict | None
    #: It has a row that gdb ignores, so its breakpoint stops on this later line.
    slides_to: LineNumber | None = None
    next_command: list[str] = []  # finds the cause of a problem


class UnstableLine(Struct, frozen=True, gc=False):
    """A line that stopped in some runs of one program, and not in others."""

    file: SourceKey
    line: LineNumber


class StopTotals(Struct, frozen=True, gc=False):
    """With a reference, ran = stops + no_row + never_stops."""

    ran: int | None
    stops: int
    no_row: int
    never_stops: int
    false_stops: int


class VariablesAtStops(Struct, frozen=True, gc=False):
    """The variables of the innermost frame, summed over the first stop of each line."""

    in_scope: Count = 0
    located: Count = 0


class StopTrace(Struct):
    schema: int
    exit_code: int  # the command's; 128 plus the signal's number if a signal ended it
    programs: list[TracedProgram]
    totals: StopTotals
    lines: list[TracedLine]
    variables: VariablesAtStops = VariablesAtStops()
    unstable: list[UnstableLine] = []
    signal: str | None = None
    reference_exit_code: int | None = None
    complete: bool = True  # no run was ended by the time limit or by Ctrl-C
    interrupted: bool = False  # by Ctrl-C
    warnings: list[str] = []

    @property
    def is_whole(self) -> bool:
        return self.complete and self.signal is None


class FileStops(Struct, omit_defaults=True):
    """What a run stores of its trace for one source. Each list ascends."""

    stops: list[int] = []
    no_row: list[int] = []
    never_stops: list[int] = []
    false_stops: list[int] = []
    unjudged: list[int] = []  # they stop, and no reference tells whether they ran
    unstable: list[int] = []

    def lines_with(self, verdict: StopVerdict | None) -> list[int]:
        return {
            StopVerdict.STOPS: self.stops,
            StopVerdict.NO_ROW: self.no_row,
            StopVerdict.NEVER_STOPS: self.never_stops,
            StopVerdict.FALSE_STOP: self.false_stops,
            None: self.unjudged,
        }[verdict]


class StopSummary(Struct, frozen=True):
    """What a run stores of its trace as a whole."""

    totals: StopTotals
    variables: VariablesAtStops
    complete: bool  # the traced run came to its own end


def count_lines(lines: list[TracedLine], has_reference: bool) -> StopTotals:
    verdicts = Counter(line.verdict for line in lines)
    return StopTotals(
        ran=sum(bool(line.ran) for line in lines) if has_reference else None,
        stops=verdicts[StopVerdict.STOPS] if has_reference else len(lines),
        no_row=verdicts[StopVerdict.NO_ROW],
        never_stops=verdicts[StopVerdict.NEVER_STOPS],
        false_stops=verdicts[StopVerdict.FALSE_STOP],
    )
