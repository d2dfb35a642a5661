"""An ELF file as an ObjectFile: its code laid out, and its debug sections relocated."""

from functools import cached_property

from msgspec import structs

from dlcov.binary.dwarf._frames import debug_frame_ranges, eh_frame_ranges
from dlcov.binary.elf._sections import Section
from dlcov.binary.elf._symbols import SymbolTable
from dlcov.binary.elf.arm_unwind import SHT_ARM_EXIDX, index_ranges
from dlcov.binary.elf.file import (
    SHT_CREL,
    SHT_DYNSYM,
    SHT_REL,
    SHT_RELA,
    SHT_SYMTAB,
    SHT_SYMTAB_SHNDX,
    ElfFile,
)
from dlcov.binary.elf.identity import build_id_of, debug_links_of, kind_of, processor_of
from dlcov.binary.elf.machines import SectionPlacement, machine_named
from dlcov.binary.errors import DamagedError, UnsupportedError
from dlcov.binary.facts import Binding, Bytes, DebugLinks, Segment, Span, Symbol
from dlcov.binary.limits import MAX_SECTION_BYTES
from dlcov.binary.objectfile import ObjectFile, Region
from dlcov.model.snapshot import Kind

#: Kept between an object's sections and below the first, so that no end is a start and none is 0.
_GAP = 4
_MAX_OBJECT_CODE = 2**48
_LTO_SECTIONS = (".gnu.lto_", ".llvm.lto")
_UNPLACED = SectionPlacement(0, False, False)


class ElfImage(ObjectFile):
    """`elf` has the symbols and the DWARF. If it is a debug file, `program` may have the code."""

    container = "ELF"

    def __init__(self, elf: ElfFile, program: ElfFile | None = None) -> None:
        self.elf = elf
        self.program = program or elf
        self.machine = machine_named(elf.machine)
        self.processor = processor_of(elf, self.machine.tags_addresses)
        self.linked = not elf.relocatable
        self._inflated: dict[int, Bytes] = {}
        self._loaded: dict[str, Bytes] = {}

    @property
    def kind(self) -> Kind:
        return kind_of(self.program)

    @property
    def build_id(self) -> str:
        return build_id_of(self.program)

    def debug_links(self) -> DebugLinks:
        return debug_links_of(self.elf)

    @property
    def link_keeps_sizes(self) -> bool:
        return not self.machine.relaxes

    @cached_property
    def is_lto(self) -> bool:
        return not self.linked and any(name.startswith(_LTO_SECTIONS) for name in self.elf.by_name)

    @cached_property
    def regions(self) -> list[Region]:
        if not self.elf.sections:
            found = [Region(span, None, code) for span, code in self.elf.code_segments()]
        else:
            found = []
            address = _GAP
            for section, code in zip(self.elf.code_sections, self._code(), strict=True):
                start = section.address if self.linked else address
                found.append(Region(Span(start, start + section.size), section.number, code))
                address += section.size + _GAP + -section.size % _GAP
            if not self.linked and address > _MAX_OBJECT_CODE:
                raise DamagedError("its code sections are impossibly large")
        return sorted(found, key=lambda region: region.span) if self.linked else found

    def _code(self) -> list[memoryview]:
        """Return each code section's bytes. Stripping renumbers sections but keeps their order."""
        sizes = [section.size for section in self.elf.code_sections]
        matches = [section.size for section in self.program.code_sections] == sizes
        holder = self.program if matches else self.elf
        return list(map(holder.raw, holder.code_sections))

    def name_of(self, region: Region) -> str:
        if region.number is None:
            return "(segment)"
        return self.elf.name_of(self.elf.sections[region.number])

    def section_sizes(self) -> dict[str, int]:
        named = self.elf.by_name.items()
        return {name: sum(map(self.elf.inflated_size, sections)) for name, sections in named}

    def notes(self) -> list[str]:
        if ".stab" in self.elf.by_name and ".debug_line" not in self.elf.by_name:
            # Older versions of avr-gcc write that for -g.
            return ["its debug info is stabs, and only DWARF is read: build with -gdwarf"]
        return []

    def load(self, name: str) -> Bytes:
        if name not in self._loaded:
            sections = self.elf.by_name.get(name, [])
            if sum(map(self.elf.inflated_size, sections)) > MAX_SECTION_BYTES:
                raise DamagedError(f"{name} is larger than {MAX_SECTION_BYTES >> 30} GiB")
            parts = [self._relocated(section) for section in sections]
            self._loaded[name] = parts[0] if len(parts) == 1 else b"".join(parts)
        return self._loaded[name]

    def _contents(self, section: Section) -> Bytes:
        if section.number not in self._inflated:
            self._inflated[section.number] = self.elf.contents(section)
        return self._inflated[section.number]

    def _relocated(self, section: Section) -> Bytes:
        data = self._contents(section)
        # A linked file may keep its relocations (--emit-relocs), but they have been applied.
        if self.linked or section.number not in self._relocations:
            return data
        if self._symbols is None:
            raise DamagedError("it has relocations but no symbol table")
        data = bytearray(data)
        for relocations in self._relocations[section.number]:
            self._symbols.relocate(data, self.elf.contents(relocations), relocations.kind)
        return data

    @cached_property
    def _relocations(self) -> dict[int, list[Section]]:
        found: dict[int, list[Section]] = {}
        for section in self.elf.sections:
            if section.kind in (SHT_RELA, SHT_REL, SHT_CREL):
                found.setdefault(section.info, []).append(section)
        return found

    def _placements(self) -> list[SectionPlacement]:
        placements = [_UNPLACED] * len(self.elf.sections)
        for region in self.regions:
            if region.number is not None:
                base = 0 if self.linked else region.span.start
                placements[region.number] = SectionPlacement(base, True, True)
        for section in self._descriptors:
            base = 0 if self.linked else self._descriptors_base
            placements[section.number] = SectionPlacement(base, True, False)
        for name, sections in self.elf.by_name.items():
            if name.startswith(".debug_") and not self.linked:
                offset = 0
                for section in sections:
                    placements[section.number] = SectionPlacement(offset, False, True)
                    offset += len(self._contents(section)) if len(sections) > 1 else 0
        return placements

    @cached_property
    def _symbol_section(self) -> Section | None:
        return next(self.elf.of_kind(SHT_SYMTAB), None)

    @property
    def has_symbols(self) -> bool:
        return self._symbol_section is not None

    @cached_property
    def _symbols(self) -> SymbolTable | None:
        return None if self._symbol_section is None else self._read_symbols(self._symbol_section)

    def _read_symbols(self, section: Section) -> SymbolTable:
        elf = self.elf
        extended = next(elf.of_kind(SHT_SYMTAB_SHNDX), None)
        return SymbolTable(
            elf.contents(section),
            b"" if extended is None else elf.raw(extended),
            self._placements(),
            self.machine,
            elf.big_endian,
            elf.bits // 8,
        )

    @cached_property
    def _symbol_names(self) -> Bytes:
        section = self._symbol_section
        return b"" if section is None else self.elf.contents(self.elf.section(section.link))

    def source_name_of(self, symbol: Symbol) -> str | None:
        if self._symbols is None or (self.linked and symbol.binding != Binding.LOCAL):
            return None
        return self._symbols.file_before(symbol.address | symbol.tagged, self._symbol_names) or None

    def source_names(self) -> list[str]:
        return [] if self._symbols is None else self._symbols.file_names(self._symbol_names)

    @cached_property
    def functions(self) -> list[Symbol]:
        """The sized function symbols of .symtab, each at the address of its first instruction."""
        symbols = [] if self._symbols is None else self._symbols.functions(self._symbol_names)
        if self._descriptors:
            symbols = self._through_descriptors(symbols)
        if self.machine.tags_addresses:
            symbols = [
                structs.replace(
                    symbol, address=symbol.address & ~1, tagged=bool(symbol.address & 1)
                )
                for symbol in symbols
            ]
        return symbols

    def address_of(self, name: str) -> int | None:
        """A stripped file still has the symbols that it exports."""
        exported = next(self.elf.of_kind(SHT_DYNSYM), None)
        if self.has_symbols or exported is None:
            return super().address_of(name)
        names = self.elf.contents(self.elf.section(exported.link))
        symbols = self._read_symbols(exported).functions(names)
        return next((symbol.address for symbol in symbols if symbol.name == name), None)

    @cached_property
    def _descriptors(self) -> list[Section]:
        """Under ppc64's first ABI a function's symbol names an entry of .opd, not its code."""
        return self.elf.by_name.get(".opd", [])[:1] if self.elf.machine == "EM_PPC64" else []

    @property
    def _descriptors_base(self) -> int:
        return self._descriptors[0].address if self.linked else 2 * _MAX_OBJECT_CODE

    def _through_descriptors(self, symbols: list[Symbol]) -> list[Symbol]:
        table = self.load(".opd") or ElfImage(self.program).load(".opd")
        resolved = []
        for symbol in symbols:
            offset = symbol.address - self._descriptors_base
            if 0 <= offset < len(table):
                entry = table[offset : offset + 8]
                address = int.from_bytes(entry, "big" if self.elf.big_endian else "little")
                symbol = structs.replace(symbol, address=address)
            resolved.append(symbol)
        return resolved

    def unwind_ranges(self) -> list[Span] | None:
        # A debug file alone does not hold the tables that are loaded, and BPF has none.
        has_code = any(region.code for region in self.regions)
        if not (has_code and self.program.sections) or self.elf.machine == "EM_BPF":
            return None
        program = self if self.program is self.elf else ElfImage(self.program)
        try:
            debug = self.load(".debug_frame") or program.load(".debug_frame")
            ranges = debug_frame_ranges(debug, self.elf.bits // 8, self.elf.big_endian)
            return ranges + program._loaded_unwind_ranges()
        except (DamagedError, UnsupportedError):
            return None  # its lines can be measured all the same

    def _loaded_unwind_ranges(self) -> list[Span]:
        def table(section: Section) -> tuple[int, Bytes]:
            return section.address if self.linked else 0, self._relocated(section)

        elf, ranges = self.elf, []
        for address, data in map(table, elf.by_name.get(".eh_frame", [])):
            ranges += eh_frame_ranges(data, address, elf.bits // 8, elf.big_endian)
        if elf.machine == "EM_ARM":
            ranges += index_ranges(self, map(table, elf.of_kind(SHT_ARM_EXIDX)))
        return ranges

    @property
    def segments(self) -> list[Segment]:
        return self.program.loaded_segments()
