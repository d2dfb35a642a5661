"""`history` as JSON and CSV. Keys and columns are a contract: add to them, but keep them."""

import csv
import io
from collections.abc import Iterable

from msgspec import structs

from dlcov.model.counts import Totals
from dlcov.model.history import History, LineHistory, LineState, Point, Subject, Trend
from dlcov.model.run import RunInfo
from dlcov.report.result_json import SCHEMA, Json, finding_json, run_json
from dlcov.text import safe

_RUN_COLUMNS = (
    "run",
    "created",
    "series",
    "paths",
    "branch",
    "commit",
    "dirty",
    "status",
    "subject",
)
_FORMULA_STARTS = ("=", "+", "-", "@")


def history_json(history: History) -> Json:
    subject = history.subject
    return {
        "schema": SCHEMA,
        "file": subject.file,
        "function": subject.function,
        "pass": subject.pass_name,
        "runs": [_point_json(point, subject) for point in history.points],
        "more": history.more,
        "trends": [_trend_json(trend) for trend in history.trends],
        "findings": [
            {
                **finding_json(past.finding),
                "first_run": past.first.id,
                "first_commit": past.first.commit,
                "last_run": past.last.id,
                "run_count": past.runs,
            }
            for past in history.findings
        ],
    }


def _point_json(point: Point, subject: Subject) -> Json:
    """`totals` are the file's or the function's, if one was asked for."""
    entry = {**run_json(point.run), "change": point.change}
    if subject.pass_name is not None:
        return {**entry, **point.counts}
    if subject.file is not None:
        entry["totals"] = {name: point.counts[name] for name in Totals.__struct_fields__}
        known = bool(point.counts.get("reference_lines"))
        for name in ("reference_lines", "kept_lines"):
            entry[name] = point.counts[name] if known else None
        for name in ("ran_lines", "stopping_lines"):
            entry[name] = point.counts[name] if point.counts.get("ran_lines") else None
    return entry


def _trend_json(trend: Trend) -> Json:
    worst = trend.worst_step
    return {
        "project": trend.project,
        "series": trend.series,
        "paths": trend.scope,
        "drift": {
            drift.metric.key: {
                "now": drift.now,
                "best": drift.best,
                "distance": drift.distance,
                "best_run": drift.best_run.id,
                "best_commit": drift.best_run.commit,
            }
            for drift in trend.drifts
        },
        "worse_since": trend.worse_since and _run_and_commit(trend.worse_since),
        "worst_step": worst and {**_run_and_commit(worst.run), "change": worst.change},
    }


def _run_and_commit(run: RunInfo) -> Json:
    return {"run": run.id, "commit": run.commit, "subject": run.subject}


def line_history_json(history: LineHistory) -> Json:
    lost, before = history.lost_in, history.last_present
    return {
        "schema": SCHEMA,
        "file": history.file,
        "line": history.line,
        "status": history.status.value,
        "lost_in": lost and {**_run_and_commit(lost.run), **_place(lost)},
        "last_present": before and {**_run_and_commit(before.run), **_place(before)},
        "unchecked_commits": history.unchecked_commits,
        "pass": history.pass_name,
        "fate": history.fate,
        "causes": history.causes,
        "sampled": history.sampled,
        "runs": [{**run_json(state.run), **_place(state)} for state in history.states],
    }


def _place(state: LineState) -> Json:
    return {"file": state.file, "line": state.line, "present": state.present}


def history_csv(history: History) -> str:
    points = history.points
    columns = list(points[0].counts if points else structs.asdict(Totals()))
    return _csv(columns, ({**run_json(point.run), **point.counts} for point in points))


def line_history_csv(history: LineHistory) -> str:
    rows = ({**run_json(state.run), **_place(state)} for state in history.states)
    return _csv(["file", "line", "present"], rows)


def _csv(columns: list[str], rows: Iterable[Json]) -> str:
    header = [*_RUN_COLUMNS, *columns]
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(header)
    writer.writerows([_cell(row[name]) for name in header] for row in rows)
    return text.getvalue()


def _cell(value: object) -> object:
    """A spreadsheet would run text that starts like a formula, unless an apostrophe leads it."""
    if isinstance(value, bool):
        return int(value)
    if not isinstance(value, str):
        return value
    text = safe(value)
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text
