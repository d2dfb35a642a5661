"""Queries over many runs. They read only the runs asked for, and never unpack a unit."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Float,
    FromClause,
    Row,
    case,
    cast,
    func,
    literal,
    select,
)

from dlcov.model.counts import Reason
from dlcov.model.finding import Finding
from dlcov.model.history import Fall, Metric, Point, RunFilter, Subject, projects_of
from dlcov.model.run import RunInfo
from dlcov.store import rows
from dlcov.store.filters import conditions
from dlcov.store.history import MAX_RUN_NUMBER, Store
from dlcov.store.tables import (
    NEWEST_FIRST,
    TOTALS,
    files,
    findings,
    pass_figures,
    run_file_groups,
    runs,
)

_CODE_COUNTS = (*TOTALS, "reference_lines", "kept_lines", "ran_lines", "stopping_lines")
_PASS_COUNTS = ("lines_lost", "suspect_drops", *(f"{reason}_bytes" for reason in Reason))
_RANK_STEP = MAX_RUN_NUMBER + 1
_SHARE_STEPS = 10**9


class RunFinding(NamedTuple):
    run: int
    finding: Finding


class Figures:
    """The counts of the build, of one file or of one pass, in the runs that have them."""

    def __init__(self, store: Store, subject: Subject) -> None:
        self._store = store
        self._blobs = store.blobs()
        self._by_file = subject.file is not None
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

    def after(self, which: RunFilter, run: RunInfo) -> RunInfo | None:
        """Return the next run that matches."""
        later = replace(which, since=run.created + timedelta(microseconds=1), limit=1)
        return next((point.run for point in self._points(later, runs.c.created)), None)

    def best(self, which: RunFilter, metrics: Sequence[Metric]) -> dict[Metric, Point]:
        """Return the newest of the best runs for each metric that any run has."""
        query = select(*(func.max(self._rank(metric)) for metric in metrics))
        if self._by_file and which.series is not None:
            # Hidden from its index, so that the search starts at the file's few versions rather
            # than at every group of every run.
            query = query.where(runs.c.series.concat("") == which.series)
            which = replace(which, series=None)
        query = query.select_from(self._source).where(*self._where, *conditions(which))
        with self._store.database.reading() as connection:
            ranks = zip(metrics, connection.execute(query).one(), strict=True)
        numbers = {metric: rank % _RANK_STEP for metric, rank in ranks if rank is not None}
        chosen = self._points(RunFilter(), where=[runs.c.id.in_(list(numbers.values()))])
        points = {point.run.id: point for point in chosen}
        return {metric: points[number] for metric, number in numbers.items()}

    def steepest_fall(self, which: RunFilter, metric: Metric) -> Fall | None:
        """Return the step from one run to the next in which a figure got worse by most."""
        value: ColumnElement[Any] = self._counts[metric.part]
        measured = []
        if metric.whole is not None:
            value = (cast(value, Float) * 100).op("/")(self._counts[metric.whole])
            measured.append(self._counts[metric.whole] > 0)
        values = (
            select(runs.c.id, runs.c.created, value.label("value"))
            .select_from(self._source)
            .where(*self._where, *measured, *conditions(which))
            .order_by(runs.c.created.desc())
            .limit(which.limit)
            .subquery()
        )
        change = values.c.value - func.lag(values.c.value).over(order_by=values.c.created)
        steps = select(values.c.id, change.label("change")).subquery()
        worsening = -steps.c.change if metric.higher_is_better else steps.c.change
        query = select(steps).where(worsening > 0).order_by(worsening.desc(), steps.c.id)
        with self._store.database.reading() as connection:
            step = connection.execute(query.limit(1)).first()
        if step is None:
            return None
        return Fall(metric, run_infos(self._store, [step.id])[step.id], step.change, False)

    def _rank(self, metric: Metric) -> ColumnElement[Any]:
        """Return a figure in the high bits and the run in the low ones.

        One scan then finds every metric's best run. Sorting by each takes many times as long.
        """
        part = self._counts[metric.part]
        value = case((part < _RANK_STEP, part), else_=_RANK_STEP)
        if metric.whole is not None:
            whole = self._counts[metric.whole]
            share = cast((cast(part, Float) * _SHARE_STEPS).op("/")(whole), BigInteger)
            value = case((part < whole, share), (whole > 0, _SHARE_STEPS))
        step = _RANK_STEP if metric.higher_is_better else -_RANK_STEP
        return value * literal(step, BigInteger) + runs.c.id

    def _points(
        self,
        which: RunFilter,
        *order: ColumnElement[Any],
        where: Sequence[ColumnElement[bool]] = (),
    ) -> list[Point]:
        labelled = (column.label(f"its_{name}") for name, column in self._counts.items())
        query = select(runs, *labelled).select_from(self._source)
        query = query.where(*self._where, *where, *conditions(which))
        query = query.order_by(*order).limit(which.limit)
        with self._store.database.reading() as connection:
            found = list(connection.execute(query))
            rows.preload(connection, self._blobs, (row.compilers for row in found))
        return [self._point(row) for row in found]

    def _point(self, row: Row[Any]) -> Point:
        counts = (int(count or 0) for count in row[-len(self._counts) :])
        return Point(rows.read_info(row, self._blobs), dict(zip(self._counts, counts, strict=True)))


def branches_behind(store: Store, run: RunInfo, which: RunFilter) -> RunFilter:
    """Narrow a filter to a run's branch, the one that it left up to that moment, and so on.

    If one of them has no name, the filter stays as it is.
    """
    if run.branch is None:
        return which
    same = conditions(
        RunFilter(
            series=run.series, scope=run.scope, projects=projects_of(run.project, store.private)
        )
    )
    forks: dict[str, datetime] = {}
    branch = run.branch
    with store.database.reading() as connection:
        while True:
            first = select(runs.c.baseline_id).where(*same, runs.c.branch == branch)
            fork = connection.scalar(first.order_by(runs.c.created).limit(1))
            query = select(runs.c.branch, runs.c.created).where(runs.c.id == fork)
            left = connection.execute(query).first()
            if left is None or left.branch in (run.branch, *forks):
                return replace(which, branches=(run.branch, *forks), forks=forks)
            if left.branch is None:
                return which
            branch = left.branch
            forks[branch] = left.created.replace(tzinfo=UTC)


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


def has_file(store: Store, key: str, projects: tuple[str, ...]) -> bool:
    query = select(files.c.path).where(files.c.path == key, *_in_runs_of(projects))
    with store.database.reading() as connection:
        return connection.scalar(query.limit(1)) is not None


def known_files(store: Store, projects: tuple[str, ...]) -> list[str]:
    query = select(files.c.path).where(*_in_runs_of(projects)).distinct()
    with store.database.reading() as connection:
        return sorted(connection.scalars(query))


def _in_runs_of(projects: tuple[str, ...]) -> list[ColumnElement[bool]]:
    """Return the condition, if there is any, that a run of these projects has a file."""
    if not projects:
        return []
    groups = run_file_groups.c
    its_run = select(runs.c.id).where(
        runs.c.id == groups.run_id, *conditions(RunFilter(projects=projects))
    )
    has_it = select(groups.run_id).where(groups.file_group == files.c.file_group, its_run.exists())
    return [has_it.exists()]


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
