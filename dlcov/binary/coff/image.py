"""A COFF or PE file as an ObjectFile: its code laid out, and its debug sections relocated."""

from collections.abc import Iterator
from functools import cached_property

from msgspec import structs

from dlcov.binary.coff._symbols import SymbolTable
from dlcov.binary.coff.codeview import has_codeview_lines, pdb_link
from dlcov.binary.coff.file import CoffFile, Section
from dlcov.binary.coff.unwind import PROLOGUE_BYTES, is_leaf, table_ranges
from dlcov.binary.contents import Inflater, StoredSection, joined, stored_section
from dlcov.binary.dwarf._frames import debug_frame_ranges, eh_frame_ranges
from dlcov.binary.errors import DamagedError, UnsupportedError
from dlcov.binary.facts import Bytes, DebugLinks, Segment, Span, Symbol
from dlcov.binary.labels import with_sizes
from dlcov.binary.objectfile import ObjectFile, Region
from dlcov.model.snapshot import Kind

#: Kept between an object's code sections and below the first, so that no end is a start.
_GAP = 16
#: Relocations are 32 bits wide.
_MAX_OBJECT_CODE = 2**32 - 1
_MAX_LINK_BYTES = 8192
_EXCEPTION_DIRECTORY = 3


class CoffImage(ObjectFile):
    """`file` has the symbols and the DWARF. If it is a debug file, `program` has the code."""

    container = "COFF"
    has_symbol_sizes = False

    def __init__(self, file: CoffFile, program: CoffFile) -> None:
        self._file = file
        self._program = program
        self.processor = program.processor
        self._inflater = Inflater(len(file.data))
        self._loaded: dict[str, Bytes] = {}

    @property
    def kind(self) -> Kind:
        if not self._program.is_image:
            return Kind.OBJECT
        return Kind.SHARED_LIBRARY if self._program.is_dll else Kind.PROGRAM

    def section_sizes(self) -> dict[str, int]:
        named = self._file.by_name.items()
        return {name: sum(_stored(part).size for part in parts) for name, parts in named}

    def load(self, name: str) -> Bytes:
        if name not in self._loaded:
            parts = [self._relocated(section) for section in self._file.by_name.get(name, [])]
            self._loaded[name] = joined(name, parts)
        return self._loaded[name]

    def _relocated(self, section: Section) -> Bytes:
        data = self._inflater.contents(_stored(section))
        if section.relocations:
            data = bytearray(data)
            self._symbols.relocate(data, section.relocations, self._bases[section.number - 1])
        return data

    @cached_property
    def _bases(self) -> list[int]:
        """Each section's address. In an object, data counts from the first section of its name."""
        file = self._file
        if file.is_image:
            return [file.image_base + section.offset_in_image for section in file.sections]
        bases = [0] * len(file.sections)
        address = _GAP
        for section in file.sections:
            if section.is_code:
                bases[section.number - 1] = address
                address += section.size + _GAP + -section.size % _GAP
        if address > _MAX_OBJECT_CODE:
            raise DamagedError("its code sections are impossibly large")
        for namesakes in file.by_name.values():
            offset = 0
            for section in namesakes:
                bases[section.number - 1] = offset
                offset += _stored(section).size
        return bases

    @cached_property
    def regions(self) -> list[Region]:
        code = {
            section.offset_in_image: section.data
            for section in self._program.sections
            if section.is_code and self._program is not self._file
        }
        found = [
            Region(
                Span(base, base + section.size),
                section.number,
                code.get(section.offset_in_image, section.data),
            )
            for section, base in zip(self._file.sections, self._bases, strict=True)
            if section.is_code
        ]
        return sorted(found, key=lambda region: region.span)

    def name_of(self, region: Region) -> str:
        assert region.number is not None
        return self._file.sections[region.number - 1].name

    @property
    def segments(self) -> list[Segment]:
        """An image is loaded at its base, headers first."""
        return [Segment(self._program.image_base, 0, 0)] if self.linked else []

    @cached_property
    def _symbols(self) -> SymbolTable:
        file = self._file
        sizes = [section.size if section.is_code else 0 for section in file.sections]
        return SymbolTable(
            file.symbols, file.strings, file.symbol_size, self._bases, sizes, self.processor.name
        )

    @property
    def has_symbols(self) -> bool:
        return bool(self._file.symbols)

    @cached_property
    def functions(self) -> list[Symbol]:
        symbols = with_sizes(self._symbols.functions(), self._symbols.boundaries(), self.regions)
        is_thumb = self.processor.name == "arm"
        return [
            structs.replace(symbol, name=self._undecorated(symbol.name), tagged=is_thumb)
            for symbol in symbols
            # .weak.f.default is the assembler's own name for the code of a weak f.
            if symbol.name and not symbol.name.startswith(".weak.")
        ]

    def _undecorated(self, name: str) -> str:
        """On i386 a name from source gets _ before it, or @ if the function is fastcall."""
        return name[1:] if self.processor.name == "i386" and name[0] in "_@" and name[1:] else name

    def source_names(self) -> list[str]:
        return [name.replace("\\", "/") for name in self._symbols.source_names()]

    @property
    def link_keeps_sizes(self) -> bool:
        return False

    @cached_property
    def is_lto(self) -> bool:
        names = self._file.by_name
        return not self.linked and any(name.startswith(".gnu.lto_") for name in names)

    @property
    def build_id(self) -> str:
        return pdb_link(self._program).guid

    def debug_links(self) -> DebugLinks:
        link = bytes(self.load(".gnu_debuglink")[:_MAX_LINK_BYTES])
        name = link.partition(b"\0")[0]
        # The checksum follows the name at the next multiple of four.
        checksum = link[len(name) // 4 * 4 + 4 :][:4]
        return DebugLinks(name, int.from_bytes(checksum, "little"))

    def unwind_ranges(self) -> list[Span] | None:
        if not any(region.code for region in self.regions):
            return None  # a debug file alone does not hold the tables that are loaded
        program = self if self._program is self._file else CoffImage(self._program, self._program)
        size = 4 if self.processor.name in ("i386", "arm") else 8
        try:
            ranges = debug_frame_ranges(self.load(".debug_frame"), size, False)
            return [*ranges, *program._loaded_unwind_ranges(size), *self._leaf_functions()]
        except (DamagedError, UnsupportedError):
            return None  # its lines can be measured all the same

    def _loaded_unwind_ranges(self, address_size: int) -> Iterator[Span]:
        file, name = self._file, self.processor.name
        # lld cuts the name of a section that is loaded to 8 characters.
        for section in (*file.by_name.get(".eh_frame", []), *file.by_name.get(".eh_fram", [])):
            address = self._bases[section.number - 1]
            yield from eh_frame_ranges(self._relocated(section), address, address_size, False)
        if file.is_image:
            table = file.directory(_EXCEPTION_DIRECTORY)
            yield from table_ranges(table, name, file.image_base, file.at)
        else:
            xdata = memoryview(self.load(".xdata") if name != "x86_64" else b"")
            yield from table_ranges(self.load(".pdata"), name, 0, lambda at: xdata[at:])

    def _leaf_functions(self) -> Iterator[Span]:
        for symbol in self.functions:
            entry = self.code_in(Span(symbol.address, symbol.address + PROLOGUE_BYTES))
            if is_leaf(self.processor.name, entry):
                yield Span(symbol.address, symbol.address + symbol.size)

    @cached_property
    def other_debug_format(self) -> str:
        pdb = pdb_link(self._program).name
        if pdb:
            return f"CodeView, in the PDB {pdb}"
        return "CodeView" if has_codeview_lines(self._program) else ""


def _stored(section: Section) -> StoredSection:
    return stored_section(section.name, section.data)
