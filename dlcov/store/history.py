"""The Store: recording runs and finding them again."""

import os
from typing import Any, Self

from sqlalchemy import ColumnElement, Connection, Row, select, update

from dlcov.errors import StoreError, UsageError
from dlcov.model.blobs import Blobs
from dlcov.model.run import Acceptance, Run, RunInfo, RunStatus
from dlcov.model.snapshot import Snapshot
from dlcov.store import rows
from dlcov.store.cache import MeasurementCache
from dlcov.store.database import Database
from dlcov.store.export import referenced
from dlcov.store.tables import NEWEST_FIRST, blobs, runs

#: How many of a series' accepted runs can still excuse a finding.
MAX_ACCEPTANCES = 100
MAX_RUN_NUMBER = 2**31 - 1


class Store:
    """A history. A loaded run fetches its units on demand, also after `close`."""

    def __init__(self, location: str | os.PathLike[str]) -> None:
        self.database = Database(location)
        self.name = self.database.name
        self.warnings: list[str] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    def close(self) -> None:
        self.database.close()

    def blobs(self) -> Blobs:
        """Return an empty Blobs that can fetch any value of this history."""
        return Blobs(self._fetch)

    def new_cache(self) -> MeasurementCache:
        return MeasurementCache(self.database)

    def record(self, run: Run, cache: MeasurementCache | None = None) -> int:
        """Store a run in one transaction, and return its number. A second time stores nothing."""
        for ref in run.snapshot.ledgers:
            run.snapshot.blobs.packed(ref.digest)  # Fetch before the write lock is taken.
        with self.database.writing() as connection:
            number = connection.scalar(select(runs.c.id).where(runs.c.uuid == run.info.uuid))
            if number is None:
                if cache is not None and cache.lost_entries(connection):
                    _require_values(connection, run.snapshot)
                number = rows.write_run(connection, run)
            if cache is not None:
                cache.flush(connection, run.info.series, number)
        return int(number)

    def load(self, number: int) -> Run:
        with self.database.reading() as connection:
            row = None
            if 0 < number <= MAX_RUN_NUMBER:
                row = connection.execute(select(runs).where(runs.c.id == number)).first()
            if row is None:
                raise UsageError(f"{self.database.name} has no run {number}")
            return rows.read_run(connection, row, self.blobs())

    def list_runs(
        self, *conditions: ColumnElement[bool], limit: int | None = None
    ) -> list[RunInfo]:
        """Return the runs that meet conditions on `tables.runs`, newest first."""
        if not self.database.exists():
            return []
        values = self.blobs()
        with self.database.reading() as connection:
            query = select(runs).where(*conditions).order_by(*NEWEST_FIRST).limit(limit)
            found: list[Row[Any]] = list(connection.execute(query))
            rows.preload(connection, values, (row.compilers for row in found))
        return [rows.read_info(row, values) for row in found]

    def recent(
        self, series: str | None, limit: int, *, failed: bool | None = None
    ) -> list[RunInfo]:
        """Return the newest runs of one series or of all, or those that did or did not fail."""
        conditions = [] if series is None else [runs.c.series == series]
        if failed is not None:
            has_failed = runs.c.status == RunStatus.FAILED.value
            conditions.append(has_failed if failed else ~has_failed)
        return self.list_runs(*conditions, limit=limit)

    def acceptances(self, series: str, scope: str, settled: list[str]) -> list[Acceptance]:
        """Return what was accepted for these paths, less the runs that are settled."""
        accepted = self.list_runs(
            runs.c.series == series,
            runs.c.scope == scope,
            runs.c.status == RunStatus.ACCEPTED.value,
            limit=MAX_ACCEPTANCES,
        )
        found = []
        for info in accepted:
            if info.id is not None and info.uuid not in settled:
                with self.database.reading() as connection:
                    findings = rows.read_findings(connection, info.id, self.blobs())
                found.append(
                    Acceptance(
                        info.uuid, info.id, [finding for finding in findings if finding.fails]
                    )
                )
        return found

    def accept(self, number: int) -> None:
        """Make a failed run a baseline. Any other run is one already."""
        is_failed = (runs.c.id == number) & (runs.c.status == RunStatus.FAILED.value)
        with self.database.writing() as connection:
            connection.execute(
                update(runs).where(is_failed).values(status=RunStatus.ACCEPTED.value)
            )

    def _fetch(self, digest: str) -> bytes:
        with self.database.reading() as connection:
            data = connection.scalar(select(blobs.c.data).where(blobs.c.digest == digest))
        if data is None:
            raise StoreError(f"{self.database.name} lacks the stored value {digest}")
        return bytes(data)


def _require_values(connection: Connection, snapshot: Snapshot) -> None:
    """A cached measurement only names its values, and `prune` may have deleted them since."""
    named = {digest for digest, _ in referenced(snapshot)} - snapshot.blobs.held.keys()
    if rows.absent(connection, blobs.c.digest, named):
        raise StoreError("the history was pruned during this check; run it again")
