"""Charge each marked line of a source to exactly one function."""

from bisect import bisect_right
from collections.abc import Iterable

from msgspec import structs

from dlcov.debugger.layout import Layout, SourceSpan
from dlcov.model.ledger import LostLine
from dlcov.model.listing import FileListing, Mark, SourceFunction


def charge_lines(
    listing: FileListing,
    layout: Layout,
    functions: dict[SourceSpan, SourceFunction],
    by_passes: Iterable[LostLine],
) -> None:
    """Fill in a listing's functions, so that their counts add up to its own.

    The line table tells only where a function starts and where its last row is. A lost line past
    that may be its end, or belong to a function of which nothing is left.
    """
    path = listing.file.path
    spans = layout.spans.get(path, [])
    starts = [span.start for span in spans]
    found = [functions[span] for span in spans]
    vanished: dict[str, SourceFunction] = {}
    strays: dict[int, SourceFunction] = {}  # by the number of functions above them
    owners = {lost.line: lost.function for lost in by_passes}

    def owner_of(line: int) -> SourceFunction:
        above = bisect_right(starts, line)
        span = layout.span_at(path, line)
        name = owners.get(line)
        namesakes = [other for other in layout.by_name.get(name or "", ()) if other.file == path]
        span = span or next((other for other in reversed(namesakes) if other.start <= line), None)
        if span is not None:
            return functions[span]
        if name:
            return vanished.setdefault(name, SourceFunction([name], path, line))
        return strays.setdefault(above, SourceFunction([], path, line))

    for line in listing.lost:
        owner_of(line).lost += 1
    for function in found:
        kept = sum(listing.marks[line].mark is Mark.BREAKABLE for line in function.lines)
        function.totals = structs.replace(function.totals, lines=kept)
    every = [*found, *vanished.values(), *strays.values()]
    listed = sorted(
        (function for function in every if function.lines or function.lost),
        key=lambda function: function.line,
    )
    listing.functions = [function for function in listed if function.names]
    listing.nameless = [function for function in listed if not function.names]
