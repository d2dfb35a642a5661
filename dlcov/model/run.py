"""A Run: one check of one build, as the history keeps it."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum

from msgspec import Struct

from dlcov.model.counts import Totals
from dlcov.model.finding import Finding
from dlcov.model.snapshot import Snapshot


class RunStatus(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    NO_BASELINE = "no-baseline"
    ACCEPTED = "accepted"  # it failed, and someone made it a baseline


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


@dataclass
class Run:
    info: RunInfo
    snapshot: Snapshot
    findings: list[Finding] = field(default_factory=list)
    #: The accepted runs, by uuid, whose losses this run already has. They excuse nothing later.
    settled: list[str] = field(default_factory=list)


class Acceptance(Struct):
    """The failing findings of an accepted run."""

    uuid: str
    run: int | None
    findings: list[Finding]


class BaselineQuery(Struct, kw_only=True):
    """All that a history needs to choose a baseline."""

    series: str
    scope: str
    definitions: int
    branch: str | None = None
    dirty: bool = False
    ancestors: list[str] = []  # this commit first
    truncated: bool = False  # the list of ancestors is not whole
    default_branches: list[str] = []
