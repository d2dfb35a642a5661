"""`check`: measure a build, compare it with its baseline, and record it."""

from collections.abc import Sequence
from pathlib import Path

from dlcov.commands.judging import judge_against_baseline
from dlcov.commands.measure import Measurer, as_paths
from dlcov.commands.records import open_records
from dlcov.commands.settings import load_settings
from dlcov.commands.upload import keep_for_later, send_backlog
from dlcov.commands.workers import open_workers
from dlcov.errors import ServerError
from dlcov.gate.baselines import baseline_query, find_acceptances, find_baseline, scope_of
from dlcov.gate.measurable import require_debug_info
from dlcov.gate.outcome import new_run
from dlcov.model.result import Result
from dlcov.remote.history import RemoteHistory
from dlcov.settings import Settings
from dlcov.source.git import read_checkout
from dlcov.text import PathLike, path_text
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
    trace: PathLike | None = None,
) -> Result:
    """Gate a build. A failed gate is a Result; a build that cannot be measured is a DlcovError.

    `trace` is a file with the JSON of `dlcov trace` on this build, to store with the run.
    """
    settings = settings or load_settings()
    build = as_paths(paths)
    checkout = read_checkout(Path(settings.paths.root), settings.default_branch, settings.project)
    query = baseline_query(settings.series, scope_of(build, Path(settings.paths.root)), checkout)
    with open_records(settings) as records:
        # An export needs no server, so a check against one is judged even in an outage.
        baseline = None if settings.baseline is None else find_baseline(records, settings, query)
        outage = None
        try:
            if isinstance(records, RemoteHistory):
                send_backlog(records, settings)
            baseline = baseline or find_baseline(records, settings, query)
            accepted = find_acceptances(records, query, baseline)
        except ServerError as error:
            outage, accepted = error, []

        cache = records.new_cache()
        with open_workers(settings, workers) as chosen:
            measurer = Measurer(settings, chosen, cache, records.blobs(), trace=trace)
            snapshot = measurer.measure(build, baseline.snapshot if baseline else None)
        run = new_run(snapshot, query.series, query.scope, checkout)
        if outage is not None and settings.baseline is None:
            require_debug_info(snapshot, build)
            kept = keep_for_later(run, query, settings)
            raise NotUploadedError(outage, kept, None)

        result = Result(run, "this build", baseline, warnings=measurer.warnings)
        if checkout.unreadable:
            result.warnings.append(
                "git cannot read this checkout, so the run has no commit and the baseline is simply"
                " the newest; `git status` says why (in a container, often safe.directory)"
            )
        judge_against_baseline(result, accepted, records, settings, build)
        try:
            if outage is not None:
                raise outage
            run.info.id = records.record(run, cache)
        except ServerError as error:
            kept = keep_for_later(run, None, settings)
            raise NotUploadedError(error, kept, result) from error
        result.warnings += records.warnings
        result.link = records.link(run.info.id)
    result.name, result.recorded = f"run {run.info.id}", True
    return result
