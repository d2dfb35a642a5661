"""The choice of a baseline."""

from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, select

from dlcov.model.run import BaselineQuery, RunStatus
from dlcov.store.rows import batches
from dlcov.store.tables import runs

NEWEST_FIRST = (runs.c.created.desc(), runs.c.id.desc())


def choose_baseline(connection: Connection, query: BaselineQuery) -> Row[Any] | None:
    """Return the newest run that did not fail, at the nearest ancestor that has one.

    Where the ancestors are unknown, prefer this branch, then the default branch.
    """
    usable = ~runs.c.dirty
    if query.dirty and query.ancestors:
        usable |= runs.c.commit_sha == query.ancestors[0]
    eligible = [
        runs.c.series == query.series,
        runs.c.scope == query.scope,
        runs.c.definitions == query.definitions,
        runs.c.status != RunStatus.FAILED.value,
        usable,
    ]

    def newest(*conditions: ColumnElement[bool]) -> Row[Any] | None:
        found = select(runs).where(*eligible, *conditions).order_by(*NEWEST_FIRST).limit(1)
        return connection.execute(found).first()

    for batch in batches(query.ancestors):
        with_runs = select(runs.c.commit_sha).where(*eligible, runs.c.commit_sha.in_(batch))
        known = set(connection.scalars(with_runs))
        if known:
            return newest(runs.c.commit_sha == next(sha for sha in batch if sha in known))
    if query.ancestors and not query.truncated:
        # Any other commit is known to be unrelated. A run from outside git may be related.
        return newest(runs.c.commit_sha.is_(None))
    preferences: list[ColumnElement[bool]] = [runs.c.branch.in_(query.default_branches)]
    if query.branch is not None:
        preferences.insert(0, runs.c.branch == query.branch)
    for preference in preferences:
        if (row := newest(preference)) is not None:
            return row
    return newest()
