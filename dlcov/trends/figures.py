"""How the build, a file, a function or a pass fared over the recorded runs."""

import heapq
from collections import defaultdict
from dataclasses import replace
from datetime import timedelta

from dlcov.errors import UsageError
from dlcov.model.finding import Finding
from dlcov.model.history import (
    DEFAULT_LIMIT,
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
from dlcov.model.run import RunInfo
from dlcov.source.keys import source_key, spellings
from dlcov.store import trends
from dlcov.store.history import Store
from dlcov.text import suggestion
from dlcov.trends.falls import steepest_fall
from dlcov.trends.function import function_points
from dlcov.trends.lineage import order_branch

#: Before the listed ones. For an older fall, a trend only says since when it has been worse.
_RUNS_SEARCHED_FOR_A_FALL = 500


def read_history(
    store: Store, which: RunFilter, asked: Subject, paths: SourcePaths | None = None
) -> History:
    if not store.database.exists():
        return History(asked)
    subject = _resolve(store, asked, paths, which.projects)
    figures = trends.Figures(store, subject)
    # One run more tells whether there are older ones, and how the oldest shown had moved.
    points = figures.newest(replace(which, limit=which.limit and which.limit + 1))
    hidden = {point.run.id for point in points[which.limit :]} if which.limit else set()
    if subject.function is not None and points:
        subject, points = function_points(store, points, subject)
    older = figures if hidden and subject.function is None else None

    # Runs without a project are the earlier runs of the only project there is.
    several = len({point.run.project for point in points} - {None}) > 1
    tracks: dict[tuple[str, str, str], list[Point]] = defaultdict(list)
    for point in reversed(points):
        project = point.run.project if several else None
        tracks[project or NO_PROJECT, point.run.series, point.run.scope].append(point)
    found = History(subject, more=bool(hidden))
    for (project, series, scope), track in sorted(tracks.items()):
        newest = track[-1].run
        if newest.id in hidden:
            continue
        ordered = _with_changes(_in_order_of_commits(store, track), subject.metrics[0])
        listed = [point for point in ordered if point.run.id not in hidden]
        projects = which.projects or projects_of(newest.project, store.private)
        own = replace(which, series=series, scope=scope, projects=projects)
        # What another branch gained or lost is no part of the newest run's drift.
        own = own if which.branches else trends.branches_behind(store, newest, own)
        # One user's history ends where that user is now, even if that is at an earlier commit.
        end = newest if store.private or which.until is not None else None
        trend = Trend(series, scope, listed, charted=_followed(listed, own, end))
        trend.project = project or None
        _analyze(trend, subject, own, older)
        found.trends.append(trend)
    found.findings = _past_findings(store, found)
    return found


def _in_order_of_commits(store: Store, track: list[Point]) -> list[Point]:
    """Rearrange each branch's points, which are oldest first, in the places that they hold."""
    points = {point.run.id: point for point in track}
    branches: dict[str | None, list[RunInfo]] = defaultdict(list)
    for point in reversed(track):
        branches[point.run.branch].append(point.run)
    ordered = {name: order_branch(store, infos) for name, infos in branches.items()}
    return [points[ordered[point.run.branch].pop().id] for point in track]


def _followed(listed: list[Point], which: RunFilter, end: RunInfo | None) -> list[Point]:
    followed = []
    for point in listed:
        run = point.run
        is_before_fork = run.created <= which.forks.get(run.branch or "", run.created)
        if is_before_fork and (not which.branches or run.branch in which.branches):
            followed.append(point)
        if run is end:
            break
    return followed


def _analyze(
    trend: Trend, subject: Subject, which: RunFilter, older: trends.Figures | None
) -> None:
    """Work out the drifts and the falls. `older` is there if more runs match than are listed."""
    points, headline = trend.charted, subject.metrics[0]
    metrics = [metric for metric in subject.metrics if metric.of(points[-1].counts) is not None]
    start = min(point.run.created for point in trend.points)
    before = replace(which, until=start - timedelta(microseconds=1))
    records = older.best(before, metrics) if older else {}
    for metric in metrics:
        best = _best_of([records[metric], *points] if metric in records else points, metric)
        drift = _drift(metric, points[-1], best)
        trend.drifts.append(drift)
        if older is not None and best is records.get(metric):
            since, until = best.run.created, points[0].run.created
            unlisted = replace(which, since=since, until=until, limit=_RUNS_SEARCHED_FOR_A_FALL)
            falls = [older.steepest_fall(unlisted, metric), steepest_fall(points, drift)]
            next_run = older.after(which, best.run) if metric == headline else None
        else:
            # While a figure is below its best, an earlier fall was made good and explains nothing.
            since_best = points[points.index(best) :]
            falls = [steepest_fall(since_best if drift.distance else points, drift)]
            next_run = next((point.run for point in since_best[1:]), None)
        trend.falls += heapq.nlargest(1, filter(None, falls), key=lambda fall: abs(fall.change))
        if metric == headline:
            trend.worse_since = next_run
    # A step is within one branch, so one that was taken after a fork is no false alarm.
    related = [p for p in trend.points if not which.branches or p.run.branch in which.branches]
    trend.worst_step = _worst_step(related, headline)


def find_file(
    store: Store, typed: str, paths: SourcePaths | None, projects: tuple[str, ...] = ()
) -> str:
    """Find a source among those of some projects: by default, of all."""
    if not store.database.exists():
        raise UsageError(f"there is no history at {store.name}; `dlcov check` starts one")
    exact = [key for key in spellings(typed, paths) if trends.has_file(store, key, projects)]
    where = next(filter(None, projects), "the history")
    return source_key(typed, exact or trends.known_files(store, projects), paths, where)


def _resolve(
    store: Store, asked: Subject, paths: SourcePaths | None, projects: tuple[str, ...]
) -> Subject:
    if asked.pass_name is not None:
        if asked.file is not None or asked.function is not None:
            raise UsageError("a pass's history covers the whole build: leave out file and function")
        return Subject(pass_name=_find_pass(store, asked.pass_name))
    if asked.file is not None:
        return replace(asked, file=find_file(store, asked.file, paths, projects))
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


def _with_changes(points: list[Point], headline: Metric) -> list[Point]:
    by_number = {point.run.id: point for point in points}
    previous: dict[str | None, Point] = {}
    changed = []
    for point in points:
        before = previous.get(point.run.branch) or by_number.get(point.run.baseline)
        previous[point.run.branch] = point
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


def line_of_work(store: Store, run: RunInfo) -> RunFilter:
    """Choose the runs of this run's branch, and the earlier ones of the branches that it left."""
    projects = projects_of(run.project, store.private)
    alike = RunFilter(series=run.series, scope=run.scope, projects=projects)
    return trends.branches_behind(store, run, alike)


def lead_up(store: Store, run: RunInfo, limit: int = DEFAULT_LIMIT) -> History:
    """Return the trend that ends in this run."""
    which = replace(line_of_work(store, run), until=run.created, limit=limit)
    return read_history(store, which, Subject())
