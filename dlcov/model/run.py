"""A Run: one check of one build, as the history keeps it."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Any

from msgspec import Struct

from dlcov.model.commits import Parents
from dlcov.model.counts import Totals
from dlcov.model.finding import Finding, Group
from dlcov.model.snapshot import Snapshot


class RunStatus(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    NO_BASELINE = "no-baseline"
    ACCEPTED = "accepted"  # it failed, and someone made it a baseline


class Approval(Struct, frozen=True, kw_only=True):
    """Who accepted a failed run, and why. A run that was accepted without saying has no names."""

    by: str | None = None
    reason: str | None = None
    at: datetime | None = None
    undone_by: str | None = None  # set once the run is failed again


class Explanation(Struct, kw_only=True, omit_defaults=True):
    """What a check said beside its findings, and the settings that decided its verdict."""

    baseline_name: str | None = None
    not_evaluated: dict[str, str] = {}
    causes: list[str] = []
    stale_sources: list[str] = []
    missing_sources: list[str] = []
    advice: list[str] = []
    settings: dict[str, Any] = {}
    groups: list[Group] = []
    suggestions: list[str] = []
    advise_command: list[str] = []


class RunInfo(Struct, kw_only=True):
    """What a list of runs shows."""

    id: int | None = None  # its number in one history
    uuid: str  # its identity in every history
    created: datetime
    series: str
    scope: str  # the paths that were checked
    commit: str | None = None
    branch: str | None = None
    subject: str | None = None
    dirty: bool = False
    status: RunStatus
    baseline: int | None = None
    totals: Totals = Totals()
    compilers: list[str] = []  # each with its flags, where the DWARF has them
    reference_lines: int | None = None
    kept_lines: int | None = None
    project: str | None = None
    checkout: str | None = None  # tells the working trees of a team apart, and names none
    modified: list[str] | None = None  # the tracked files that made it dirty, if they are known
    approval: Approval | None = None
    ran_lines: int | None = None  # with a trace that had a reference
    stopping_lines: int | None = None  # of those


@dataclass
class Run:
    info: RunInfo
    snapshot: Snapshot
    findings: list[Finding] = field(default_factory=list)
    #: The accepted runs and groups whose losses this run already has. They excuse nothing later.
    settled: list[str] = field(default_factory=list)
    explanation: Explanation | None = None  # None if it was recorded without one
    #: The commits that lead up to it, for a history to keep. A loaded run does not list them.
    parents: Parents = field(default_factory=dict)


class Acceptance(Struct):
    """The failing findings of an accepted run."""

    uuid: str
    run: int | None
    findings: list[Finding]


class AcceptanceQuery(Struct):
    """Asks for the accepted runs that can excuse a check's findings.

    The defaults are those of a client that knows neither projects nor later definitions.
    """

    series: str
    scope: str
    settled: list[str] = []
    projects: tuple[str, ...] = ("",)  # as in a RunFilter
    definitions: int = 1


class BaselineQuery(Struct, kw_only=True):
    """All that a history needs to choose a baseline."""

    series: str
    scope: str
    definitions: int
    branch: str | None = None
    dirty: bool = False
    ancestors: list[str] = []  # this commit first, and then in order of preference
    truncated: bool = False  # the list of ancestors is not whole
    default_branches: list[str] = []
    project: str | None = None
    modified: list[str] | None = None
    parents: Parents = {}  # of the nearest ancestors
