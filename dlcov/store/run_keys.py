"""Runs, read only as far as is needed to relate them to each other."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import ColumnElement, select

from dlcov.model.history import RunFilter
from dlcov.model.run import BaselineQuery
from dlcov.store.filters import conditions
from dlcov.store.history import HAS_FAILED, Store
from dlcov.store.tables import NEWEST_FIRST, runs


class RunKey(NamedTuple):
    """Enough of a run to tell which others it descends from."""

    id: int
    commit: str | None
    branch: str | None
    dirty: bool
    baseline: int | None
    project: str | None
    modified: list[str] | None


def run_keys(store: Store, which: RunFilter, *more: ColumnElement[bool]) -> list[RunKey]:
    """Return every matching run, newest first, whatever the limit."""
    if not store.database.exists():
        return []
    names = ("id", "commit_sha", "branch", "dirty", "baseline_id", "project", "modified")
    query = (
        select(*(runs.c[name] for name in names))
        .where(*conditions(which), *more)
        .order_by(*NEWEST_FIRST)
    )
    with store.database.reading() as connection:
        return [RunKey(*row) for row in connection.execute(query).all()]


def unfailed_runs(
    store: Store, query: BaselineQuery, commits: Sequence[str] | None = None
) -> list[RunKey]:
    """Return the runs of a query's series and paths that did not fail: all, or at some commits.

    Runs under newer definitions are left out, since the client that asks could not read them.
    """
    where = [runs.c.definitions <= query.definitions, ~HAS_FAILED]
    if commits is not None:
        where.append(runs.c.commit_sha.in_(commits))
    return run_keys(store, RunFilter(series=query.series, scope=query.scope), *where)
