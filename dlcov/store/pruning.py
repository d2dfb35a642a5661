"""Deleting runs, and then the stored values that no other run shares."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from sqlalchemy import Column, Connection, delete, func, select, update

from dlcov.model.blobs import Blobs
from dlcov.model.history import NO_PROJECT
from dlcov.model.snapshot import Artifact, Contents, LedgerRef
from dlcov.store import rows, tables
from dlcov.store.history import Store
from dlcov.store.tables import files, runs


def delete_runs(store: Store, choose: Callable[[], Sequence[int]]) -> list[int]:
    """Delete the runs that `choose` names while no one else can write, and return them."""
    with store.database.writing() as connection:
        numbers = list(choose())
        if not numbers:
            return []
        for batch in rows.batches(numbers):
            connection.execute(delete(runs).where(runs.c.id.in_(batch)))
            orphans = update(runs).where(runs.c.baseline_id.in_(batch))
            connection.execute(orphans.values(baseline_id=None))
        # Its entries name stored values, in a form that only their writers know.
        connection.execute(delete(tables.cache))
        groups = select(tables.run_file_groups.c.file_group)
        connection.execute(delete(files).where(files.c.file_group.not_in(groups)))
        projects = select(func.coalesce(runs.c.project, NO_PROJECT)).distinct()
        connection.execute(delete(tables.commits).where(tables.commits.c.project.not_in(projects)))
        live = _live_values(connection)
        for key in (tables.blobs.c.digest, tables.sources.c.text):
            for dead in rows.batches(sorted(_distinct(connection, key) - live)):
                connection.execute(delete(key.table).where(key.in_(dead)))
    store.database.compact()
    return numbers


def _distinct(connection: Connection, column: Column[Any]) -> set[str]:
    return set(connection.scalars(select(column).where(column.is_not(None)).distinct()))


def _live_values(connection: Connection) -> set[str]:
    live: set[str] = set()
    of_files = (files.c.text, files.c.reference, files.c.stops)
    for column in (runs.c.compilers, *of_files, tables.findings.c.finding):
        live |= _distinct(connection, column)
    manifests = _distinct(connection, runs.c.manifest)
    artifact_groups: set[str] = set()
    ledger_groups: set[str] = set()
    for manifest in _unpack(connection, manifests, rows.Manifest):
        artifact_groups.update(manifest.artifacts)
        ledger_groups.update(manifest.ledgers)
    for refs in _unpack(connection, ledger_groups, list[LedgerRef]):
        live.update(ref.digest for ref in refs)
    contents: set[str] = set()
    for artifacts in _unpack(connection, artifact_groups, list[Artifact]):
        contents.update(
            artifact.contents for artifact in artifacts if artifact.contents is not None
        )
        live.update(text for artifact in artifacts for text in artifact.stale.values() if text)
    for listing in _unpack(connection, contents, Contents):
        live.update(ref.digest for ref in listing.units)
    return live | manifests | artifact_groups | ledger_groups | contents


def _unpack(connection: Connection, digests: set[str], kind: type[rows.T]) -> Iterator[rows.T]:
    for batch in rows.batches(sorted(digests)):
        blobs = Blobs()
        rows.preload(connection, blobs, batch)
        yield from (blobs.get(digest, kind) for digest in batch)
