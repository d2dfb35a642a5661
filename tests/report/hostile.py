"""A project whose path, symbol and source line are markup in some format or other."""

from tests.gate.builds import Build, Fn, text
from tests.trends.timeline import build

MARKUP = "=cmd|<script>alert(1)</script>::x,%0A [a](b) *c* `d` {0} &lt; @all #1 \x1b[31m"
SHOWN = MARKUP.replace("\x1b", "\\x1b")
FILE = MARKUP.replace("/", "") + ".c"
SOURCE = text(MARKUP)


def record_regression(timeline, root):
    """Record a clean run and one that loses lines 2 to 8, and return the second's result."""
    (root / FILE).write_text(SOURCE)
    builds = [
        Build({FILE: SOURCE}).program(Fn(MARKUP, lines))
        for lines in (range(20), [0, *range(8, 20)])
    ]
    return timeline.add(*builds, series=MARKUP, branch=MARKUP, subject=MARKUP)


def record_plain_regression(timeline, root):
    (root / "a.c").write_text(text("f", "g"))
    return timeline.add(build(blame="GVNPass"), build(range(1, 8), blame="GVNPass"))
