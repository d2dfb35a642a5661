"""The Store: recording runs and finding them again."""

import os
from collections.abc import Iterable, Sequence
from typing import Any, Self

from sqlalchemy import ColumnElement, Connection, Row, select

from dlcov.errors import StoreError, UsageError
from dlcov.model.blobs import Blobs
from dlcov.model.commits import Parents
from dlcov.model.history import NO_PROJECT, RunFilter
from dlcov.model.run import Acceptance, AcceptanceQuery, Approval, Run, RunInfo, RunStatus
from dlcov.model.snapshot import Snapshot
from dlcov.store import rows
from dlcov.store.approvals import approve, mark_heirs, undo_approval
from dlcov.store.cache import MeasurementCache
from dlcov.store.database import Database
from dlcov.store.export import referenced
from dlcov.store.filters import conditions
from dlcov.store.tables import NEWEST_FIRST, blobs, commits, runs

#: How many of a series' accepted runs can still excuse a finding.
MAX_ACCEPTANCES = 100
MAX_RUN_NUMBER = 2**31 - 1
#: Runs with more unchecked commits than this between them are ordered by time.
_LONGEST_GAP = 100
HAS_FAILED = (runs.c.status == RunStatus.FAILED.value) | runs.c.rests_on_undone


class Store:
    """A history. A loaded run fetches its units on demand, also after `close`."""

    #: It is one user's file, rather than a server's database or one that a team shares.
    private = False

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
        return Blobs(self._fetch, self._fetch_many)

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
                if run.settled:
                    mark_heirs(connection, run.info.series, number)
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
        self,
        series: str | None,
        limit: int,
        *,
        failed: bool | None = None,
        projects: Sequence[str] = (),
    ) -> list[RunInfo]:
        """Return the newest runs of one series or of all, or those that did or did not fail.

        A run that passed only by an acceptance that was undone since counts as failed.
        """
        where = conditions(RunFilter(series=series, projects=tuple(projects)))
        if failed is not None:
            where.append(HAS_FAILED if failed else ~HAS_FAILED)
        return self.list_runs(*where, limit=limit)

    def acceptances(self, query: AcceptanceQuery) -> list[Acceptance]:
        """Return what was accepted for these paths, less the runs that are settled."""
        which = RunFilter(series=query.series, scope=query.scope, projects=query.projects)
        accepted = self.list_runs(
            *conditions(which),
            runs.c.definitions <= query.definitions,
            runs.c.status == RunStatus.ACCEPTED.value,
            limit=MAX_ACCEPTANCES,
        )
        found = []
        for info in accepted:
            if info.id is not None and info.uuid not in query.settled:
                with self.database.reading() as connection:
                    findings = rows.read_findings(connection, info.id, self.blobs())
                failing = [finding for finding in findings if finding.fails]
                found.append(Acceptance(info.uuid, info.id, failing))
        return found

    def accept(self, number: int, approval: Approval | None = None) -> None:
        """Make a failed run a baseline. Any other run is one already."""
        with self.database.writing() as connection:
            approve(connection, number, approval or Approval())

    def undo_acceptance(self, number: int, by: str) -> None:
        """Make an accepted run a failed one again. The runs that passed by it are no baselines."""
        with self.database.writing() as connection:
            undo_approval(connection, number, by)

    def parents(self, project: str | None) -> Parents:
        """Return the commits that a project's runs have brought, in no order."""
        query = select(commits).where(commits.c.project == (project or NO_PROJECT))
        with self.database.reading() as connection:
            return {row.sha: row.parents.split() for row in connection.execute(query)}

    def parents_between(self, project: str | None, among: Iterable[str | None]) -> Parents:
        """Return only as much of that graph as relates these commits by their first parents."""
        found: Parents = {}
        open_ends = {commit for commit in among if commit is not None}
        query = select(commits).where(commits.c.project == (project or NO_PROJECT))
        with self.database.reading() as connection:
            for _ in range(_LONGEST_GAP):
                if len(open_ends) < 2:
                    break
                step = {
                    row.sha: row.parents.split()
                    for batch in rows.batches(sorted(open_ends))
                    for row in connection.execute(query.where(commits.c.sha.in_(batch)))
                }
                found.update(step)
                firsts = {parents[0] for parents in step.values() if parents}
                open_ends = firsts - found.keys()
        return found

    def _fetch_many(self, values: Blobs, digests: set[str]) -> None:
        with self.database.reading() as connection:
            rows.preload(connection, values, digests)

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
