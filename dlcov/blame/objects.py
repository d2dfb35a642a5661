"""The lines and the code of an object that a traced compile made."""

from pathlib import Path

from dlcov.blame.errors import TraceError
from dlcov.blame.trace import Compiled, Line
from dlcov.debugger.landing import Landings
from dlcov.errors import MeasureError
from dlcov.measure.listing import ObjectRows, read_rows
from dlcov.model.paths import SourcePaths


def object_rows(path: Path, paths: SourcePaths) -> ObjectRows:
    try:
        return read_rows(path, paths)
    except MeasureError as error:
        cause = str(error).removeprefix(f"{path}: ")
        raise TraceError(f"its object cannot be read: {cause}") from error


def lines_beside(line: Line, path: Path, paths: SourcePaths) -> set[Line]:
    """Return the lines of its file in those functions of an object that have this line."""
    found = set()
    for function in object_rows(path, paths).functions:
        own = {Line(line.file, row.line) for row in function.rows if row.file == line.file}
        if line in own:
            found |= own
    return found


def read_object(path: Path, paths: SourcePaths) -> Compiled:
    listing = object_rows(path, paths)
    with_rows, openers = set(), {}
    for function in listing.functions:
        entries = {piece.start for piece in function.pieces}
        for row in function.rows:
            if row.file is None or row.line == 0:
                continue
            with_rows.add(Line(row.file, row.line))
            if row.address in entries:
                entries.remove(row.address)
                openers[Line(row.file, row.line)] = function.name
    statements = frozenset(Line(*line) for line in listing.lines())
    others = frozenset(with_rows - statements)
    return Compiled(statements, others, openers, listing.code_hash, Landings(listing.units), path)
