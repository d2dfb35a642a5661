"""The geometry of the charts, which the templates draw as SVG."""

from dataclasses import dataclass

from dlcov.model.history import Metric, Point
from dlcov.model.report import Waterfall
from dlcov.report.figures import figure, height_in, value_text

WIDTH, HEIGHT, MARGIN = 300, 72, 6
#: With more runs than this, only the failed ones and the last get a visible dot.
_MOST_DOTS = 20
#: With more than this, the other runs cannot be pointed at either.
_MOST_TARGETS = 200
#: The waterfall names the passes that lose most, and those that got worse by most.
_LARGEST, _MOST_WORSENED = 10, 5


@dataclass(frozen=True)
class Dot:
    x: float
    y: float
    point: Point
    text: str
    marked: bool


@dataclass(frozen=True)
class Chart:
    dots: list[Dot]
    low: str
    high: str

    @property
    def targets(self) -> list[Dot]:
        return [dot for dot in self.dots if dot.marked or len(self.dots) <= _MOST_TARGETS]

    @property
    def line(self) -> str:
        return " ".join(f"{dot.x},{dot.y}" for dot in self.dots)

    @property
    def area(self) -> str:
        return f"{self.dots[0].x},{HEIGHT} {self.line} {self.dots[-1].x},{HEIGHT}"


def trend_chart(points: list[Point], metric: Metric) -> Chart | None:
    """Return the chart of a metric, from its least value to its greatest; None for one run."""
    known = [(point, value) for point in points if (value := metric.of(point.counts)) is not None]
    if len(known) < 2:
        return None
    low, high = min(value for _, value in known), max(value for _, value in known)
    dots = []
    for at, (point, value) in enumerate(known):
        x = MARGIN + (WIDTH - 2 * MARGIN) * at / (len(known) - 1)
        height = height_in(value, low, high)
        y = HEIGHT - 2 * MARGIN - (HEIGHT - 3 * MARGIN) * height
        marked = len(known) <= _MOST_DOTS or at == len(known) - 1 or point.run.status == "failed"
        dots.append(Dot(round(x, 1), round(y, 1), point, figure(metric, point.counts), marked))
    return Chart(dots, value_text(metric, low), value_text(metric, high))


@dataclass(frozen=True)
class Step:
    """One bar of the waterfall. Its left edge and its width are in percent."""

    name: str
    lines: int
    change: int | None  # since the baseline
    left: float
    width: float
    is_pass: bool = True

    @property
    def new_width(self) -> float:
        """The part of the bar by which it grew since the baseline."""
        grown = max(self.change or 0, 0)
        return round(self.width * grown / self.lines, 2) if grown else 0


def waterfall_steps(waterfall: Waterfall) -> list[Step]:
    """Return the passes that lose most, in pipeline order, and then the rest as one.

    The bars span the lost lines only: against all lines, most would be too thin to see.
    """
    passes = [share for share in waterfall.passes if share.lines]
    largest = sorted(passes, key=lambda share: -share.lines)
    worsened = sorted(passes, key=lambda share: -(share.change or 0))[:_MOST_WORSENED]
    named = largest[:_LARGEST] + [share for share in worsened if (share.change or 0) > 0]
    rest = [share for share in passes if share not in named]
    rest = rest if len(rest) > 1 else []
    groups = [[share] for share in passes if share not in rest] + ([rest] if rest else [])
    total = max(sum(share.lines for share in passes), 1)
    steps = []
    remaining = total
    for group in groups:
        lines = sum(share.lines for share in group)
        remaining -= lines
        steps.append(
            Step(
                name=f"{len(rest)} other passes" if group is rest else group[0].name,
                lines=lines,
                change=sum(share.change or 0 for share in group),
                left=round(100 * remaining / total, 2),
                width=round(100 * lines / total, 2),
                is_pass=group is not rest,
            )
        )
    return steps
