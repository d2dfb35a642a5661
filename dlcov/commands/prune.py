"""`prune`: delete old runs."""

from collections import Counter
from datetime import datetime
from pathlib import Path

from dlcov.commands.records import in_project, open_recorded
from dlcov.commands.settings import load_settings
from dlcov.errors import UsageError
from dlcov.model.history import RunFilter
from dlcov.model.run import RunInfo
from dlcov.settings import Settings
from dlcov.source.git import Branch, read_branches, read_checkout, read_parents
from dlcov.store.filters import conditions
from dlcov.store.pruning import delete_runs
from dlcov.store.rows import stored_time
from dlcov.trends.retention import Clone, needed_runs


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

    What an open branch's next check needs stays. Return the deleted runs, oldest first.
    """
    if keep is None and before is None:
        raise UsageError("say what to prune: --keep N, --before DATE, or both")
    if keep is not None and keep < 0:
        raise UsageError("--keep cannot be negative")
    settings = settings or load_settings()
    clone = _read_clone(settings)
    which = RunFilter(series=series, branches=() if branch is None else (branch,))
    pruned: list[RunInfo] = []

    def choose() -> list[int]:
        needed = needed_runs(store, clone, branch)
        newer: Counter[tuple[str | None, str]] = Counter()
        infos = store.list_runs(*conditions(in_project(which, store, settings)))
        several = len({info.project for info in infos} - {None}) > 1
        for info in infos:
            group = (info.project if several else None, info.series)
            newer[group] += 1
            is_old = before is None or stored_time(info.created) < stored_time(before)
            if is_old and newer[group] > (keep or 0) and info.id not in needed:
                pruned.append(info)
        return [info.id or 0 for info in pruned]

    with open_recorded(settings) as store:
        if dry_run:
            choose()
        elif store.database.exists():
            delete_runs(store, choose)
    return pruned[::-1]


def _read_clone(settings: Settings) -> Clone:
    root = Path(settings.paths.root)
    checkout = read_checkout(root, settings.default_branch)
    if checkout.commit is None:
        return Clone(checkout.default_branches, [], {})
    branches = [*read_branches(root), Branch(checkout.branch or "HEAD", checkout.commit)]
    parents = read_parents(root, "--branches", "--remotes", "HEAD")
    return Clone(checkout.default_branches, branches, parents)
