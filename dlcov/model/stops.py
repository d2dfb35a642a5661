"""What a real run showed: which breakpoints stop. `StopTrace` is the JSON of `dlcov trace`."""

from enum import StrEnum

from msgspec import Struct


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
    file: str  # a source key
    line: int
    ran: bool | None  # None without a reference, or if the reference has no row for the line
    stops: bool
    verdict: StopVerdict | None
    next_command: list[str] = []  # finds the cause of a problem


class UnstableLine(Struct, frozen=True, gc=False):
    """A line that stopped in some runs of one program, and not in others."""

    file: str
    line: int


class StopTotals(Struct, frozen=True, gc=False):
    """With a reference, ran = stops + no_row + never_stops."""

    ran: int | None
    stops: int
    no_row: int
    never_stops: int
    false_stops: int


class VariablesAtStops(Struct, frozen=True, gc=False):
    """The variables of the innermost frame, summed over the first stop of each line."""

    in_scope: int = 0
    located: int = 0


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
