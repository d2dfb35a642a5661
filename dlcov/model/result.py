"""A Result: the outcome of `check` or `diff`, which is all that a report needs."""

from dataclasses import dataclass, field

from dlcov.model.finding import Finding
from dlcov.model.run import Run, RunStatus
from dlcov.model.snapshot import Snapshot


@dataclass
class Result:
    run: Run  # its `info.id` is None unless it is in a history
    name: str  # what to call it: "run 7", or a path
    baseline: Run | None = None
    baseline_name: str | None = None
    recorded: bool = False  # by this very call
    not_evaluated: dict[str, str] = field(default_factory=dict)  # the reason, by rule
    causes: list[str] = field(default_factory=list)  # changes of compiler or flags
    stale_sources: list[str] = field(default_factory=list)  # they differ from what was compiled
    missing_sources: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)  # about the check itself, for stderr
    advice: list[str] = field(default_factory=list)  # what to do next, beyond `next_command`
    #: The options that another command needs in order to find the same history.
    history_options: list[str] = field(default_factory=list)

    @property
    def status(self) -> RunStatus:
        return self.run.info.status

    @property
    def passed(self) -> bool:
        return self.status is not RunStatus.FAILED

    @property
    def snapshot(self) -> Snapshot:
        return self.run.snapshot

    @property
    def findings(self) -> list[Finding]:
        """Worst first."""
        return self.run.findings
