"""Accepting a run, undoing that, and the runs that inherit its losses meanwhile."""

from typing import Any

from sqlalchemy import Connection, select, update

from dlcov.model.blobs import Blobs
from dlcov.model.run import Approval, RunStatus
from dlcov.store import rows
from dlcov.store.tables import runs


def approve(connection: Connection, number: int, approval: Approval) -> None:
    values = rows.approval_values(approval)
    _change_status(connection, number, RunStatus.FAILED, RunStatus.ACCEPTED, values)


def undo_approval(connection: Connection, number: int, by: str) -> None:
    _change_status(connection, number, RunStatus.ACCEPTED, RunStatus.FAILED, {"undone_by": by})


def mark_heirs(connection: Connection, series: str, first: int) -> None:
    """Bring `rests_on_undone` up to date, for the runs of a series from this number on."""
    is_undone = (runs.c.status == RunStatus.FAILED.value) & runs.c.undone_by.is_not(None)
    undone = set(connection.scalars(select(runs.c.uuid).where(runs.c.series == series, is_undone)))
    later = (runs.c.series == series) & (runs.c.id >= first)
    connection.execute(
        update(runs).where(later, runs.c.rests_on_undone).values(rests_on_undone=False)
    )
    candidates = (
        connection.execute(select(runs.c.id, runs.c.manifest).where(later)).all() if undone else []
    )
    for batch in rows.batches(candidates):
        blobs = Blobs()
        rows.preload(connection, blobs, (row.manifest for row in batch))
        heirs = [
            row.id
            for row in batch
            if undone.intersection(blobs.get(row.manifest, rows.Manifest).settled)
        ]
        connection.execute(update(runs).where(runs.c.id.in_(heirs)).values(rests_on_undone=True))


def _change_status(
    connection: Connection, number: int, old: RunStatus, new: RunStatus, values: dict[str, Any]
) -> None:
    this_run = (runs.c.id == number) & (runs.c.status == old.value)
    series = connection.scalar(select(runs.c.series).where(this_run))
    if series is not None:
        connection.execute(update(runs).where(this_run).values(status=new.value, **values))
        mark_heirs(connection, series, number)
