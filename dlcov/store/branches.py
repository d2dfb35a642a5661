"""Which projects, series and branches a history has."""

from typing import NamedTuple

from sqlalchemy import func, select

from dlcov.model.run import RunInfo
from dlcov.store.history import Store
from dlcov.store.tables import runs


class BranchKey(NamedTuple):
    project: str | None
    series: str
    scope: str
    branch: str | None


def known_branches(store: Store) -> list[BranchKey]:
    """Return them in the order of their newest runs, the most recent first."""
    if not store.database.exists():
        return []
    columns = [runs.c[name] for name in BranchKey._fields]
    query = select(*columns).group_by(*columns).order_by(func.max(runs.c.created).desc())
    with store.database.reading() as connection:
        return [BranchKey(*row) for row in connection.execute(query)]


def extent(store: Store) -> tuple[int, int]:
    """Return the number of runs and the highest, of which one changes when a run comes or goes."""
    if not store.database.exists():
        return 0, 0
    with store.database.reading() as connection:
        count = connection.scalar(select(func.count()).select_from(runs))
        return count or 0, connection.scalar(select(func.max(runs.c.id))) or 0


def runs_of_branch(store: Store, key: BranchKey, limit: int) -> list[RunInfo]:
    same = (runs.c[name] == value for name, value in key._asdict().items())
    return store.list_runs(*same, limit=limit)
