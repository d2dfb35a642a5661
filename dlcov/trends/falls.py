"""Where a figure got worse."""

from collections.abc import Iterator

from dlcov.model.history import Drift, Fall, Point


def steepest_falls(points: list[Point], drifts: list[Drift]) -> list[Fall]:
    """Return, for each figure that ever got worse, the one step that explains most.

    While a figure is below its best, that is a step since then: an earlier one was made good.
    """
    falls = []
    for drift in drifts:
        since = drift.best_run.created
        steps = [
            fall for fall in _falls(points, drift) if not drift.distance or fall.run.created > since
        ]
        if steps:
            falls.append(max(steps, key=lambda fall: abs(fall.change)))
    return falls


def _falls(points: list[Point], drift: Drift) -> Iterator[Fall]:
    metric = drift.metric
    before = None
    for point in points:
        value = metric.of(point.counts)
        if value is None:
            continue
        if before is not None and metric.worsening(before, value) > 0:
            yield Fall(metric, point.run, value - before, recovered=not drift.distance)
        before = value
