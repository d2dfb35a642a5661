"""Measuring one compilation unit."""

from dataclasses import dataclass, field
from functools import cache, partial
from typing import TYPE_CHECKING

import xxhash
from msgspec import structs

from dlcov.binary.dwarf._dies import DwarfUnit
from dlcov.binary.dwarf._lines import LineTable
from dlcov.binary.facts import Span
from dlcov.measure._breakpoints import BreakpointTable
from dlcov.measure._scopes import ScopeWalker
from dlcov.measure._tally import UnitTally
from dlcov.measure.code import Code
from dlcov.measure.locations import Location, frame_setup_size, prologues_of
from dlcov.measure.nesting import nested_functions
from dlcov.measure.pieces import Piece, merge_spans
from dlcov.measure.results import FileShare
from dlcov.model.snapshot import Defect
from dlcov.model.unit import Function, Origin, Unit
from dlcov.text import text_of

if TYPE_CHECKING:
    from dlcov.binary.instructions import Disassembler

#: Stands for the main file of a table that has neither a unit nor a file.
_UNNAMED = "<unnamed>"


@dataclass
class MeasuredUnit:
    unit: Unit
    shares: dict[str, FileShare] = field(default_factory=dict)
    checksums: dict[str, str] = field(default_factory=dict)
    histogram: list[int] = field(default_factory=list)
    producers: list[str] = field(default_factory=list)
    defects: list[Defect] = field(default_factory=list)
    #: Equal for a unit in an object and in whatever that object is linked into.
    fingerprint: int = 0
    locations: list[Location] = field(default_factory=list)  # only if they were asked for
    inlined_calls: int = 0
    #: The project's sources with code that the DWARF names by no real path: that path, by key.
    remapped: dict[str, str] = field(default_factory=dict)


def hash_of(text: str) -> int:
    return xxhash.xxh3_64_intdigest(text.encode())


class UnitMeter:
    """Measures the units of one artifact, in any order."""

    def __init__(self, code: Code) -> None:
        self._code = code
        self._foreign_files: dict[object, list[str | None]] = {}
        self._disassemblers: dict[bool, Disassembler] = {}

    def measure(self, index: int, with_locations: bool = False) -> MeasuredUnit:
        """`with_locations` gives its breakpoints' addresses, and no variables or line-0 facts."""
        code, source = self._code, self._code.dwarf.units[index]
        table = code.take_table(index)
        roots = [code.dwarf.complete(root) for root in source.roots]
        table_files = list(map(code.keys.__getitem__, table.paths))
        name = self._name(source.directory, roots, table_files)
        named = dict.fromkeys([name, *filter(None, table_files)])
        files = {key: number for number, key in enumerate(named)}
        numbers = [-1 if key is None else files.get(key, -1) for key in table_files]

        @cache
        def file_index(unit: DwarfUnit, number: int) -> int:
            if unit in roots:
                return numbers[number] if number < len(numbers) else -1
            key = self._foreign_file(unit, number)
            return -1 if key is None else files.setdefault(key, len(files))

        tally = UnitTally(code.map, index)
        tally.add_pieces(code.pieces_by_unit.get(index, []))
        tally.add_rows(table, numbers)
        walker = ScopeWalker(tally, file_index, code.options.variables and not with_locations)
        for root in roots:
            walker.walk(root)
        for root in source.roots:
            code.dwarf.release(root)
        histogram = walker.finish()
        keys = list(files)
        shares = {keys[number]: share for number, share in tally.finish().items()}
        producers = [text_of(root.producer) for root in roots if root.producer]
        if not with_locations:
            self._add_line_zero_facts(tally, index, table, name, producers)
        self._add_unwind(tally, index)
        origins = _placed_origins(tally, walker.origins)
        producer = "".join(producers)
        prologues = prologues_of(code.image, producer, walker.blocks.has_location_lists)
        breakpoints = BreakpointTable(
            table, tally, walker.blocks, prologues, partial(frame_setup_size, code.image)
        )
        unit = Unit(name, keys, origins, _in_order(tally.functions), breakpoints.exceptions())
        unit.nested = nested_functions(
            unit,
            partial(breakpoints.last_lines, walker.origins),
            walker.local_starts,
            is_rust="rustc" in producer,
        )
        return MeasuredUnit(
            unit=unit,
            locations=breakpoints.locations() if with_locations else [],
            shares=shares,
            checksums={table_files[number] or "": md5 for number, md5 in table.checksums.items()},
            histogram=histogram,
            remapped=code.keys.remapped(table.paths, shares),
            inlined_calls=walker.inlined_calls,
            producers=producers,
            defects=self._defects(index, name, table, tally),
            fingerprint=table.fingerprint() ^ hash_of("\0".join(filter(None, table_files))),
        )

    def measure_undescribed(self) -> MeasuredUnit:
        """Return the unit of the functions that have no rows."""
        tally = UnitTally(self._code.map, None)
        tally.add_pieces(self._code.pieces_by_unit.get(None, []))
        tally.finish()
        self._add_line_zero_facts(tally, None, LineTable(5, b"", 0), "", [])
        self._add_unwind(tally, None)
        return MeasuredUnit(Unit("", functions=_in_order(tally.functions)))

    def _add_unwind(self, tally: UnitTally, index: int | None) -> None:
        code = self._code
        if code.without_unwind is None:
            return
        own = code.without_unwind.intersection(code.pieces_by_unit.get(index, []))
        lacking = {code.pieces[number].name for number in own}
        for function in tally.functions:
            if function.code_bytes:
                function.has_unwind = function.name not in lacking

    def _name(self, directory: bytes, roots: list[DwarfUnit], files: list[str | None]) -> str:
        if roots and roots[0].name:
            return (
                self._code.keys.of_unit(directory or roots[0].directory, roots[0].name) or _UNNAMED
            )
        return next(filter(None, files), _UNNAMED)

    def _foreign_file(self, unit: DwarfUnit, number: int) -> str | None:
        """After LTO or dwz, a declaration is in another unit, and numbers that unit's files."""
        table = (unit.owner, unit.line_offset)
        if table not in self._foreign_files:
            paths = self._code.dwarf.paths_of(unit)
            self._foreign_files[table] = list(map(self._code.keys.__getitem__, paths))
        keys = self._foreign_files[table]
        return keys[number] if number < len(keys) else None

    def _defects(self, index: int, name: str, table: LineTable, tally: UnitTally) -> list[Defect]:
        source = self._code.dwarf.units[index]
        overlaps = self._code.overlaps.get(index, [])
        where = self._code.place_of(overlaps[0]) if overlaps else ""
        is_lost = source.line_offset is None and source.roots[0].line_offset is not None
        defects = [
            Defect("overlapping-sequences", name, len(overlaps), f"two sequences cover {where}"),
            Defect("bad-file-index", name, tally.bad_file_rows, "a row's file is not in the table"),
            Defect(
                "missing-end-sequence",
                name,
                int(table.unterminated),
                "the last sequence has no end_sequence",
            ),
            Defect(
                "decreasing-address",
                name,
                tally.backward_addresses,
                "a row's address is below that of the row before",
            ),
            Defect(
                "missing-line-table",
                name,
                int(is_lost and bool(source.sections.line_bytes)),
                "DW_AT_stmt_list points at no table",
            ),
        ]
        return [defect for defect in defects if defect.count]

    def _add_line_zero_facts(
        self, tally: UnitTally, index: int | None, table: LineTable, name: str, producers: list[str]
    ) -> None:
        """Count the calls at line 0 and, where the compiler gave reasons, the bytes of each."""
        code = self._code
        line_zero = tally.line_zero_spans()
        if not line_zero and not code.annotations.contributions:
            return
        pieces: dict[str, list[Piece]] = {}
        for number in code.pieces_by_unit.get(index, []):
            pieces.setdefault(code.pieces[number].name, []).append(code.pieces[number])
        for slot, spans in line_zero.items():
            function = tally.functions[slot]
            thumb = any(piece.symbol.tagged for piece in pieces.get(function.name, []))
            function.line_zero_calls = self._count_calls(spans, thumb)
        if not code.annotations.contributions:
            return
        whole_unit = any(code.explainer.covers_unit(name, producer) for producer in producers)
        mapped = merge_spans(
            Span(sequence.start, sequence.end)
            for number, sequence in enumerate(table.list_sequences())
            if index is not None and code.map.is_live(index, number)
        )
        for slot, function in enumerate(tally.functions):
            own = pieces.get(function.name, [])
            if whole_unit or code.explainer.covers(own):
                spans = sorted(line_zero.get(slot, []))
                function.annotated = code.explainer.account(function, own, spans, mapped)

    def _count_calls(self, spans: list[Span], thumb: bool) -> int:
        # Capstone is slow to import, and GCC's output, which has no line 0, never needs it.
        from dlcov.binary.instructions import Disassembler, can_disassemble

        image = self._code.image
        if not can_disassemble(image.processor):
            return 0
        if thumb not in self._disassemblers:
            self._disassemblers[thumb] = Disassembler(image.processor, thumb)
        runs = [bytes(image.code_in(span)) for span in spans]
        return self._disassemblers[thumb].count_calls(runs)


def _in_order(functions: list[Function]) -> list[Function]:
    """Sort by name, since a linker may reorder them, and leave out those with nothing to show."""
    kept = (
        function
        for function in functions
        if function.lines or function.variables or function.code_bytes
    )
    return sorted(kept, key=lambda function: function.name)


def _placed_origins(tally: UnitTally, declared: list[Origin]) -> list[Origin]:
    """Return the origins that have a line. A function without one starts where its rows do."""
    origins = [origin for origin in declared if origin.line]
    if len(origins) < len(declared):
        numbers = {origin: number for number, origin in enumerate(origins)}
        _renumber(tally.functions, [numbers.get(origin, -1) for origin in declared])
    unplaced = [
        slot
        for slot, function in enumerate(tally.functions)
        if function.origin < 0 and function.name
    ]
    for slot in sorted(unplaced, key=lambda slot: tally.functions[slot].name):
        origin = tally.origin_from_rows(slot)
        if origin is not None:
            tally.functions[slot].origin = len(origins)
            origins.append(origin)
    return origins


def _renumber(functions: list[Function], numbers: list[int]) -> None:
    for function in functions:
        if function.origin >= 0:
            function.origin = numbers[function.origin]
        function.inlined = [numbers[old] for old in function.inlined if numbers[old] >= 0]
        function.variables = [
            variable
            if numbers[variable.origin] == variable.origin
            else structs.replace(variable, origin=numbers[variable.origin])
            for variable in function.variables
        ]
