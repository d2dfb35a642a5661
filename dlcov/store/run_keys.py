"""Runs, read only as far as is needed to relate them to each other."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import ColumnElement, select

from dlcov.model.history import RunFilter
from dlcov.model.run import BaselineQuery, RunStatus
from dlcov.store.history import Store
from dlcov.store.tables import NEWEST_FIRST, runs
from dlcov.store.trends import conditions


class RunKey(NamedTuple):
    """Enough of a run to tell which others it descends from."""

    id: int
    commit: str | None
    branch: str | None
    dirty: bool
    baseline: int | None


def run_keys(store: Store, which: RunFilter, *more: ColumnElement[bool]) -> list[RunKey]:
    """Return every matching run, newest first, whatever the limit."""
    if not store.database.exists():
        return []
    columns = (runs.c.id, runs.c.commit_sha, runs.c.branch, runs.c.dirty, runs.c.baseline_id)
    query = select(*columns).where(*conditions(which), *more).order_by(*NEWEST_FIRST)
    with store.database.reading() as connection:
        return [RunKey(*row) for row in connection.execute(query).all()]


def unfailed_runs(
    store: Store, query: BaselineQuery, commits: Sequence[str] | None = None
) -> list[RunKey]:
    """Return the runs of a query's series and paths that did not fail: all, or at some commits."""
    where = [runs.c.definitions <= query.definitions, runs.c.status != RunStatus.FAILED.value]
    if commits is not None:
        where.append(runs.c.commit_sha.in_(commits))
    return run_keys(store, RunFilter(series=query.series, scope=query.scope), *where)
