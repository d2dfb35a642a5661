"""The live rows of one file, by function. Unlike a Snapshot, this keeps addresses and columns."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from msgspec import Struct

from dlcov.binary.companions import Companions
from dlcov.binary.extent import Extent
from dlcov.binary.facts import RowFlag
from dlcov.binary.survey import code_hash
from dlcov.errors import MeasureError
from dlcov.measure.code import Code
from dlcov.measure.options import MeasureOptions
from dlcov.measure.pieces import Piece
from dlcov.measure.units import UnitMeter
from dlcov.model.paths import SourcePaths
from dlcov.model.unit import Unit


class ListedRow(Struct, frozen=True, gc=False):
    address: int  # in an object, as its container lays it out
    size: int  # up to the next row
    file: str | None  # a source key, or None for a bad index
    line: int
    column: int
    flags: int

    @property
    def is_stmt(self) -> bool:
        return bool(self.flags & RowFlag.IS_STMT.value)


@dataclass
class ListedFunction:
    name: str  # as Function.name
    pieces: list[Piece] = field(default_factory=list)
    rows: list[ListedRow] = field(default_factory=list)  # in the table's order


@dataclass
class ObjectRows:
    functions: list[ListedFunction]
    #: Equal for two files whose executable sections hold the same bytes.
    code_hash: str
    units: list[Unit]  # without variables

    def lines(self) -> set[tuple[str, int]]:
        """Return the lines, as (source key, line): those with an is_stmt row."""
        rows = (row for function in self.functions for row in function.rows)
        return {(row.file, row.line) for row in rows if row.is_stmt and row.line and row.file}


def read_rows(path: Path, paths: SourcePaths) -> ObjectRows:
    """Read one object or program. Raise MeasureError if it cannot be read."""
    try:
        with Code.open(
            Extent.of_file(path), Companions(), MeasureOptions(paths, variables=False)
        ) as code:
            units = [*range(len(code.dwarf.units)), None]
            functions = [function for unit in units for function in list_functions(code, unit)]
            meter = UnitMeter(code)
            measured = [meter.measure(index).unit for index in range(len(code.dwarf.units))]
            return ObjectRows(functions, code_hash(code.image), measured)
    except MeasureError as error:
        raise type(error)(f"{path}: {error}") from error


def list_functions(code: Code, unit: int | None) -> list[ListedFunction]:
    """Return a unit's functions. Those of the unit None are the ones without rows."""
    functions: dict[str, ListedFunction] = {}
    for index in code.pieces_by_unit.get(unit, []):
        piece = code.pieces[index]
        functions.setdefault(piece.name, ListedFunction(piece.name)).pieces.append(piece)
    for rows in () if unit is None else live_sequences(code, unit):
        piece_at = _PieceFinder(code.pieces, rows)
        for row in rows:
            name = piece_at.name_for(row)
            if name not in functions:
                functions[name] = ListedFunction(name)
            functions[name].rows.append(row)
    return list(functions.values())


def live_sequences(code: Code, unit: int) -> Iterator[list[ListedRow]]:
    table = code.table_of(unit)
    keys = dict(enumerate(map(code.keys.__getitem__, table.paths)))
    for number in range(len(table.list_sequences())):
        if not code.map.is_live(unit, number):
            continue
        rows = table.list_rows(number)
        ends = [row.address for row in (*rows[1:], rows[-1])]
        yield [
            ListedRow(
                address=row.address,
                size=max(end - row.address, 0),
                file=keys.get(row.file),
                line=row.line,
                column=row.column,
                flags=row.flags,
            )
            for row, end in zip(rows, ends, strict=True)
            if not row.flags & RowFlag.END_SEQUENCE.value
        ]


class _PieceFinder:
    """Gives the rows of one sequence to functions, by the rule of UnitTally.add_sequence."""

    def __init__(self, pieces: list[Piece], rows: list[ListedRow]) -> None:
        self._pieces = pieces
        self._end = rows[-1].address + rows[-1].size if rows else 0
        self._current: Piece | None = None

    def name_for(self, row: ListedRow) -> str:
        current = self._current
        if current is None or row.address >= current.end:
            index = bisect_right(self._pieces, row.address, key=lambda piece: piece.start) - 1
            if index >= 0 and row.address < min(self._pieces[index].end, self._end):
                self._current = self._pieces[index]
            elif current is not None and row.address > current.end:
                self._current = None
        return "" if self._current is None else self._current.name
