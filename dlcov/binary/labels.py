"""Sizes for the symbols of a container that records only where each starts."""

from bisect import bisect_right
from collections.abc import Iterable

from msgspec import structs

from dlcov.binary.facts import Symbol
from dlcov.binary.objectfile import Region


def with_sizes(
    symbols: list[Symbol], boundaries: Iterable[int], regions: list[Region]
) -> list[Symbol]:
    """Let each symbol run up to the next one, the next boundary or its section's end.

    That takes in the padding after a function. The symbols must lie inside the regions.
    """
    starts = (symbol.address for symbol in symbols)
    ends = sorted({*starts, *boundaries, *(region.span.end for region in regions)})
    return [
        structs.replace(symbol, size=ends[bisect_right(ends, symbol.address)] - symbol.address)
        for symbol in symbols
    ]
