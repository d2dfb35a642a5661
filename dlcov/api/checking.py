"""`check`: measure a build, compare it with its baseline, and record it."""

import os
from collections.abc import Sequence
from pathlib import Path

from dlcov.api.measuring import Measurer, PathLike, as_paths, path_text, require_debug_info
from dlcov.api.outcome import conclude, new_run, settled_by
from dlcov.api.recording import Records, open_records
from dlcov.api.working import open_workers
from dlcov.errors import DlcovError, MeasureError, ServerError, StoreError, UsageError
from dlcov.model.counts import DEFINITIONS
from dlcov.model.result import Result
from dlcov.model.run import Acceptance, BaselineQuery, Run, RunInfo, RunStatus
from dlcov.remote.outbox import KeptRun, Outbox, is_kept_run, read_kept_run
from dlcov.report.plain import some
from dlcov.settings import Settings, load_settings
from dlcov.source.capture import keep_older_texts
from dlcov.source.git import Checkout, read_checkout
from dlcov.store.export import read_export
from dlcov.workers import Workers


class NotUploadedError(ServerError):
    """The server did not take a run, which is kept for `upload`."""

    def __init__(self, cause: ServerError, kept: Path, result: Result | None) -> None:
        compared = "" if result is not None else "Nothing was compared. "
        super().__init__(
            f"{cause}\n{compared}The result is kept in {path_text(kept)};"
            " the next check sends it, and so does `dlcov upload`.",
            cause.status,
        )
        self.result = result  # None if the server was gone before it gave a baseline


def check(
    paths: PathLike | Sequence[PathLike],
    settings: Settings | None = None,
    *,
    workers: Workers | None = None,
) -> Result:
    """Gate a build. A failed gate is a Result; a build that cannot be measured is a DlcovError."""
    settings = settings or load_settings()
    build = as_paths(paths)
    checkout = read_checkout(Path(settings.paths.root), settings.default_branch)
    query = _query(settings.series, scope_of(build, Path(settings.paths.root)), checkout)
    with open_records(settings) as records:
        outage = None
        try:
            _send_backlog(records, settings)
            baseline, accepted = _baseline(records, settings, query)
        except ServerError as error:
            outage, baseline, accepted = error, None, []

        cache = records.new_cache()
        with open_workers(settings, workers) as chosen:
            measurer = Measurer(settings, chosen, cache, records.blobs())
            snapshot = measurer.measure(build, baseline.snapshot if baseline else None)
        run = new_run(snapshot, query.series, query.scope, checkout)
        if outage is not None:
            require_debug_info(snapshot, build)
            kept = Outbox(settings).keep(KeptRun(run, query, settings))
            raise NotUploadedError(outage, kept, None)

        result = Result(run, "this build", baseline, warnings=measurer.warnings)
        if checkout.unreadable:
            result.warnings.append(
                "git cannot read this checkout, so the run has no commit and the baseline is simply"
                " the newest; `git status` says why (in a container, often safe.directory)"
            )
        _judge(result, accepted, records, settings, build)
        try:
            run.info.id = records.record(run, cache)
        except ServerError as error:
            kept = Outbox(settings).keep(KeptRun(run, None, settings))
            raise NotUploadedError(error, kept, result) from error
        result.warnings += records.warnings
    result.name, result.recorded = f"run {run.info.id}", True
    return result


def upload(files: Sequence[PathLike] = (), settings: Settings | None = None) -> list[RunInfo]:
    """Send exported runs to the server: by default, the runs that a check had to keep."""
    from dlcov.api.upkeep import read_foreign_run

    settings = settings or load_settings()
    if settings.server is None:
        raise UsageError("name the server: --server URL, or DLCOV_SERVER")
    sent = []
    with open_records(settings) as records:
        for file in [*map(Path, files)] or Outbox(settings).files():
            if file.is_file() and is_kept_run(file):
                sent.append(_send_kept(file, records))
            else:
                run = read_foreign_run(file)
                run.info.id = records.record(run)
                sent.append(run.info)
    return sent


def _send_backlog(records: Records, settings: Settings) -> None:
    """Send earlier runs first, since one of them may be this run's baseline."""
    for file in Outbox(settings).files() if settings.server is not None else ():
        try:
            info = _send_kept(file, records)
            records.warnings.append(f"sent a run that was kept: run {info.id}, {info.status}")
        except FileNotFoundError:
            continue  # Another check has just sent it.
        except DlcovError as error:
            if isinstance(error, ServerError) and not 400 <= (error.status or 0) < 500:
                raise
            records.warnings.append(f"{path_text(file)} is still not uploaded: {error}")


def _send_kept(file: Path, records: Records) -> RunInfo:
    kept = read_kept_run(file)
    if kept.query is not None:
        baseline, accepted = _baseline(records, kept.settings, kept.query)
        _judge(Result(kept.run, path_text(file), baseline), accepted, records, kept.settings, [])
    kept.run.info.id = records.record(kept.run)
    file.unlink(missing_ok=True)
    return kept.run.info


def _judge(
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


def scope_of(paths: list[Path], root: Path) -> str:
    """Name the checked paths in a way that does not depend on where the checkout is."""
    names = set()
    for path in paths:
        # The last link is kept: `build` and `bazel-bin` may lead somewhere new on each machine.
        absolute = Path(os.path.abspath(path))
        spellings = [absolute.parent.resolve() / absolute.name, absolute, absolute.resolve()]
        inside = [one.relative_to(root) for one in spellings if one.is_relative_to(root)]
        names.add(path_text(inside[0] if inside else f".../{absolute.name}"))
    return ", ".join(sorted(names))


def _query(series: str, scope: str, checkout: Checkout) -> BaselineQuery:
    return BaselineQuery(
        series=series,
        scope=scope,
        definitions=DEFINITIONS,
        branch=checkout.branch,
        dirty=checkout.dirty,
        ancestors=list(checkout.ancestors),
        truncated=checkout.truncated,
        default_branches=list(checkout.default_branches),
    )


def _baseline(
    records: Records, settings: Settings, query: BaselineQuery
) -> tuple[Run | None, list[Acceptance]]:
    """Return the baseline, and the accepted runs that can excuse a finding against it."""
    file = settings.baseline
    baseline = records.baseline(query) if file is None else _exported_baseline(file)
    if baseline is None:
        return None, []
    return baseline, records.acceptances(query.series, query.scope, settled_by(baseline))


def _exported_baseline(file: str) -> Run:
    run = read_export(file)
    if run.info.status is RunStatus.FAILED:
        raise StoreError(
            f"{file} holds a failed run, which is never a baseline;"
            " `dlcov accept` it and export it again"
        )
    if run.snapshot.summary.definitions != DEFINITIONS:
        raise StoreError(f"{file} was measured under other definitions; export anew")
    return run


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
