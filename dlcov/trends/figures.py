"""How the build, a file, a function or a pass fared over the recorded runs."""

from collections import defaultdict
from dataclasses import replace

from dlcov.errors import UsageError
from dlcov.model.finding import Finding
from dlcov.model.history import (
    NO_PROJECT,
    Drift,
    History,
    Metric,
    PastFinding,
    Point,
    RunFilter,
    Subject,
    Trend,
    projects_of,
)
from dlcov.model.paths import SourcePaths
from dlcov.model.run import Run
from dlcov.source.keys import source_key, spellings
from dlcov.store import trends
from dlcov.store.history import Store
from dlcov.store.trends import branches_behind
from dlcov.text import suggestion
from dlcov.trends.falls import steepest_falls
from dlcov.trends.function import function_points


def read_history(
    store: Store, which: RunFilter, asked: Subject, paths: SourcePaths | None = None
) -> History:
    if not store.database.exists():
        return History(asked)
    subject = _resolve(store, asked, paths)
    figures = trends.Figures(store, subject)
    # One run more tells whether there are older ones, and how the oldest shown had moved.
    points = figures.newest(replace(which, limit=which.limit and which.limit + 1))
    hidden = points[which.limit :] if which.limit else []
    if subject.function is not None and points:
        subject, points = function_points(store, points, subject)

    # Runs without a project are the earlier runs of the only project there is.
    several = len({point.run.project for point in points} - {None}) > 1
    tracks: dict[tuple[str, str, str], list[Point]] = defaultdict(list)
    for point in _with_changes(points[::-1], subject.metrics[0], several):
        if not any(point.run.id == older.run.id for older in hidden):
            project = point.run.project if several else None
            tracks[project or NO_PROJECT, point.run.series, point.run.scope].append(point)
    found = History(subject, more=bool(hidden))
    for (project, series, scope), track in sorted(tracks.items()):
        # What another branch gained or lost is no part of the newest run's drift.
        branches = which.branches or trends.branches_behind(store, track[-1].run)
        projects = which.projects or projects_of(track[-1].run.project, store.private)
        own = replace(which, series=series, scope=scope, branches=branches, projects=projects)
        found.trends.append(_trend(track, subject, own, figures if hidden else None))
        found.trends[-1].project = project or None
    found.findings = _past_findings(store, found)
    return found


def _trend(
    listed: list[Point], subject: Subject, which: RunFilter, older: trends.Figures | None
) -> Trend:
    """`older` is there if the points are not all the runs that match."""
    points = [point for point in listed if not which.branches or point.run.branch in which.branches]
    headline, newest = subject.metrics[0], points[-1]
    metrics = [metric for metric in subject.metrics if metric.of(newest.counts) is not None]
    if older is None or subject.function is not None:
        best = {metric: _best_of(points, metric) for metric in metrics}
    else:
        best = older.best(which, metrics)
    drifts = [_drift(metric, newest, point) for metric, point in best.items()]
    trend = Trend(newest.run.series, newest.run.scope, listed, drifts, charted=points)
    trend.worst_step = _worst_step(points, headline)
    trend.falls = steepest_falls(points, drifts)
    peak = best[headline].run
    if older is not None and peak.created < points[0].run.created:
        trend.worse_since = older.after(which, peak)
    else:
        trend.worse_since = next(
            (point.run for point in points if point.run.created > peak.created), None
        )
    return trend


def find_file(store: Store, typed: str, paths: SourcePaths | None) -> str:
    if not store.database.exists():
        raise UsageError(f"there is no history at {store.name}; `dlcov check` starts one")
    exact = [key for key in spellings(typed, paths) if trends.has_file(store, key)]
    return source_key(typed, exact or trends.known_files(store), paths, "the history")


def _resolve(store: Store, asked: Subject, paths: SourcePaths | None) -> Subject:
    if asked.pass_name is not None:
        if asked.file is not None or asked.function is not None:
            raise UsageError("a pass's history covers the whole build: leave out file and function")
        return Subject(pass_name=_find_pass(store, asked.pass_name))
    if asked.file is not None:
        return replace(asked, file=find_file(store, asked.file, paths))
    return asked


def _find_pass(store: Store, typed: str) -> str:
    if trends.has_pass(store, typed):
        return typed
    known = trends.known_passes(store)
    if not known:
        raise UsageError("no run has per-pass figures; record some with `dlcov check --passes`")
    alike = [name for name in known if name.lower() in (typed.lower(), typed.lower() + "pass")]
    if len(alike) != 1:
        raise UsageError(f"no run lost anything to a pass {typed}{suggestion(typed, known)}")
    return alike[0]


def _with_changes(points: list[Point], headline: Metric, by_project: bool) -> list[Point]:
    by_number = {point.run.id: point for point in points}
    previous: dict[tuple[str | None, ...], Point] = {}
    changed = []
    for point in points:
        project = point.run.project if by_project else None
        line_of_work = (project, point.run.series, point.run.scope, point.run.branch)
        before = previous.get(line_of_work) or by_number.get(point.run.baseline)
        previous[line_of_work] = point
        if before is not None:
            point = replace(
                point, change=point.counts[headline.part] - before.counts[headline.part]
            )
        changed.append(point)
    return changed


def _best_of(points: list[Point], metric: Metric) -> Point:
    measured = [point for point in reversed(points) if metric.of(point.counts) is not None]
    return min(measured, key=lambda point: metric.worsening(0, metric.of(point.counts) or 0))


def _drift(metric: Metric, newest: Point, best: Point) -> Drift:
    return Drift(metric, metric.of(newest.counts) or 0, metric.of(best.counts) or 0, best.run)


def _worst_step(points: list[Point], headline: Metric) -> Point | None:
    def worsening(point: Point) -> float:
        return headline.worsening(0, point.change or 0)

    return max((point for point in points if worsening(point) > 0), key=worsening, default=None)


def _past_findings(store: Store, found: History) -> list[PastFinding]:
    infos = {point.run.id: point.run for point in found.points if point.run.id is not None}
    age = {number: position for position, number in enumerate(infos)}
    listed = trends.findings_of(store, list(infos), found.subject)
    trend_of = {
        point.run.id: (trend.project, trend.series)
        for trend in found.trends
        for point in trend.points
    }
    past: dict[tuple[object, str, bool], PastFinding] = {}
    for number, finding in sorted(listed, key=lambda entry: age[entry.run]):
        if _concerns(finding, found.subject.function):
            run = infos[number]
            key = (trend_of[number], finding.id, finding.fails)
            earlier = past.get(key, PastFinding(finding, run, run, 0))
            past[key] = PastFinding(finding, earlier.first, run, earlier.runs + 1)
    return sorted(
        past.values(),
        key=lambda entry: (
            not entry.finding.fails,
            -age[entry.last.id or 0],
            -entry.finding.amount,
        ),
    )


def _concerns(finding: Finding, function: str | None) -> bool:
    named = [finding.function, *(loss.function for loss in finding.losses)]
    return function is None or function in named + [loss.function for loss in finding.variables]


def leading_to(store: Store, run: Run) -> RunFilter:
    """Choose this run and the earlier ones of its branch, and of the branches that it left."""
    info = run.info
    branches = branches_behind(store, info)
    return RunFilter(
        series=info.series,
        scope=info.scope,
        branches=branches,
        until=info.created,
        projects=projects_of(info.project, store.private),
    )


def lead_up(store: Store, run: Run) -> History:
    """Return the trend that ends in this run."""
    return read_history(store, leading_to(store, run), Subject())
