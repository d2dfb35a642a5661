"""`prune` and `import`: taking runs out of a history, and putting them in."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from dlcov.api.measuring import PathLike, as_paths, path_text
from dlcov.api.outcome import settled_by
from dlcov.api.trending import open_recorded
from dlcov.errors import UsageError
from dlcov.model.history import RunFilter
from dlcov.model.run import Run, RunInfo, RunStatus
from dlcov.settings import Settings, load_settings
from dlcov.source.git import read_checkout
from dlcov.store import trends
from dlcov.store.export import read_export
from dlcov.store.history import Store
from dlcov.store.pruning import delete_runs
from dlcov.store.validation import validate_run


def prune(
    settings: Settings | None = None,
    *,
    keep: int | None = None,
    before: datetime | None = None,
    series: str | None = None,
    branch: str | None = None,
    dry_run: bool = False,
) -> list[RunInfo]:
    """Delete the runs that are both beyond each series' newest `keep` and older than `before`.

    What the next check needs always stays. Return the deleted runs, oldest first.
    """
    if keep is None and before is None:
        raise UsageError("say what to prune: --keep N, --before DATE, or both")
    if keep is not None and keep < 0:
        raise UsageError("--keep cannot be negative")
    settings = settings or load_settings()
    mainline = read_checkout(Path(settings.paths.root), settings.default_branch).default_branches
    which = RunFilter(series=series, branches=() if branch is None else (branch,))
    doomed: list[RunInfo] = []

    def choose() -> list[int]:
        needed = _needed(store, mainline, branch)
        newer: Counter[str] = Counter()
        for info in store.list_runs(*trends.conditions(which)):
            newer[info.series] += 1
            is_old = before is None or trends.stored_time(info.created) < trends.stored_time(before)
            if is_old and newer[info.series] > (keep or 0) and info.id not in needed:
                doomed.append(info)
        return [info.id or 0 for info in doomed]

    with open_recorded(settings) as store:
        if dry_run:
            choose()
        elif store.database.exists():
            delete_runs(store, choose)
    return doomed[::-1]


def _needed(store: Store, mainline: Sequence[str], given_up: str | None) -> set[int | None]:
    """Return the newest baselines, and the accepted runs that can still excuse a finding."""
    infos = [one for one in store.list_runs() if one.status is not RunStatus.FAILED]
    infos = [
        one for one in infos if one.branch in mainline or not given_up or one.branch != given_up
    ]
    baselines: dict[tuple[str, str, bool], RunInfo] = {}
    for info in infos:
        if not info.dirty:
            baselines.setdefault((info.series, info.scope, info.branch in mainline), info)
    settled: dict[tuple[str, str], list[str]] = {}
    for (series, scope, _), info in sorted(baselines.items()):
        # The default branch's comes last, and wins.
        settled[series, scope] = settled_by(store.load(info.id or 0))
    accepted = [
        info
        for info in infos
        if info.status is RunStatus.ACCEPTED
        and info.uuid not in settled.get((info.series, info.scope), ())
    ]
    return {info.id for info in [*baselines.values(), *accepted]}


def read_foreign_run(file: PathLike) -> Run:
    """Read an export for another history, in which its run numbers mean nothing."""
    run = read_export(file)
    validate_run(run, path_text(file))
    run.info.id = run.info.baseline = None
    return run


def import_runs(
    files: PathLike | Sequence[PathLike], settings: Settings | None = None
) -> list[RunInfo]:
    """Add exported runs to the history, each once. If one file is bad, none is added."""
    settings = settings or load_settings()
    paths = as_paths(files)
    # Each is read twice, so that only one is in memory. A pipe can be read only once.
    held = {path: read_foreign_run(path) for path in paths if not path.is_file()}
    created = {path: (held.get(path) or read_foreign_run(path)).info.created for path in paths}
    imported = []
    with Store(settings.db) as store:
        for path in sorted(created, key=created.__getitem__):
            run = held.get(path) or read_foreign_run(path)
            run.info.id = store.record(run)
            if run.info.status is RunStatus.ACCEPTED:
                store.accept(run.info.id)
            imported.append(run.info)
    return imported
