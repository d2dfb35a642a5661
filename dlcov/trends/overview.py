"""The state of every branch in a history."""

from collections import defaultdict
from collections.abc import Collection

from msgspec import structs

from dlcov.model.history import Point
from dlcov.model.overview import BranchOverview, ProjectOverview, SeriesOverview
from dlcov.store.branches import BranchKey, runs_of_branch
from dlcov.store.history import Store
from dlcov.store.trends import run_infos
from dlcov.trends.lineage import order_branch

BRANCHES_SHOWN = 8
_RUNS_IN_A_TREND = 30


def read_overview(
    store: Store, known: list[BranchKey], default_branches: Collection[str], most: int
) -> list[ProjectOverview]:
    """List, for each series, the default branch and the `most` that were checked last."""
    tree: dict[str | None, dict[tuple[str, str], list[BranchKey]]] = defaultdict(dict)
    for key in known:
        tree[key.project].setdefault((key.series, key.scope), []).append(key)
    projects = []
    for name in sorted(tree, key=lambda name: (name is None, name)):
        projects.append(ProjectOverview(name))
        for (series, scope), keys in sorted(tree[name].items()):
            keys.sort(key=lambda key: key.branch not in default_branches)
            branches = [_branch(store, key) for key in keys[:most]]
            projects[-1].series.append(SeriesOverview(series, scope, branches, len(keys[most:])))
    return projects


def _branch(store: Store, key: BranchKey) -> BranchOverview:
    infos = runs_of_branch(store, key, _RUNS_IN_A_TREND)
    # Somebody's uncommitted experiment is not the state of the branch.
    has_clean = {info.commit for info in infos if not info.dirty}
    committed = [info for info in infos if not (info.dirty and info.commit in has_clean)]
    latest, *earlier = ordered = order_branch(store, committed)
    baselines = run_infos(store, [latest.baseline or 0, ordered[-1].baseline or 0])
    baseline, fork = (baselines.get(info.baseline or 0) for info in (latest, ordered[-1]))
    if fork is not None and fork.branch != key.branch:
        earlier.append(fork)  # A young branch's trend starts where it left another.
    change = None if baseline is None else latest.totals.lines - baseline.totals.lines
    points = [Point(info, structs.asdict(info.totals)) for info in reversed(earlier)]
    return BranchOverview(
        key.branch, [*points, Point(latest, structs.asdict(latest.totals), change)]
    )
