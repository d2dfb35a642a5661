"""The steps from a measured run to its verdict, which `check` and a late upload share."""

import os
from pathlib import Path

from dlcov.commands.measure import traceable_builds
from dlcov.errors import MeasureError
from dlcov.gate.advice import advise
from dlcov.gate.baselines import require_same_coverage
from dlcov.gate.outcome import conclude
from dlcov.model.history import projects_of
from dlcov.model.result import Result
from dlcov.model.run import Acceptance, RunStatus
from dlcov.settings import Settings
from dlcov.source.capture import keep_older_texts
from dlcov.store.records import Records
from dlcov.text import path_text, some


def judge_against_baseline(
    result: Result,
    accepted: list[Acceptance],
    records: Records,
    settings: Settings,
    build: list[Path],
) -> None:
    """Give a run its verdict and all that is recorded with it. `build` is where it is on disk."""
    run, baseline = result.run, result.baseline
    if baseline is not None and settings.baseline is not None:
        result.baseline_name = path_text(settings.baseline)
        require_same_coverage(baseline, run, result.baseline_name)
    elif baseline is not None:
        result.baseline_name, run.info.baseline = f"run {baseline.info.id}", baseline.info.id
    conclude(result, settings, build, accepted)
    if baseline is None:
        _explain_no_baseline(result, records, settings)
    else:
        keep_older_texts(result.snapshot, baseline.snapshot)
    advise(result, settings, build, traceable_builds(build))
    run.explanation = result.explanation(settings.of_the_verdict())


def _explain_no_baseline(result: Result, records: Records, settings: Settings) -> None:
    info = result.run.info
    recent = records.recent(info.series, 50, projects=projects_of(info.project, records.private))
    here = [other for other in recent if other.scope == info.scope]
    if not recent:
        reason = f"{records.name} has no run of the series {info.series!r}"
        if info.project is not None and not records.private:
            reason += f" in the project {info.project}"
    elif not here:
        scopes = some(sorted({other.scope for other in recent}))
        reason = f"the series' runs cover other paths ({scopes}), not {info.scope}"
    elif all(other.dirty or other.status is RunStatus.FAILED for other in here):
        reason = "the earlier runs failed, or had modified tracked files"
    else:
        reason = "no earlier run is at an ancestor of this commit"
    if settings.require_baseline:
        raise MeasureError(f"a baseline is required, but {reason}")
    if os.environ.get("CI", "").lower() not in ("", "0", "false"):
        result.warnings.append(
            f"NO BASELINE, SO NOTHING WAS COMPARED: {reason}. A runner that keeps no history"
            " passes for ever: keep it between jobs or pass --baseline FILE, and add"
            " --require-baseline"
        )
    elif recent:
        result.warnings.append(f"no baseline: {reason}")
