"""A Result: the outcome of `check` or `diff`, which is all that a report needs."""

from copy import copy
from dataclasses import dataclass, field
from typing import Any

from dlcov.model.finding import Finding, Group
from dlcov.model.pass_changes import PassChanges
from dlcov.model.run import Explanation, Run, RunStatus
from dlcov.model.snapshot import Snapshot

_EXPLAINED = [name for name in Explanation.__struct_fields__ if name != "settings"]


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
    link: str | None = None  # the run's page on a server
    pass_changes: PassChanges | None = None  # of `diff --passes`
    groups: list[Group] = field(default_factory=list)  # the failing findings, by cause
    suggestions: list[str] = field(default_factory=list)  # on a first run: what else to mend
    advise_command: list[str] = field(default_factory=list)  # set if other flags may help

    @classmethod
    def of_recorded(cls, run: Run, baseline: Run | None) -> "Result":
        """Return what the check of a recorded run said, as far as the history kept it."""
        result = cls(run, f"run {run.info.id}", baseline)
        for name in _EXPLAINED:
            setattr(result, name, copy(getattr(run.explanation or Explanation(), name)))
        if baseline is not None:
            result.baseline_name = f"run {baseline.info.id}"
        return result

    def explanation(self, settings: dict[str, Any]) -> Explanation:
        return Explanation(settings=settings, **{name: getattr(self, name) for name in _EXPLAINED})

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
