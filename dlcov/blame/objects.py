"""The lines and the code of an object that a traced compile made."""

from pathlib import Path

from dlcov.binary.facts import RowFlag
from dlcov.blame.errors import TraceError
from dlcov.blame.trace import Compiled, Line
from dlcov.errors import MeasureError
from dlcov.measure.listing import read_rows
from dlcov.source.paths import SourcePaths


def read_object(path: Path, paths: SourcePaths) -> Compiled:
    try:
        listing = read_rows(path, paths)
    except MeasureError as error:
        cause = str(error).removeprefix(f"{path}: ")
        raise TraceError(f"its object cannot be read: {cause}") from error
    with_rows, openers, past_prologue = set(), set(), {}
    for function in listing.functions:
        entries = {piece.start for piece in function.pieces}
        opener = None
        for row in function.rows:
            if row.file is None or row.line == 0:
                continue
            with_rows.add(Line(row.file, row.line))
            if row.address in entries:
                entries.remove(row.address)
                opener = Line(row.file, row.line)
                openers.add(opener)
            if row.flags & RowFlag.PROLOGUE_END.value and opener and opener.file == row.file:
                past_prologue[opener] = row.line
    statements = frozenset(Line(*line) for line in listing.lines())
    others = frozenset(with_rows - statements)
    return Compiled(statements, others, frozenset(openers), listing.code_hash, past_prologue)
