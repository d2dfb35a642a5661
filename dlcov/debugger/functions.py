"""Charge each marked line of a source to exactly one function."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable

from msgspec import structs

from dlcov.debugger.layout import Layout, SourceSpan
from dlcov.model.ledger import LostLine
from dlcov.model.listing import FileListing, Mark, SourceFunction
from dlcov.source.text import SourceText


def charge_lines(
    listing: FileListing,
    text: SourceText | None,
    layout: Layout,
    functions: dict[SourceSpan, SourceFunction],
    by_passes: Iterable[LostLine],
) -> None:
    """Fill in a listing's functions, so that their counts add up to its own.

    The line table tells only where a function starts and where its last row is. A line past that
    may be its end, a static initializer, or part of a function of which nothing is left. The
    source's braces tell these apart or, where they are unknown, a ledger does.
    """
    path = listing.file.path
    spans = layout.spans.get(path, [])
    starts = [span.start for span in spans]
    ends = {span: text and text.end_of(span.start) for span in spans}
    owners = {lost.line: lost.function for lost in by_passes}
    others: dict[str | int, SourceFunction] = {}  # by name, or by the number of spans above

    def span_of(line: int, above: int) -> SourceSpan | None:
        span = layout.span_at(path, line)
        nearest = span or (spans[above - 1] if above else None)
        while span is None and nearest is not None and nearest.outer is not None:
            nearest = nearest.outer
        if nearest is not None and (end := ends[nearest]):
            return nearest if line <= end else None
        named = layout.by_name.get(owners.get(line, ""), [])
        namesakes = (other for other in named if other.file == path and other.start <= line)
        return span or max(namesakes, key=lambda other: other.start, default=None)

    kept: Counter[int] = Counter()  # by the identity of the function
    for line, mark in sorted(listing.marks.items()):
        above = bisect_right(starts, line)
        if span := span_of(line, above):
            function = functions[span]
        else:
            names = [owners[line]] if owners.get(line) else []
            key = names[0] if names else above
            function = others.setdefault(key, SourceFunction(names, path, line))
        if mark.mark is Mark.LOST:
            function.lost += 1
        else:
            kept[id(function)] += 1

    listed = []
    for function in [*(functions[span] for span in spans), *others.values()]:
        function.totals = structs.replace(function.totals, lines=kept[id(function)])
        if function.totals.lines or function.lost:
            listed.append(function)
    listed.sort(key=lambda function: function.line)
    listing.functions = [function for function in listed if function.names]
    listing.nameless = [function for function in listed if not function.names]
