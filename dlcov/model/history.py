"""What a history answers: trends, drift, past findings, and the story of one line."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum

from dlcov.model.counts import percent
from dlcov.model.finding import Finding
from dlcov.model.ledger import Fate
from dlcov.model.run import RunInfo

DEFAULT_LIMIT = 50
#: In `RunFilter.projects`, the runs that were recorded without a project.
NO_PROJECT = ""

#: A subject's counts in one run, by the names of their columns in the database.
Counts = dict[str, int]


@dataclass(frozen=True, kw_only=True)
class RunFilter:
    """Which runs to look at. What is not given matches every run."""

    series: str | None = None
    scope: str | None = None
    branches: tuple[str, ...] = ()
    since: datetime | None = None
    until: datetime | None = None
    limit: int | None = DEFAULT_LIMIT  # the newest so many
    #: A project's runs include those that were recorded without a project at one of its commits.
    projects: tuple[str, ...] = ()
    #: Of these branches, only the runs up to this time, at which another branch left them.
    forks: dict[str, datetime] = field(default_factory=dict, hash=False)


def projects_of(project: str | None, private: bool) -> tuple[str, ...]:
    """Return the filter for a project's runs. In a private history, those without one are its."""
    if project is None:
        return () if private else (NO_PROJECT,)
    return (project, NO_PROJECT) if private else (project,)


@dataclass(frozen=True)
class Metric:
    """A count, or the share that one count is of another."""

    key: str
    about: str  # completes a sentence that starts with the figure
    part: str
    whole: str | None = None
    higher_is_better: bool = True

    @property
    def label(self) -> str:
        return self.key.replace("_", " ")

    def of(self, counts: Counts) -> float | None:
        if self.whole is None:
            return counts.get(self.part)
        return percent(counts.get(self.part, 0), counts.get(self.whole, 0))

    def worsening(self, before: float, after: float) -> float:
        return before - after if self.higher_is_better else after - before


#: The first of each list is the headline.
CODE_METRICS = (
    Metric("lines", "take a breakpoint", "lines"),
    Metric("line_coverage", "of the lines with code are kept", "kept_lines", "reference_lines"),
    Metric("located", "of code bytes have a line", "located_bytes", "code_bytes"),
    Metric(
        "variables", "of scope bytes are covered", "variable_covered_bytes", "variable_scope_bytes"
    ),
    Metric("stops", "of the lines that ran stop", "stopping_lines", "ran_lines"),
)
PASS_METRICS = (
    Metric("lines_lost", "lost their last copy here", "lines_lost", higher_is_better=False),
    Metric("suspect_drops", "have no known reason", "suspect_drops", higher_is_better=False),
    Metric(
        "unexplained_bytes",
        "have no line and no reason",
        "unexplained_bytes",
        higher_is_better=False,
    ),
)


@dataclass(frozen=True)
class Subject:
    """What a history is about. With nothing set, the whole build."""

    file: str | None = None
    function: str | None = None  # demangled
    pass_name: str | None = None

    @property
    def metrics(self) -> tuple[Metric, ...]:
        return CODE_METRICS if self.pass_name is None else PASS_METRICS


@dataclass(frozen=True)
class Point:
    run: RunInfo
    counts: Counts
    #: How the headline figure moved since the branch's run before, or else since the baseline.
    change: int | None = None


@dataclass(frozen=True)
class Drift:
    """How far the newest run is from the best. Steps too small for the gate add up here."""

    metric: Metric
    now: float
    best: float
    best_run: RunInfo  # the newest that was this good

    @property
    def distance(self) -> float:
        return self.now - self.best


@dataclass(frozen=True)
class Fall:
    """One step in which a figure got worse."""

    metric: Metric
    run: RunInfo
    change: float  # since the run before
    recovered: bool  # the newest run is as good as any


@dataclass
class Trend:
    """The runs of one series that cover the same paths, and so can be compared."""

    series: str
    scope: str
    points: list[Point]  # oldest first, but those of one branch in the order of their commits
    drifts: list[Drift] = field(default_factory=list)
    worst_step: Point | None = None  # where the headline figure got worse by most
    #: The run after the last one with the best headline figure, however long ago that was.
    worse_since: RunInfo | None = None
    #: The points that the figures follow: of the newest run's branch, and of those that it left.
    charted: list[Point] = field(default_factory=list)
    project: str | None = None  # set where the runs are of several
    falls: list[Fall] = field(default_factory=list)  # at most one for each figure


@dataclass(frozen=True)
class PastFinding:
    """A finding, at its newest, and the runs that had it."""

    finding: Finding
    first: RunInfo
    last: RunInfo
    runs: int


@dataclass
class History:
    subject: Subject
    trends: list[Trend] = field(default_factory=list)
    findings: list[PastFinding] = field(default_factory=list)  # failing first, then newest
    more: bool = False  # older runs match too

    @property
    def points(self) -> list[Point]:
        """Those of every trend, oldest first."""
        points = [point for trend in self.trends for point in trend.points]
        return sorted(points, key=lambda point: (point.run.created, point.run.id or 0))


class LineStatus(StrEnum):
    PRESENT = "present"
    LOST = "lost"
    NEVER_PRESENT = "never-present"


@dataclass(frozen=True)
class LineState:
    """One run's view of a line."""

    run: RunInfo
    file: str
    line: int  # as that run's source numbers it
    present: bool


@dataclass
class LineHistory:
    file: str
    line: int
    status: LineStatus
    states: list[LineState]  # oldest first; they start where the line's text first appears
    last_present: LineState | None = None  # set, with `lost_in`, for a lost line
    lost_in: LineState | None = None
    unchecked_commits: int = 0  # between those two
    pass_name: str | None = None
    fate: Fate | None = None
    causes: list[str] = field(default_factory=list)  # changes of compiler or flags
    sampled: bool = False  # older runs were searched by bisection, not one by one
    is_blank: bool = False  # it holds only white space or a comment
