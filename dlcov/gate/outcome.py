"""From a verdict to a Result: the status, and what the user should know."""

import uuid
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from dlcov.gate.baselines import settled_by
from dlcov.gate.first_run import suggestions
from dlcov.gate.measurable import require_debug_info, require_still_readable
from dlcov.gate.verdict import judge
from dlcov.model.commits import nearest_commits
from dlcov.model.result import Result
from dlcov.model.run import Acceptance, Run, RunInfo, RunStatus
from dlcov.model.snapshot import Snapshot, Status
from dlcov.settings import Settings
from dlcov.source.git import Checkout
from dlcov.source.scope import GatedSources
from dlcov.text import plural, some

_MAX_SETTLED = 200


def new_run(snapshot: Snapshot, series: str, scope: str, checkout: Checkout) -> Run:
    coverage = snapshot.summary.line_coverage
    stops = snapshot.summary.stops
    traced = None if stops is None or stops.totals.ran is None else stops.totals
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
        ran_lines=None if traced is None else traced.ran,
        stopping_lines=None if traced is None else traced.stops,
        project=checkout.project,
        checkout=checkout.identity,
        modified=None if checkout.modified is None else list(checkout.modified),
    )
    return Run(info, snapshot, parents=nearest_commits(checkout.parents))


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
    verdict = judge(old, run.snapshot, settings, accepted, settled_by(baseline))
    if not verdict.fails:
        require_debug_info(run.snapshot, where)
    run.findings = verdict.findings
    run.info.status = RunStatus.NO_BASELINE if baseline is None else RunStatus.PASSED
    if verdict.fails:
        run.info.status = RunStatus.FAILED
    run.settled = [*settled_by(baseline), *verdict.acceptances_used][-_MAX_SETTLED:]
    result.not_evaluated, result.causes = verdict.not_evaluated, verdict.causes
    result.groups = verdict.groups
    result.warnings += verdict.warnings
    gated = GatedSources([run.snapshot], settings.exclude)
    _note_sources(result, gated)
    _note_gaps(result)
    if baseline is None:
        result.suggestions = suggestions(result, gated)


def _note_sources(result: Result, gated: GatedSources) -> None:
    snapshot = result.snapshot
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
