"""Which run is the baseline."""

import os
from collections.abc import Sequence
from pathlib import Path

from dlcov.errors import StoreError
from dlcov.model.counts import DEFINITIONS
from dlcov.model.run import Acceptance, BaselineQuery, Run, RunStatus
from dlcov.settings import Settings
from dlcov.source.git import Checkout
from dlcov.store.export import read_export
from dlcov.store.history import Store
from dlcov.store.records import Records
from dlcov.store.rows import batches
from dlcov.store.run_keys import RunKey, unfailed_runs
from dlcov.text import path_text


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
    )


def choose_baseline(store: Store, query: BaselineQuery) -> int | None:
    """Return the newest run that did not fail, at the nearest ancestor that has one.

    Where the ancestors are unknown, prefer this branch, then the default branch.
    """

    def usable(commits: Sequence[str] | None = None) -> list[RunKey]:
        at_head = query.ancestors[:1] if query.dirty else []
        keys = unfailed_runs(store, query, commits)
        return [key for key in keys if not key.dirty or key.commit in at_head]

    for batch in batches(query.ancestors):
        if keys := usable(batch):
            return min(keys, key=lambda key: batch.index(key.commit or "")).id
    keys = usable()
    if query.ancestors and not query.truncated:
        # Any other commit is known to be unrelated. A run from outside git may be related.
        return next((key.id for key in keys if key.commit is None), None)
    own = [key for key in keys if query.branch is not None and key.branch == query.branch]
    mainline = [key for key in keys if key.branch in query.default_branches]
    return next((key.id for key in own or mainline or keys), None)


def find_baseline(
    records: Records, settings: Settings, query: BaselineQuery
) -> tuple[Run | None, list[Acceptance]]:
    """Return the baseline, and the accepted runs that can excuse a finding against it."""
    file = settings.baseline
    baseline = records.baseline(query) if file is None else exported_baseline(file)
    if baseline is None:
        return None, []
    return baseline, records.acceptances(query.series, query.scope, settled_by(baseline))


def exported_baseline(file: str) -> Run:
    run = read_export(file)
    if run.info.status is RunStatus.FAILED:
        raise StoreError(
            f"{file} holds a failed run, which is never a baseline;"
            " `dlcov accept` it and export it again"
        )
    if run.snapshot.summary.definitions > DEFINITIONS:
        raise StoreError(f"{file} was measured by a newer dlcov; upgrade this one")
    return run
