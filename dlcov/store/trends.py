"""Queries over many runs. They read only the runs asked for, and never unpack a unit."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Float, FromClause, Row, cast, func, select

from dlcov.model.counts import Reason
from dlcov.model.finding import Finding
from dlcov.model.history import Metric, Point, RunFilter, Subject
from dlcov.model.run import RunInfo
from dlcov.store import rows
from dlcov.store.baselines import NEWEST_FIRST
from dlcov.store.history import MAX_RUN_NUMBER, Store
from dlcov.store.tables import TOTALS, files, findings, pass_figures, run_file_groups, runs

_CODE_COUNTS = (*TOTALS, "reference_lines", "kept_lines")
_PASS_COUNTS = ("lines_lost", "suspect_drops", *(f"{reason}_bytes" for reason in Reason))


class RunKey(NamedTuple):
    """Enough of a run to tell which others it descends from."""

    id: int
    commit: str | None
    branch: str | None
    dirty: bool
    baseline: int | None


class RunFinding(NamedTuple):
    run: int
    finding: Finding


def stored_time(moment: datetime) -> datetime:
    """Return a time as the database holds it. One without a zone is taken to be UTC."""
    return moment if moment.tzinfo is None else moment.astimezone(UTC).replace(tzinfo=None)


def conditions(which: RunFilter) -> list[ColumnElement[bool]]:
    found: list[ColumnElement[bool]] = []
    if which.series is not None:
        found.append(runs.c.series == which.series)
    if which.scope is not None:
        found.append(runs.c.scope == which.scope)
    if which.branches:
        found.append(runs.c.branch.in_(which.branches))
    if which.since is not None:
        found.append(runs.c.created >= stored_time(which.since))
    if which.until is not None:
        found.append(runs.c.created <= stored_time(which.until))
    return found


class Figures:
    """The counts of the build, of one file or of one pass, in the runs that have them."""

    def __init__(self, store: Store, subject: Subject) -> None:
        self._store = store
        self._blobs = store.blobs()
        self._source: FromClause = runs
        self._where: list[ColumnElement[bool]] = []
        self._counts: dict[str, ColumnElement[Any]] = {name: runs.c[name] for name in _CODE_COUNTS}
        if subject.pass_name is not None:
            figures = pass_figures.c
            its_own = (figures.run_id == runs.c.id) & (figures.pass_name == subject.pass_name)
            self._source = runs.outerjoin(pass_figures, its_own)
            # In a traced run, a pass without a row lost nothing.
            self._where = [(runs.c.ledgers > 0) | figures.run_id.is_not(None)]
            self._counts = {name: func.coalesce(figures[name], 0) for name in _PASS_COUNTS}
        elif subject.file is not None:
            in_group = files.c.file_group == run_file_groups.c.file_group
            self._source = runs.join(run_file_groups).join(files, in_group)
            self._where = [files.c.path == subject.file]
            self._counts = {name: files.c[name] for name in _CODE_COUNTS}

    def newest(self, which: RunFilter) -> list[Point]:
        return self._points(which, *NEWEST_FIRST)

    def best(self, which: RunFilter, metrics: Sequence[Metric]) -> dict[Metric, Point]:
        """Return the newest of the best runs for each metric, however old it is."""
        found = {}
        for metric in metrics:
            value = self._counts[metric.part]
            if metric.whole is not None:
                value = cast(value, Float) / func.nullif(self._counts[metric.whole], 0)
            order = value.desc() if metric.higher_is_better else value.asc()
            points = self._points(replace(which, limit=1), order.nulls_last(), *NEWEST_FIRST)
            found[metric] = points[0]
        return found

    def _points(self, which: RunFilter, *order: ColumnElement[Any]) -> list[Point]:
        labelled = (column.label(f"its_{name}") for name, column in self._counts.items())
        query = select(runs, *labelled).select_from(self._source)
        query = query.where(*self._where, *conditions(which)).order_by(*order).limit(which.limit)
        with self._store.database.reading() as connection:
            found = list(connection.execute(query))
            rows.preload(connection, self._blobs, (row.compilers for row in found))
        return [self._point(row) for row in found]

    def _point(self, row: Row[Any]) -> Point:
        counts = (int(count or 0) for count in row[-len(self._counts) :])
        return Point(rows.read_info(row, self._blobs), dict(zip(self._counts, counts, strict=True)))


def run_keys(store: Store, which: RunFilter) -> list[RunKey]:
    """Return every matching run, newest first, whatever the limit."""
    columns = (runs.c.id, runs.c.commit_sha, runs.c.branch, runs.c.dirty, runs.c.baseline_id)
    query = select(*columns).where(*conditions(which)).order_by(*NEWEST_FIRST)
    with store.database.reading() as connection:
        return [RunKey(*row) for row in connection.execute(query).all()]


def run_infos(store: Store, numbers: Sequence[int]) -> dict[int, RunInfo]:
    """Return those of these runs that exist."""
    possible = [number for number in numbers if 0 < number <= MAX_RUN_NUMBER]
    found = (store.list_runs(runs.c.id.in_(batch)) for batch in rows.batches(possible))
    return {info.id: info for infos in found for info in infos if info.id is not None}


def findings_of(store: Store, numbers: Sequence[int], subject: Subject) -> list[RunFinding]:
    """Return these runs' findings that may concern the subject."""
    query = select(findings.c.run_id, findings.c.finding)
    if subject.file is not None:
        query = query.where(findings.c.file == subject.file)
    if subject.pass_name is not None:
        query = query.where(findings.c.pass_name == subject.pass_name)
    blobs = store.blobs()
    found: list[Row[Any]] = []
    with store.database.reading() as connection:
        for batch in rows.batches(numbers):
            found += connection.execute(query.where(findings.c.run_id.in_(batch)))
        rows.preload(connection, blobs, (row.finding for row in found))
    unpacked = {digest: blobs.get(digest, Finding) for digest in {row.finding for row in found}}
    return [RunFinding(row.run_id, unpacked[row.finding]) for row in found]


def known_files(store: Store, name: str) -> list[str]:
    """Return the source keys, of any run, that end in this file name."""
    if not store.database.exists():
        return []
    query = select(files.c.path).where(files.c.path.endswith(name, autoescape=True)).distinct()
    with store.database.reading() as connection:
        return sorted(connection.scalars(query))


def known_passes(store: Store) -> list[str]:
    with store.database.reading() as connection:
        return sorted(connection.scalars(select(pass_figures.c.pass_name).distinct()))


def known_series(store: Store) -> list[str]:
    """Hop through the index from one name to the next: DISTINCT would read an entry per run."""
    if not store.database.exists():
        return []
    names: list[str] = []
    first = select(func.min(runs.c.series))
    with store.database.reading() as connection:
        name = connection.scalar(first)
        while name is not None:
            names.append(name)
            name = connection.scalar(first.where(runs.c.series > name))
    return names


def has_pass(store: Store, name: str) -> bool:
    query = select(pass_figures.c.run_id).where(pass_figures.c.pass_name == name).limit(1)
    with store.database.reading() as connection:
        return connection.scalar(query) is not None
