"""From a verdict to a Result: the status, what the user should know, and what to run next."""

import os
import uuid
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from dlcov.api.measuring import artifact_base, path_text, require_debug_info, require_still_readable
from dlcov.gate.verdict import judge
from dlcov.model.finding import Finding, Rule
from dlcov.model.result import Result
from dlcov.model.run import Acceptance, Run, RunInfo, RunStatus
from dlcov.model.snapshot import Snapshot, Status
from dlcov.report.plain import plural, some
from dlcov.settings import Settings
from dlcov.source.git import Checkout
from dlcov.source.scope import GatedSources

_MAX_SETTLED = 200
_FOR_C = (
    "That needs a compile_commands.json: cmake -DCMAKE_EXPORT_COMPILE_COMMANDS=ON, or",
    "bear -- make. Or replace -p and its path with `--` and the file's compile command.",
)
_FOR_RUST = (
    "Cargo writes no compile_commands.json, so replace -p and its path with `--` and the",
    "crate's rustc command, which `cargo build -v` prints.",
)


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
        compilers=sorted({name for one in snapshot.artifacts for name in one.producers}),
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
    _advise(result, settings, paths)


def settled_by(baseline: Run | None) -> list[str]:
    if baseline is None:
        return []
    is_accepted = baseline.info.status is RunStatus.ACCEPTED
    return [*baseline.settled, *([baseline.info.uuid] if is_accepted else [])]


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
        one for one in result.snapshot.counted() if one.status is Status.MEASURED and one.detail
    ]
    explains = any(one.fails and one.rule is Rule.VARIABLES for one in result.findings)
    if partial:
        gaps = some((f"{one.path}: {one.detail}" for one in partial), 2)
        (result.causes if explains else result.warnings).append(gaps)


def _advise(result: Result, settings: Settings, paths: list[Path]) -> None:
    if not any(finding.lines or finding.artifacts for finding in result.findings):
        return
    from dlcov.blame.commands import find_database

    traceable = [path for path in paths if find_database(path) is not None]
    is_exact = any(result.snapshot.ledger(ref).exact for ref in result.snapshot.ledgers[:1])
    build = next(iter(traceable or paths), None)
    for finding in result.findings:
        finding.next_command = _next_command(finding, settings, build, paths)
    files = [one.file or "" for one in result.findings if one.fails and one.lines]
    if files and not traceable and not is_exact:
        result.advice += _FOR_RUST if files[0].endswith(".rs") else _FOR_C


def _next_command(
    finding: Finding, settings: Settings, build: Path | None, paths: list[Path]
) -> list[str]:
    if finding.file is not None and finding.lines:
        source = _as_argument(settings.paths.on_disk(finding.file))
        where = "BUILD" if build is None else _as_argument(build)
        return [
            "dlcov",
            "bisect",
            f"{source}:{finding.telling_line or finding.lines[0]}",
            "-p",
            where,
        ]
    if finding.rule is Rule.MISSING_CODE or not finding.artifacts or not paths:
        return []
    artifact = artifact_base(paths) / finding.artifacts[0]
    file = artifact if artifact.exists() else Path(str(artifact).rpartition("(")[0])
    return ["dlcov", "lines", _as_argument(file)]


def _as_argument(path: Path) -> str:
    relative = os.path.relpath(path)
    text = path_text(path.absolute() if relative.startswith("../..") else relative)
    return f"./{text}" if text.startswith("-") else text
