"""A Mach-O file as an ObjectFile, with its DWARF from itself, its dSYM or its debug map."""

from functools import cached_property

from macholib import mach_o  # type: ignore[import-untyped]
from msgspec import structs

from dlcov.binary.errors import DamagedError, UnsupportedError
from dlcov.binary.facts import Binding, Bytes, DebugLinks, Move, Segment, Span, Symbol
from dlcov.binary.macho.debug_map import DebugMap, follow
from dlcov.binary.macho.file import MAX_ADDRESS, MachOFile
from dlcov.binary.macho.unwind import unwind_ranges
from dlcov.binary.objectfile import DebugSource, ObjectFile, ObjectFinder, Region
from dlcov.model.snapshot import Kind

#: An object's first section is at 0. It is moved up by this much, which keeps its alignment.
_OBJECT_BASE = 0x1000
_MH_KEXT_BUNDLE = 0xB
_KINDS = {
    mach_o.MH_OBJECT: Kind.OBJECT,
    mach_o.MH_EXECUTE: Kind.PROGRAM,
    mach_o.MH_PRELOAD: Kind.PROGRAM,
    mach_o.MH_DYLINKER: Kind.PROGRAM,
    mach_o.MH_DYLIB: Kind.SHARED_LIBRARY,
    mach_o.MH_BUNDLE: Kind.SHARED_LIBRARY,
    _MH_KEXT_BUNDLE: Kind.SHARED_LIBRARY,
}


class MachOImage(ObjectFile):
    container = "Mach-O"
    has_symbol_sizes = False
    link_keeps_line_tables = False

    def __init__(self, program: MachOFile, dsym: MachOFile | None, objects: ObjectFinder) -> None:
        self._program = program
        self._debug = dsym or program  # has the DWARF, and all the symbols
        self._objects = objects
        self.processor = program.processor
        self._shift = _OBJECT_BASE if program.file_type == mach_o.MH_OBJECT else 0

    @property
    def kind(self) -> Kind:
        if self._program.file_type == mach_o.MH_DSYM:
            # Only a program keeps the addresses below its header unmapped.
            return Kind.PROGRAM if self._program.base else Kind.SHARED_LIBRARY
        return _KINDS.get(self._program.file_type, Kind.OTHER)

    def section_sizes(self) -> dict[str, int]:
        named = self._debug.debug_sections.items()
        return {name: sum(stored.size for _, stored in sections) for name, sections in named}

    def load(self, name: str) -> Bytes:
        return self._debug.load(name)

    def debug_sources(self) -> list[DebugSource]:
        if not self._has_dwarf:
            return [
                DebugSource(source.load, [self._moved(move) for move in source.moves or ()])
                for source in self._debug_map.sources
            ]
        everything = Move(Span(0, MAX_ADDRESS), self._shift)
        return [DebugSource(self.load, [everything] if self._shift else None)]

    def _moved(self, move: Move) -> Move:
        """What `ld -r` makes is an object with a debug map."""
        return Move(move.span, move.destination + self._shift)

    @property
    def _has_dwarf(self) -> bool:
        return ".debug_line" in self._debug.debug_sections

    @cached_property
    def _debug_map(self) -> DebugMap:
        return follow(self._program, self._objects)

    def notes(self) -> list[str]:
        if self._has_dwarf:
            return []
        if self.linked and self.regions and not self._program.debug_map:
            return ["it has no debug map, and no dSYM with DWARF: built without -g, or stripped"]
        return self._debug_map.notes()

    @cached_property
    def regions(self) -> list[Region]:
        return [
            Region(self._shifted(region.span), region.number, region.code)
            for region in self._program.code_regions
        ]

    def _shifted(self, span: Span) -> Span:
        return Span(span.start + self._shift, span.end + self._shift)

    def name_of(self, region: Region) -> str:
        assert region.number is not None
        return self._program.sections[region.number - 1].name

    @property
    def has_symbols(self) -> bool:
        return len(self._debug.symbols) > 0

    @cached_property
    def functions(self) -> list[Symbol]:
        """A name from source has an underscore before it. A local one with l is a label."""
        return [
            structs.replace(
                symbol, address=symbol.address + self._shift, name=symbol.name.removeprefix("_")
            )
            for symbol in self._debug.code_symbols
            if symbol.name and not (symbol.name[0] in "lL" and symbol.binding == Binding.LOCAL)
        ]

    @property
    def link_keeps_sizes(self) -> bool:
        return False

    @property
    def build_id(self) -> str:
        return self._program.uuid

    @property
    def segments(self) -> list[Segment]:
        return self._program.segments if self.linked else []

    def unwind_ranges(self) -> list[Span] | None:
        # A dSYM alone does not hold __unwind_info, and 32-bit Arm unwinds by its frame pointer.
        if self._program.file_type == mach_o.MH_DSYM or self.processor.name == "arm":
            return None
        try:
            return list(map(self._shifted, unwind_ranges(self._program)))
        except (DamagedError, UnsupportedError):
            return None  # its lines can be measured all the same

    def debug_links(self) -> DebugLinks:
        return DebugLinks(objects=[] if self._has_dwarf else list(self._program.debug_map))
