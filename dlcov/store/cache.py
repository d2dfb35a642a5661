"""The cache of measurements. It is written with the run that used it, in one transaction."""

from collections.abc import Iterable

from sqlalchemy import Connection, delete, insert, select, update

from dlcov.store.database import Database
from dlcov.store.rows import absent, batches
from dlcov.store.tables import NEWEST_FIRST, cache, runs

#: An entry is dropped when this many runs of its series in a row did not use it.
KEPT_RUNS = 10


class MeasurementCache:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._used: set[str] = set()
        self._new: dict[str, bytes] = {}

    def load(self, keys: Iterable[str]) -> dict[str, bytes]:
        entries: dict[str, bytes] = {}
        if self._database.exists():
            with self._database.reading() as connection:
                for batch in batches(list(keys)):
                    query = select(cache.c.key, cache.c.entry).where(cache.c.key.in_(batch))
                    entries.update((row.key, row.entry) for row in connection.execute(query))
        self._used.update(entries)
        return entries

    def save(self, key: str, entry: bytes) -> None:
        self._new[key] = entry

    def lost_entries(self, connection: Connection) -> bool:
        """Tell whether an entry that was loaded has been deleted since."""
        return bool(absent(connection, cache.c.key, self._used))

    def flush(self, connection: Connection, series: str, run: int) -> None:
        last_use = {"series": series, "run_id": run}
        # Touching an entry rewrites its pages, so only those near eviction are touched.
        recent = select(runs.c.id).where(runs.c.series == series).order_by(*NEWEST_FIRST)
        numbers = list(connection.scalars(recent.limit(KEPT_RUNS)))
        ageing = cache.c.run_id <= numbers[-1]
        for batch in batches(sorted(self._used)) if len(numbers) == KEPT_RUNS else ():
            connection.execute(update(cache).where(cache.c.key.in_(batch), ageing).values(last_use))
        for batch in batches(absent(connection, cache.c.key, self._new)):
            rows = [{"key": key, "entry": self._new[key], **last_use} for key in batch]
            connection.execute(insert(cache), rows)
        if len(numbers) == KEPT_RUNS:
            connection.execute(delete(cache).where(cache.c.series == series, ageing))
