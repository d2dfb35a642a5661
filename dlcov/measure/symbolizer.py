"""From an address to its row, its function, and the calls that were inlined there."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import cache, cached_property

from dlcov.binary.demangle import demangle
from dlcov.binary.dwarf._inlines import instances
from dlcov.binary.facts import Instance, Span, Symbol
from dlcov.measure.code import Code
from dlcov.measure.listing import ListedRow, live_sequences
from dlcov.measure.pieces import Piece, base_name
from dlcov.model.located import SourceFrame

#: A subprogram, then each inlined call inside the one before.
Chain = tuple[Instance, ...]


class Symbolizer:
    """Reads a unit's rows and DIEs only when an address in it is asked for."""

    def __init__(self, code: Code) -> None:
        self.code = code
        #: The MD5 of each source that a unit read so far names, where it has one.
        self.checksums: dict[str, str] = {}
        self._unit = cache(lambda index: _UnitIndex(self, index))

    def piece_at(self, address: int) -> Piece | None:
        pieces = self.code.pieces
        index = bisect_right(pieces, address, key=lambda piece: piece.start) - 1
        return pieces[index] if index >= 0 and address < pieces[index].end else None

    def symbol_at(self, address: int) -> Symbol | None:
        """Return the function symbol around an address. A stripped file has none."""
        piece = self.piece_at(address)
        return piece.symbol if piece is not None and piece.symbol.address in self.symbols else None

    @cached_property
    def symbols(self) -> dict[int, list[Symbol]]:
        """By address. A function may have several names."""
        found: dict[int, list[Symbol]] = {}
        for symbol in self.code.image.functions:
            found.setdefault(symbol.address, []).append(symbol)
        return found

    def is_code(self, address: int) -> bool:
        region = self.code.image.region_at(address)
        return region is not None and address < region.span.end

    def _unit_at(self, address: int) -> "_UnitIndex | None":
        index = self.code.map.unit_at(address) if self.is_code(address) else -1
        return None if index < 0 else self._unit(index)

    def source_at(self, address: int) -> str | None:
        """Return the key of the source whose compile made the code at an address."""
        unit = self._unit_at(address)
        return None if unit is None else unit.source

    def row_at(self, address: int) -> ListedRow | None:
        unit = self._unit_at(address)
        rows = [] if unit is None else unit.rows_in(Span(address, address + 1))
        return rows[-1] if rows else None

    def rows_of(self, piece: Piece) -> list[ListedRow]:
        """Return the rows that own bytes of a piece, by address."""
        unit = self._unit_at(piece.start) or self._unit_at(piece.end - 1)
        return [] if unit is None else unit.rows_in(Span(piece.start, piece.end))

    def chain_at(self, address: int) -> Chain:
        unit = self._unit_at(address)
        return () if unit is None else unit.chain_at(address)

    def frames_at(self, address: int) -> list[SourceFrame]:
        """Return the frames, innermost first. As in llvm-symbolizer, a symbol names the last."""
        unit, row, chain = self._unit_at(address), self.row_at(address), self.chain_at(address)
        file, line = (None, 0) if row is None else (row.file, row.line)
        frames = []
        for call in reversed(chain[1:]):
            frames.append(_frame(call.name, file, line))
            file = (
                None if unit is None or call.call_file is None else unit.files.get(call.call_file)
            )
            line = call.call_line
        name = self._outermost_name(address, chain[0].name if chain else "")
        return [*frames, _frame(name, file, line)] if name or row is not None else []

    def _outermost_name(self, address: int, described: str) -> str:
        symbol = self.symbol_at(address)
        if symbol is None:
            return described
        aliases = (alias.name for alias in self.symbols[symbol.address])
        return next((name for name in aliases if base_name(name) == described), symbol.name)


def _frame(name: str, file: str | None, line: int) -> SourceFrame:
    return SourceFrame(demangle(name) or None, file, line or None, name or None)


class _UnitIndex:
    def __init__(self, symbolizer: Symbolizer, index: int) -> None:
        self._symbolizer = symbolizer
        self._code = symbolizer.code
        self._index = index
        self._unit = self._code.dwarf.units[index]
        self._calls = cache(_InlinedCalls)
        table = self._code.dwarf.table(self._unit)
        self.files = dict(enumerate(map(self._code.keys.__getitem__, table.paths)))
        for number, md5 in table.checksums.items():
            symbolizer.checksums[self.files[number] or ""] = md5

    @cached_property
    def source(self) -> str | None:
        for root in self._unit.roots:
            whole = self._code.dwarf.complete(root)
            return self._code.keys.of_unit(root.directory or whole.directory, whole.name)
        return None

    @cached_property
    def _rows(self) -> list[ListedRow]:
        """Where a linker folded functions, the first sequence at an address owns it."""
        sequences = sorted(
            filter(None, live_sequences(self._code, self._index)), key=lambda rows: rows[0].address
        )
        owners, reached = [], 0
        for row in (row for rows in sequences for row in rows):
            if row.size and row.address >= reached:
                owners.append(row)
                reached = row.address + row.size
        return owners

    def rows_in(self, span: Span) -> list[ListedRow]:
        first = bisect_right(self._rows, span.start, key=lambda row: row.address + row.size)
        return self._rows[first : bisect_left(self._rows, span.end, key=lambda row: row.address)]

    @cached_property
    def _subprograms(self) -> list[tuple[Span, Instance]]:
        by_start: dict[int, tuple[Span, Instance]] = {}
        for root in self._unit.roots:
            for function in instances(self._code.dwarf.complete(root)):
                if self._is_live(function):
                    for span in function.spans:
                        by_start.setdefault(span.start, (span, function))
            self._code.dwarf.release(root)
        return [by_start[start] for start in sorted(by_start)]

    def _is_live(self, function: Instance) -> bool:
        start = function.spans[0].start
        if start == 0:
            return function.name == self._code.map.name_at_zero
        piece = self._symbolizer.piece_at(start)
        return piece is None or piece.start == start or not self._code.image.linked

    def chain_at(self, address: int) -> Chain:
        index = bisect_right(self._subprograms, address, key=lambda entry: entry[0].start) - 1
        if index < 0 or address >= self._subprograms[index][0].end:
            return ()
        return self._calls(self._subprograms[index][1]).chain_at(address)


class _InlinedCalls:
    """One subprogram, cut into stretches that have the same chain."""

    def __init__(self, function: Instance) -> None:
        chains = list(_chains(function))
        spans = (span for chain in chains for span in chain[-1].spans)
        self._starts = sorted({0}.union(*((span.start, span.end) for span in spans)))
        self._chains: list[Chain] = [(function,)] * len(self._starts)
        # A call comes after the one around it, and so is painted over it.
        for chain in chains[1:]:
            for span in chain[-1].spans:
                first, end = (bisect_left(self._starts, edge) for edge in (span.start, span.end))
                self._chains[first:end] = [chain] * (end - first)

    def chain_at(self, address: int) -> Chain:
        return self._chains[bisect_right(self._starts, address) - 1]


def _chains(function: Instance) -> Iterator[Chain]:
    pending: list[Chain] = [(function,)]
    while pending:
        chain = pending.pop()
        yield chain
        pending += ((*chain, call) for call in reversed(chain[-1].inlined))
