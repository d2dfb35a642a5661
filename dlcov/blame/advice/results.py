"""The answer of `dlcov advise`."""

from dataclasses import dataclass, field
from enum import StrEnum

from dlcov.blame.results import Skipped

Flags = tuple[str, ...]


@dataclass(frozen=True)
class DebugFigures:
    """What a debugger gets from some compiles."""

    lines: int
    own_lines: int  # those outside the system's headers and libraries
    variable_coverage: float | None  # in percent; None without variables
    code_bytes: int


@dataclass(frozen=True)
class Gain:
    """The change from one set of figures to another."""

    lines: int
    own_lines: int
    own_lines_percent: float
    variable_points: float
    code_percent: float

    @classmethod
    def between(cls, old: DebugFigures, new: DebugFigures) -> "Gain":
        return cls(
            new.lines - old.lines,
            new.own_lines - old.own_lines,
            100 * (new.own_lines - old.own_lines) / max(old.own_lines, 1),
            (new.variable_coverage or 0) - (old.variable_coverage or 0),
            100 * (new.code_bytes - old.code_bytes) / max(old.code_bytes, 1),
        )

    @property
    def score(self) -> float:
        """One percent more lines counts as much as one point of variable coverage."""
        return self.own_lines_percent + self.variable_points


class Fit(StrEnum):
    """How a slowdown compares with the budget, once the noise is allowed for."""

    WITHIN = "within"
    OVER = "over"
    UNDECIDED = "undecided"


@dataclass(frozen=True)
class Slowdown:
    """A benchmark's change in time, in percent, with its 95% confidence interval."""

    percent: float
    low: float
    high: float
    rounds: int
    fit: Fit

    @property
    def noise(self) -> float:
        return (self.high - self.low) / 2

    @property
    def is_noise(self) -> bool:
        return self.low <= 0 <= self.high


@dataclass
class FlagOption:
    """One flag, or a set of them measured together."""

    flags: Flags
    effect: str  # what it does, in a few words
    figures: DebugFigures
    gain: Gain
    same_code: bool
    estimated: bool = False  # scaled up from a part of the files
    warning: str | None = None  # how its rows mislead
    is_set: bool = False
    slowdown: Slowdown | None = None


@dataclass(frozen=True)
class Untried:
    flags: Flags
    reason: str


@dataclass(frozen=True)
class AdvisedFile:
    source: str  # its absolute path
    output: str | None  # its object, as the command names it


@dataclass
class Advice:
    compiler: str
    languages: list[str]  # of "c", "c++" and "rust"
    current: DebugFigures
    files: list[AdvisedFile]  # those that were measured
    total_files: int  # more than were measured, if the build was sampled
    screened_files: int  # on which the estimated options were tried
    time_budget: float
    focus: str | None = None  # the files and functions that the figures are for
    #: The flags that turn debug info on, if the build has none. Every figure is with them.
    debug_flags: Flags = ()
    warnings_fail: bool = False  # the build uses -Werror
    cmake_source: str | None = None  # CMAKE_SOURCE_DIR, if CMake made the build
    options: list[FlagOption] = field(default_factory=list)  # the best first
    choice: FlagOption | None = None
    #: A better set that changes the code, and was not timed or not shown to fit the budget.
    alternative: FlagOption | None = None
    max_slowdown: float | None = None  # in percent, if sets were timed
    clock: str | None = None  # "wall" or "cpu"
    untried: list[Untried] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def recommended(self) -> list[str]:
        return [*self.debug_flags, *(self.choice.flags if self.choice else ())]

    @property
    def counts_own_lines(self) -> bool:
        """So many lines are the system's, as in C++ and Rust, that they would hide the gain."""
        return self.current.own_lines < 0.98 * self.current.lines

    @property
    def sampled(self) -> bool:
        return len(self.files) < self.total_files
