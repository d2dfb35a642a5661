"""Which run is the baseline."""

import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path

from msgspec import structs

from dlcov.errors import StoreError
from dlcov.gate.targets import pair_targets, targets
from dlcov.model.commits import (
    NEAR_COMMITS,
    by_preference,
    leading_up_to,
    nearest_commits,
    reachable,
)
from dlcov.model.counts import DEFINITIONS
from dlcov.model.history import projects_of
from dlcov.model.run import Acceptance, AcceptanceQuery, BaselineQuery, Run, RunStatus
from dlcov.model.snapshot import Status
from dlcov.settings import Settings
from dlcov.source.git import Checkout
from dlcov.store.export import read_export
from dlcov.store.history import Store
from dlcov.store.records import Records
from dlcov.store.rows import batches
from dlcov.store.run_keys import RunKey, unfailed_runs
from dlcov.text import path_text, some

#: Returns the runs at some commits that did not fail, newest first.
RunsAt = Callable[[Sequence[str]], list[RunKey]]


def settled_by(baseline: Run | None) -> list[str]:
    if baseline is None:
        return []
    is_accepted = baseline.info.status is RunStatus.ACCEPTED
    return [*baseline.settled, *([baseline.info.uuid] if is_accepted else [])]


def scope_of(paths: list[Path], root: Path) -> str:
    """Name the checked paths in a way that does not depend on where the checkout is."""
    names = set()
    for path in paths:
        # The last link is kept: `build` and `bazel-bin` may lead somewhere new on each machine.
        absolute = Path(os.path.abspath(path))
        spellings = [absolute.parent.resolve() / absolute.name, absolute, absolute.resolve()]
        inside = [name.relative_to(root) for name in spellings if name.is_relative_to(root)]
        names.add(path_text(inside[0] if inside else f".../{absolute.name}"))
    return ", ".join(sorted(names))


def baseline_query(series: str, scope: str, checkout: Checkout) -> BaselineQuery:
    return BaselineQuery(
        series=series,
        scope=scope,
        definitions=DEFINITIONS,
        branch=checkout.branch,
        dirty=checkout.dirty,
        ancestors=list(checkout.ancestors),
        truncated=checkout.truncated,
        default_branches=list(checkout.default_branches),
        project=checkout.project,
        modified=None if checkout.modified is None else list(checkout.modified),
        parents=nearest_commits(checkout.parents),
    )


def find_baseline(records: Records, settings: Settings, query: BaselineQuery) -> Run | None:
    """Return the export that the settings name, or else the history's choice."""
    if settings.baseline is None:
        return records.baseline(query)
    run = read_export(settings.baseline)
    if run.info.status is RunStatus.FAILED:
        raise StoreError(
            f"{settings.baseline} holds a failed run, which is never a baseline;"
            " `dlcov accept` it and export it again"
        )
    if run.snapshot.summary.definitions > DEFINITIONS:
        raise StoreError(f"{settings.baseline} was measured by a newer dlcov; upgrade this one")
    return run


def find_acceptances(
    records: Records, query: BaselineQuery, baseline: Run | None
) -> list[Acceptance]:
    """Return the accepted runs that can excuse a finding against this baseline."""
    if baseline is None:
        return []
    projects = projects_of(query.project, records.private)
    settled = settled_by(baseline)
    return records.acceptances(
        AcceptanceQuery(query.series, query.scope, settled, projects, DEFINITIONS)
    )


def choose_baseline(store: Store, query: BaselineQuery, *, by_origin: bool = False) -> int | None:
    """Return the number of the baseline: the run at the nearest ancestor that has one.

    A private history is one user's file, whose runs without a project are this project's too.
    If the project is known only `by_origin`, that history survives a change of the remote's URL.
    """

    def runs_at(commits: Sequence[str]) -> list[RunKey]:
        keys = unfailed_runs(store, query, commits)
        return [
            key
            for key in keys
            if key.project in (query.project, None) or (store.private and by_origin)
        ]

    nearest = nearest_run(query, runs_at)
    if nearest is None and query.truncated and query.ancestors:
        nearest = nearest_run(_deepened(query, store), runs_at)
    if nearest is not None:
        return nearest.id
    keys = [
        key
        for key in unfailed_runs(store, query)
        if key.project == query.project or (store.private and None in (key.project, query.project))
        if stands_for_its_commit(key, query.modified)
    ]
    if query.ancestors and not query.truncated:
        # Any other commit is known to be unrelated. A run from outside git may be related.
        return next((key.id for key in keys if key.commit is None), None)
    own = [key for key in keys if query.branch is not None and key.branch == query.branch]
    mainline = [key for key in keys if key.branch in query.default_branches]
    return next((key.id for key in own or mainline or keys), None)


def _deepened(query: BaselineQuery, store: Store) -> BaselineQuery:
    """Give a shallow clone the ancestors that earlier checks have told the history of."""
    known = store.parents(query.project) if store.database.exists() else {}
    head = query.ancestors[0]
    parents = leading_up_to({**known, **query.parents}, head, NEAR_COMMITS)
    return structs.replace(query, ancestors=by_preference(parents, head), parents=parents)


def stands_for_its_commit(key: RunKey, modified: Collection[str] | None) -> bool:
    """Tell whether a run is as clean as a checkout in which these tracked files are modified.

    A build that rewrites a tracked file leaves it modified in every run. An experiment modifies
    more than that, and so never stands in for its commit once it is undone.
    """
    return not key.dirty or (
        key.modified is not None and set(key.modified).issubset(modified or ())
    )


def nearest_run(query: BaselineQuery, runs_at: RunsAt) -> RunKey | None:
    """Return the baseline among the runs at the query's ancestors."""
    last_resort = None
    for batch in batches(query.ancestors):
        keys = runs_at(batch)
        if (nearest := next(_one_per_commit(query, batch, keys), None)) is not None:
            return _brought_in_from_mainline(query, nearest, runs_at) or nearest
        # Every run is dirty, and not in quite the same files as this one.
        similar = [key for key in keys if _is_similarly_dirty(key, query)]
        last_resort = last_resort or min(
            similar, key=lambda key: batch.index(key.commit or ""), default=None
        )
    return last_resort


def _one_per_commit(
    query: BaselineQuery, commits: Sequence[str], keys: list[RunKey]
) -> Iterator[RunKey]:
    """Yield the best run of each commit that has one, in the commits' order."""
    by_commit = defaultdict(list)
    for key in keys:
        by_commit[key.commit].append(key)
    for commit in filter(by_commit.__contains__, commits):
        usable = [key for key in by_commit[commit] if stands_for_its_commit(key, query.modified)]
        if commit == query.ancestors[0] and query.dirty:
            # Work in progress is compared with its own last state.
            yield from (by_commit[commit] if query.modified is None else usable)[:1]
        elif usable:
            yield min(usable, key=lambda key: len(key.modified or ()))


def _is_similarly_dirty(key: RunKey, query: BaselineQuery) -> bool:
    if not query.dirty or query.modified is None:
        return False
    return key.modified is None or not set(key.modified).isdisjoint(query.modified)


def _brought_in_from_mainline(
    query: BaselineQuery, nearest: RunKey, runs_at: RunsAt
) -> RunKey | None:
    """Return a run of the default branch that a merge has brought in since the nearest run.

    Whichever way a branch and the default branch were merged, the result must be no worse than
    the default branch was.
    """
    behind = reachable(query.parents, nearest.commit or "")
    for batch in batches([commit for commit in query.parents if commit not in behind]):
        for key in _one_per_commit(query, batch, runs_at(batch)):
            if key.branch in query.default_branches and (
                nearest.branch not in query.default_branches
                or nearest.commit in reachable(query.parents, key.commit or "")
            ):
                return key
    return None


def require_same_coverage(baseline: Run, run: Run, file: str) -> None:
    """Refuse an exported baseline of other paths, unless it holds the same build.

    What the export lacks would count as new code, in which no loss can fail.
    """
    if baseline.info.scope == run.info.scope:
        return
    pairs = pair_targets(baseline.snapshot, run.snapshot)
    matched = {pair.old.path for pair in pairs if pair.old is not None and pair.successor}
    only_new = [pair.new for pair in pairs if pair.old is None or not pair.successor]
    only_old = [old for old in targets(baseline.snapshot) if old.judged and old.path not in matched]
    for unmatched, side in ((only_new, "it has"), (only_old, "this build has")):
        if names := [target.path for target in unmatched if target.status is not Status.NO_CODE]:
            raise StoreError(
                f"{file} is a run of {baseline.info.scope}, not of {run.info.scope}, and {side}"
                f" no counterpart of {some(names)}; export a run of the same paths"
            )
