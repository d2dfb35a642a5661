"""Where the code of a present line is, and at which of those places a breakpoint stops.

A line can have a row and still never stop: gdb sets its breakpoint in one copy, and another runs.
"""

from collections.abc import Iterator
from pathlib import Path

from dlcov.blame.objects import object_rows
from dlcov.blame.results import CopyKind, RemainingCopy
from dlcov.blame.trace import Line
from dlcov.measure.breakpoints import read_breakpoints
from dlcov.measure.listing import ListedFunction, ListedRow
from dlcov.model.paths import SourcePaths


def remaining_copies(path: Path, paths: SourcePaths, line: Line) -> list[RemainingCopy]:
    """Return a line's breakpoint locations in an object, then its other stretches of code."""
    functions = object_rows(path, paths).functions
    breakpoints = {point.address: point for point in read_breakpoints(path, paths, *line)}
    copies = []
    for function in functions:
        for address, point in breakpoints.items():
            if any(piece.start <= address < piece.end for piece in function.pieces):
                calls = [frame.call_line for frame in point.frames if frame.call_line]
                inlined_at = calls[-1] if calls else None
                copies.append(_copy(function, address, CopyKind.BREAKPOINT, inlined_at))
    for function in functions:
        for rows in _stretches(function, line):
            start, end = rows[0].address, rows[-1].address + rows[-1].size
            if not any(start <= address <= end for address in breakpoints):
                is_statement = any(row.is_stmt for row in rows)
                kind = CopyKind.PASSED_OVER if is_statement else CopyKind.NOT_STATEMENT
                copies.append(_copy(function, start, kind, None))
    return copies


def _stretches(function: ListedFunction, line: Line) -> Iterator[list[ListedRow]]:
    """Yield each run of the line's rows that no other line's code interrupts."""
    stretch: list[ListedRow] = []
    for row in function.rows:
        if (row.file, row.line) == line:
            stretch.append(row)
        elif stretch and row.size and row.line:
            yield stretch
            stretch = []
    if stretch:
        yield stretch


def _copy(
    function: ListedFunction, address: int, kind: CopyKind, inlined_at: int | None
) -> RemainingCopy:
    below = [piece for piece in function.pieces if piece.start <= address]
    piece = max(below, key=lambda piece: piece.start, default=None)
    if piece is None:
        return RemainingCopy(function.name, address, kind, inlined_at)
    return RemainingCopy(piece.symbol.name, address - piece.start, kind, inlined_at)
