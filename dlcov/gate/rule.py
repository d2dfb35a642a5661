"""What a rule is made of. Each file in rules/ defines one, as `RULE`."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from dlcov.gate.comparison import Comparison, Difference
from dlcov.model.finding import Finding
from dlcov.model.snapshot import Snapshot
from dlcov.settings import Settings


@dataclass(frozen=True)
class Threshold:
    """A number that the user can set under [thresholds]."""

    name: str
    default: float
    is_percent: bool = False  # from 0 to 100; any other threshold is a whole number

    def of(self, settings: Settings) -> float:
        return settings.thresholds.get(self.name, self.default)


@dataclass(frozen=True)
class Prerequisite:
    """Something that a run may lack, without which a rule is reported as not evaluated."""

    name: str  # completes "the baseline has no ..."
    is_in: Callable[[Snapshot], bool]


CRASH_FACTS = Prerequisite(
    "record of unwind tables, build ids and inlined calls",
    lambda snapshot: snapshot.summary.definitions >= 2,
)


@dataclass(frozen=True, kw_only=True)
class Rule:
    """A rule has one or more of the checks. Each finding says whether it fails by default."""

    name: str
    description: str  # what a finding means, for --help, SARIF and the pages
    thresholds: tuple[Threshold, ...] = ()

    #: Looks at one build, whether or not it has a baseline. Accepting excuses nothing it finds.
    check_build: Callable[[Snapshot, Settings], Iterable[Finding]] | None = None
    #: Looks at a build that has no baseline, and only warns.
    check_first_build: Callable[[Snapshot, Settings], Iterable[Finding]] | None = None
    #: Looks at a build and its baseline.
    compare_builds: Callable[[Comparison], Iterable[Finding]] | None = None
    #: Looks at one artifact that differs from its counterpart, with their functions matched.
    compare_artifact: Callable[[Comparison, Difference], Iterable[Finding]] | None = None
    needs: Prerequisite | None = None  # on both sides, in order to compare

    #: It leaves out the functions that an edit reaches.
    spares_edits: bool = False
    #: Setting the rule to "fail" makes its warnings fail too.
    can_be_stricter: bool = False
    #: A finding is about the whole of something, so accepting it covers any `amount`.
    all_or_nothing: bool = False
    #: Its findings form a group of their own, whatever else changed in the build.
    has_own_cause: bool = False
    #: What to ask the user when this rule fails, where no command would find the cause.
    question: str | None = None

    @property
    def needs_baseline(self) -> bool:
        return self.check_build is None
