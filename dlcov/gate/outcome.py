"""From a verdict to a Result: the status, and what the user should know."""

import os
import uuid
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from dlcov.errors import MeasureError
from dlcov.gate.baselines import settled_by
from dlcov.gate.measurable import require_debug_info, require_still_readable
from dlcov.gate.verdict import judge
from dlcov.model.result import Result
from dlcov.model.run import Acceptance, Run, RunInfo, RunStatus
from dlcov.model.snapshot import Snapshot, Status
from dlcov.settings import Settings
from dlcov.source.capture import keep_older_texts
from dlcov.source.git import Checkout
from dlcov.source.scope import GatedSources
from dlcov.store.records import Records
from dlcov.text import path_text, plural, some

_MAX_SETTLED = 200


def new_run(snapshot: Snapshot, series: str, scope: str, checkout: Checkout) -> Run:
    coverage = snapshot.summary.line_coverage
    info = RunInfo(
        uuid=str(uuid.uuid4()),
        created=datetime.now(UTC),
        series=series,
        scope=scope,
        commit=checkout.commit,
        branch=checkout.branch,
        subject=checkout.subject,
        dirty=checkout.dirty,
        status=RunStatus.NO_BASELINE,
        totals=snapshot.totals,
        compilers=sorted({name for artifact in snapshot.artifacts for name in artifact.producers}),
        reference_lines=None if coverage is None else coverage.reference_lines,
        kept_lines=None if coverage is None else coverage.kept_lines,
    )
    return Run(info, snapshot)


def conclude(
    result: Result, settings: Settings, paths: list[Path], accepted: Sequence[Acceptance] = ()
) -> None:
    """Judge the run against the baseline. `paths` are where the build is, if it is on disk."""
    run, baseline = result.run, result.baseline
    old = None if baseline is None else baseline.snapshot
    where: Sequence[Path | str] = paths or [result.name]
    if old is None or not run.snapshot.artifacts:
        require_debug_info(run.snapshot, where)
    else:
        require_still_readable(old, run.snapshot)
    verdict = judge(old, run.snapshot, settings, accepted)
    if not verdict.fails:
        require_debug_info(run.snapshot, where)
    run.findings = verdict.findings
    run.info.status = RunStatus.NO_BASELINE if baseline is None else RunStatus.PASSED
    if verdict.fails:
        run.info.status = RunStatus.FAILED
    run.settled = [*settled_by(baseline), *verdict.acceptances_used][-_MAX_SETTLED:]
    result.not_evaluated, result.causes = verdict.not_evaluated, verdict.causes
    _note_sources(result, settings)
    _note_gaps(result)


def _note_sources(result: Result, settings: Settings) -> None:
    snapshot = result.snapshot
    gated = GatedSources([snapshot], settings.exclude)
    with_lines = [file for file in snapshot.files if file.totals.lines and file.path in gated]
    result.missing_sources = [file.path for file in with_lines if file.text is None]
    stale = {key for artifact in snapshot.artifacts for key in artifact.stale}
    result.stale_sources = sorted(stale.difference(result.missing_sources))
    for keys, state in (
        (result.stale_sources, "changed since the build"),
        (result.missing_sources, "not found; see --source-root and --path-map"),
    ):
        if keys:
            result.warnings.append(
                f"{plural(len(keys), 'stale source')} ({state}), matched by offset in each"
                f" function: {some(keys)}"
            )


def _note_gaps(result: Result) -> None:
    """Say what was missing from an artifact that could still be measured, such as a .dwo."""
    partial = [
        artifact
        for artifact in result.snapshot.counted()
        if artifact.status is Status.MEASURED and artifact.detail
    ]
    explains = any(finding.fails and finding.variables for finding in result.findings)
    if partial:
        gaps = some((f"{artifact.path}: {artifact.detail}" for artifact in partial), 2)
        (result.causes if explains else result.warnings).append(gaps)


def judge_against_baseline(
    result: Result,
    accepted: list[Acceptance],
    records: Records,
    settings: Settings,
    build: list[Path],
) -> None:
    baseline = result.baseline
    if baseline is not None:
        result.baseline_name = path_text(settings.baseline or f"run {baseline.info.id}")
        result.run.info.baseline = baseline.info.id if settings.baseline is None else None
    conclude(result, settings, build, accepted)
    if baseline is None:
        _explain_no_baseline(result, records, settings)
    else:
        keep_older_texts(result.snapshot, baseline.snapshot)


def _explain_no_baseline(result: Result, records: Records, settings: Settings) -> None:
    info = result.run.info
    recent = records.recent(info.series, 50)
    here = [other for other in recent if other.scope == info.scope]
    if not recent:
        reason = f"{records.name} has no run of the series {info.series!r}"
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
