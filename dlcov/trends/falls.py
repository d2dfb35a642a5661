"""Where a figure got worse."""

from collections.abc import Iterator

from dlcov.model.history import Drift, Fall, Point


def steepest_fall(points: list[Point], drift: Drift) -> Fall | None:
    """Return the step from one point to the next in which a figure got worse by most."""
    return max(_falls(points, drift), key=lambda fall: abs(fall.change), default=None)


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
