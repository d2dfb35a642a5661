"""How a metric's values and a run's name are written, in the terminal and on the pages."""

from msgspec import structs

from dlcov.model.history import Counts, Metric, Trend
from dlcov.model.listing import LineMark
from dlcov.model.run import RunInfo
from dlcov.model.stops import StopVerdict
from dlcov.text import plural, share, some


def figure(metric: Metric, counts: Counts) -> str:
    if metric.of(counts) is None:
        return "-"
    if metric.whole is None:
        return f"{counts[metric.part]:,}"
    return share(counts[metric.part], counts[metric.whole])


def value_text(metric: Metric, value: float) -> str:
    return f"{value:,.0f}" if metric.whole is None else share(round(value * 1e6), 10**8)


def change_text(metric: Metric, change: float) -> str:
    """A change in a share is in points. One that would round to nothing keeps its digits."""
    if metric.whole is None:
        return f"{change:+,.0f}"
    return f"{change:+.1f}" if abs(change) >= 0.05 else f"{change:+.1g}"


def commit_text(info: RunInfo) -> str:
    """A trailing + marks modified tracked files."""
    return "-" if info.commit is None else info.commit[:8] + ("+" if info.dirty else "")


def loss_text(mark: LineMark) -> str:
    cause = ", ".join(filter(None, (mark.pass_name, mark.fate)))
    return f"{cause}; {_landing(mark)}" if cause else _landing(mark)


def stop_text(mark: LineMark) -> str | None:
    """Say why a breakpoint on a line that has a statement misleads, if it does."""
    if mark.stop is StopVerdict.NEVER_STOPS:
        return "never stops: the line ran, but not where its breakpoint is"
    if mark.stop is StopVerdict.FALSE_STOP:
        return "false stop: the line did not run, yet its breakpoint stops"
    return f"gdb ignores its rows; {_landing(mark)}" if mark.slides else None


def _landing(mark: LineMark) -> str:
    return "no breakpoint" if mark.lands_on is None else f"breakpoint lands on {mark.lands_on}"


def run_counts(info: RunInfo) -> Counts:
    reference = {"reference_lines": info.reference_lines or 0, "kept_lines": info.kept_lines or 0}
    traced = {"ran_lines": info.ran_lines or 0, "stopping_lines": info.stopping_lines or 0}
    return {**structs.asdict(info.totals), **reference, **traced}


def height_in(value: float, low: float, high: float) -> float:
    """Place a value between 0 and 1. A range of under 1% is not stretched into a cliff."""
    span = max(high - low, high / 100)
    return 0.5 + (value - (low + high) / 2) / span if span else 0.5


def other_branches_text(trend: Trend) -> str:
    """Say which runs a trend's figures follow, unless they follow all that it lists."""
    others = len(trend.points) - len(trend.charted)
    if not others:
        return ""
    branches = some(dict.fromkeys(point.run.branch or "" for point in reversed(trend.charted)))
    return f"These figures follow {branches}, and leave out {plural(others, 'run')} elsewhere."
