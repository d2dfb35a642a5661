"""`history` as text."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from dlcov.model.history import (
    History,
    LineHistory,
    LineStatus,
    Metric,
    PastFinding,
    Point,
    Subject,
    Trend,
)
from dlcov.model.run import RunInfo
from dlcov.report.figures import (
    change_text,
    commit_text,
    figure,
    height_in,
    other_branches_text,
    value_text,
)
from dlcov.report.result_text import describe_run
from dlcov.text import plural, safe, shorten

_BLOCKS = "▁▂▃▄▅▆▇█"
_SPARKLINE_WIDTH = 25
_RUNS_SHOWN = 10
_FINDINGS_SHOWN = 5


def sparkline(values: Sequence[float], width: int = _SPARKLINE_WIDTH) -> str:
    """Draw values from their least to their greatest. A cell for several shows the last."""
    cells = min(width, len(values))
    low, high = min(values), max(values)
    drawn = [values[(cell + 1) * len(values) // cells - 1] for cell in range(cells)]
    steps = [min(int(8 * height_in(value, low, high)), 7) for value in drawn]
    return "".join(_BLOCKS[step] for step in steps)


def history_text(history: History, every_run: bool = False) -> str:
    sections = [list(_trend(trend, history.subject, every_run)) for trend in history.trends]
    if history.findings:
        sections.append(list(_findings(history.findings, every_run)))
    if not sections:
        return "No run matches."
    return "\n\n".join("\n".join(map(safe, section)) for section in sections)


def _subject(subject: Subject, trend: Trend) -> str:
    if subject.function is not None:
        return f"{subject.function} in {subject.file}"
    return subject.pass_name or subject.file or trend.scope


def _trend(trend: Trend, subject: Subject, every_run: bool) -> Iterator[str]:
    points = trend.points
    times = [point.run.created for point in points]
    days = dict.fromkeys(f"{time:%Y-%m-%d}" for time in (min(times), max(times)))
    project = "" if trend.project is None else f" of {trend.project}"
    yield (
        f"{_subject(subject, trend)}{project}, series {trend.series}:"
        f" {plural(len(points), 'run')}, {' to '.join(days)}"
    )
    yield ""
    rows = []
    for drift in trend.drifts:
        metric = drift.metric
        values = [
            value for point in trend.charted if (value := metric.of(point.counts)) is not None
        ]
        distance = "at its best"
        if drift.distance:
            distance = (
                f"{change_text(metric, drift.distance)} from the best,"
                f" {value_text(metric, drift.best)} in run {drift.best_run.id}"
            )
        now = figure(metric, trend.charted[-1].counts)
        rows.append([metric.label, sparkline(values), now, distance])
    yield from _table(rows, right={2})
    if note := other_branches_text(trend):
        yield f"  {note}"
    yield ""
    shown = points if every_run else points[-_RUNS_SHOWN:]
    yield from _runs(shown, [drift.metric for drift in trend.drifts])
    if len(shown) < len(points):
        yield f"  ... {plural(len(points) - len(shown), 'older run')} (-v lists them)"
    worst, since = trend.worst_step, trend.worse_since
    if worst or since:
        yield ""
    if worst is not None:
        yield f"Worst step: {worst.change:+,} {subject.metrics[0].label} in {_named(worst.run)}"
    if since is not None and (worst is None or since.id != worst.run.id):
        yield f"Worse than its best since {_named(since)}"


def _named(run: RunInfo) -> str:
    return describe_run(f"run {run.id}", run) + (f": {run.subject}" if run.subject else "")


def _runs(points: list[Point], metrics: list[Metric]) -> Iterator[str]:
    labels = [metric.label.removeprefix("line ") for metric in metrics]
    rows = [["run", "date (UTC)", "commit", "branch", "status", labels[0], "", *labels[1:], ""]]
    for point in reversed(points):
        run = point.run
        values = [figure(metric, point.counts) for metric in metrics]
        rows.append(
            [
                *(str(run.id), f"{run.created:%Y-%m-%d %H:%M}", commit_text(run)),
                *(shorten(run.branch or "-", 20), run.status.value),
                *(values[0], f"{point.change:+,}" if point.change else "", *values[1:]),
                shorten(run.subject or "", 32),
            ]
        )
    yield from _table(rows, right={0, *range(5, 6 + len(metrics))})


def _table(rows: list[list[str]], right: set[int]) -> Iterator[str]:
    rows = [[safe(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (
            cell.rjust(width) if at in right else cell.ljust(width)
            for at, (cell, width) in enumerate(zip(row, widths, strict=True))
            if width
        )
        yield ("  " + "  ".join(cells)).rstrip()


def _findings(findings: list[PastFinding], every_one: bool) -> Iterator[str]:
    yield "Past findings:"
    shown = findings if every_one else findings[:_FINDINGS_SHOWN]
    for past in shown:
        finding = past.finding
        when = f"run {past.first.id}"
        if past.runs > 1:
            when = f"{past.runs:,} runs, {past.first.id} to {past.last.id}"
        where = "" if finding.file is None else f"{finding.file}: "
        level = "FAIL" if finding.fails else "warn"
        yield f"  {level} {when}: {where}{finding.message}  [{finding.id}]"
    if len(shown) < len(findings):
        yield f"  ... {len(findings) - len(shown):,} more (-v lists them)"


def line_history_text(history: LineHistory) -> str:
    return "\n".join(map(safe, [*_verdict(history), "", *_stretches(history)]))


def _verdict(history: LineHistory) -> Iterator[str]:
    place, newest = f"{history.file}:{history.line}", history.states[-1].run
    if history.status is LineStatus.PRESENT:
        yield f"{place} takes a breakpoint in {describe_run(f'run {newest.id}', newest)}."
        return
    if history.is_blank:
        yield f"{place} holds no code, so it takes no breakpoint."
        return
    if history.lost_in is None or history.last_present is None:
        runs = "run that was sampled (--all reads each)" if history.sampled else "recorded run"
        yield f"{place} takes a breakpoint in no {runs}, back to run {history.states[0].run.id}."
    else:
        lost, before = history.lost_in.run, history.last_present.run
        yield f"{place} was lost in {_named(lost)}"
        yield f"  last present in {_named(before)}"
        if history.unchecked_commits:
            yield (
                f"  {plural(history.unchecked_commits, 'commit')} between them had no run:"
                f" git log {(before.commit or '')[:8]}..{(lost.commit or '')[:8]}"
            )
    yield from (f"  {cause}" for cause in history.causes)
    if history.pass_name is not None:
        yield f"  lost by {history.pass_name} ({history.fate})"
    else:
        yield f"  to name the pass: dlcov bisect {place} -p BUILD"


def _stretches(history: LineHistory) -> Iterator[str]:
    """List the runs, newest first, with those in which nothing happened to the line as one."""
    rows = [["runs", "commits", "line", "state"]]
    for (file, line, present), alike in groupby(
        history.states, key=lambda state: (state.file, state.line, state.present)
    ):
        runs = [state.run for state in alike]
        ends = [runs[0], runs[-1]]
        numbers = " to ".join(dict.fromkeys(str(run.id) for run in ends))
        commits = " to ".join(dict.fromkeys(map(commit_text, ends)))
        rows.insert(1, [numbers, commits, f"{file}:{line}", "present" if present else "absent"])
    yield from _table(rows, right=set())
