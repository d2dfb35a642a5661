"""`check`: measure a build, compare it with its baseline, and record it."""

from collections.abc import Sequence
from pathlib import Path

from dlcov.commands.measure import Measurer, as_paths, traceable_builds
from dlcov.commands.records import open_records
from dlcov.commands.settings import load_settings
from dlcov.commands.upload import send_backlog
from dlcov.commands.workers import open_workers
from dlcov.errors import ServerError
from dlcov.gate.advice import advise
from dlcov.gate.baselines import baseline_query, find_baseline, scope_of
from dlcov.gate.measurable import require_debug_info
from dlcov.gate.outcome import judge_against_baseline, new_run
from dlcov.model.result import Result
from dlcov.remote.outbox import KeptRun, Outbox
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
) -> Result:
    """Gate a build. A failed gate is a Result; a build that cannot be measured is a DlcovError."""
    settings = settings or load_settings()
    build = as_paths(paths)
    checkout = read_checkout(Path(settings.paths.root), settings.default_branch)
    query = baseline_query(settings.series, scope_of(build, Path(settings.paths.root)), checkout)
    with open_records(settings) as records:
        outage = None
        try:
            send_backlog(records, settings)
            baseline, accepted = find_baseline(records, settings, query)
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
        judge_against_baseline(result, accepted, records, settings, build)
        advise(result, settings, build, traceable_builds(build))
        try:
            run.info.id = records.record(run, cache)
        except ServerError as error:
            kept = Outbox(settings).keep(KeptRun(run, None, settings))
            raise NotUploadedError(error, kept, result) from error
        result.warnings += records.warnings
    result.name, result.recorded = f"run {run.info.id}", True
    return result
