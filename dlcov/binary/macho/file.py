"""A Mach-O file's header, load commands and sections. macholib parses each record."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from macholib import mach_o  # type: ignore[import-untyped]
from msgspec import Struct

from dlcov.binary.contents import (
    Inflater,
    StoredSection,
    check_overlap,
    check_section_count,
    joined,
    part_of,
    stored_section,
)
from dlcov.binary.errors import DamagedError
from dlcov.binary.facts import Bytes, Segment, Slice, Span, Symbol
from dlcov.binary.labels import with_sizes
from dlcov.binary.macho._symbols import SymbolTable
from dlcov.binary.objectfile import Processor, Region
from dlcov.text import text_of

_CODE_ATTRIBUTES = 0x80000400  # S_ATTR_PURE_INSTRUCTIONS and S_ATTR_SOME_INSTRUCTIONS
_ZEROFILL_TYPES = (0x01, 0x0C, 0x12)
_RELOCATION_SIZE = 8
_PROCESSORS = {
    7: "i386",
    12: "arm",
    18: "ppc",
    0x1000007: "x86_64",
    0x100000C: "aarch64",
    0x1000012: "ppc64",
    0x200000C: "aarch64",
}
#: How lipo names an architecture.
_TYPE_NAMES = _PROCESSORS | {0x100000C: "arm64", 0x200000C: "arm64_32"}
_SUBTYPE_NAMES = {
    (12, 6): "armv6",
    (12, 9): "armv7",
    (12, 11): "armv7s",
    (12, 12): "armv7k",
    (0x1000007, 8): "x86_64h",
    (0x100000C, 2): "arm64e",
}
_SUBTYPE_MASK = 0xFFFFFF
#: A section's name has room for 16 characters.
_CUT_NAMES = {
    ".debug_str_offs": ".debug_str_offsets",
    ".zdebug_str_off": ".zdebug_str_offsets",
    ".zdebug_line_st": ".zdebug_line_str",
    ".zdebug_loclist": ".zdebug_loclists",
    ".zdebug_rnglist": ".zdebug_rnglists",
}
#: No processor has more address bits, and sums of such addresses cannot overflow.
MAX_ADDRESS = 2**64 - 2**16


class Section(Struct, frozen=True):
    number: int  # from 1, as symbols count them
    name: str  # "__text"
    span: Span
    is_code: bool
    data: memoryview  # empty if the file does not hold its bytes
    relocations: memoryview


def _parse(layout: Any, data: memoryview, offset: int, order: str, what: str) -> Any:
    return layout.from_str(bytes(part_of(data, offset, layout._size_, what)), _endian_=order)


def _name(field: bytes) -> str:
    return text_of(field.partition(b"\0")[0])


def _architecture(cpu: int, subtype: int) -> str:
    plain = _TYPE_NAMES.get(cpu, f"cpu-{cpu:x}")
    return _SUBTYPE_NAMES.get((cpu, subtype & _SUBTYPE_MASK), plain)


def architectures(data: memoryview) -> list[Slice]:
    """Return the files inside a fat one."""
    header = _parse(mach_o.fat_header, data, 0, ">", "fat header")
    layout = mach_o.fat_arch if header.magic == mach_o.FAT_MAGIC else mach_o.fat_arch64
    slices = []
    seen = Counter[str]()
    for index in range(header.nfat_arch):
        entry = _parse(layout, data, header._size_ + index * layout._size_, ">", "fat header")
        name = _architecture(int(entry.cputype), entry.cpusubtype)
        part_of(data, entry.offset, entry.size, f"{name} slice")
        seen[name] += 1
        name += f"#{seen[name]}" if seen[name] > 1 else ""
        slices.append(Slice(name, int(entry.offset), int(entry.size)))
    check_overlap(sum(found.size for found in slices), len(data))
    return slices


class MachOFile:
    """A file of one architecture, whose sections all lie inside it."""

    def __init__(self, data: memoryview) -> None:
        self.data = data
        magic = bytes(part_of(data, 0, 4, "header"))
        big_endian = magic[0] == 0xFE
        self._order = ">" if big_endian else "<"
        self.word_size = 8 if 0xCF in magic else 4
        layout = mach_o.mach_header_64 if self.word_size == 8 else mach_o.mach_header
        self._header = self._parse(layout, data, 0, "header")
        self.file_type = int(self._header.filetype)
        cpu = int(self._header.cputype)
        name = _PROCESSORS.get(cpu, _architecture(cpu, 0))
        self.processor = Processor(name, big_endian, tags_addresses=name == "arm")
        self.cpu = cpu
        self.uuid = ""
        #: Without __PAGEZERO, so that the first holds the header.
        self.segments: list[Segment] = []
        self.sections: list[Section] = []
        self._symtab: Any = None
        self._inflater = Inflater(len(data))
        self._loaded: dict[str, Bytes] = {}
        self._read_commands()

    def _parse(self, layout: Any, data: memoryview, offset: int, what: str) -> Any:
        return _parse(layout, data, offset, self._order, what)

    def _commands(self) -> Iterator[tuple[int, memoryview]]:
        """Yield each load command's kind and what follows its size."""
        rest = part_of(self.data, self._header._size_, self._header.sizeofcmds, "load commands")
        for _ in range(self._header.ncmds):
            if len(rest) < mach_o.load_command._size_:
                raise DamagedError("it has fewer load commands than its header claims")
            command = self._parse(mach_o.load_command, rest, 0, "load command")
            if not command._size_ <= command.cmdsize <= len(rest):
                raise DamagedError(f"a load command has the invalid size {command.cmdsize:,}")
            yield command.cmd, rest[command._size_ : command.cmdsize]
            rest = rest[command.cmdsize :]

    def _record(self, layout: Any, command: memoryview, offset: int = 0) -> Any:
        if offset + layout._size_ > len(command):
            raise DamagedError("a load command is too short for what it describes")
        return self._parse(layout, command, offset, "load command")

    def _read_commands(self) -> None:
        for kind, command in self._commands():
            if kind == mach_o.LC_SEGMENT:
                self._read_segment(command, mach_o.segment_command, mach_o.section)
            elif kind == mach_o.LC_SEGMENT_64:
                self._read_segment(command, mach_o.segment_command_64, mach_o.section_64)
            elif kind == mach_o.LC_SYMTAB:
                self._symtab = self._record(mach_o.symtab_command, command)
            elif kind == mach_o.LC_UUID and any(command[:16]):
                self.uuid = command[:16].hex()
        sizes = (len(section.data) + len(section.relocations) for section in self.sections)
        check_overlap(sum(sizes), len(self.data))

    def _read_segment(self, command: memoryview, layout: Any, section_layout: Any) -> None:
        segment = self._record(layout, command)
        part_of(self.data, segment.fileoff, segment.filesize, f"segment {_name(segment.segname)}")
        if segment.filesize or _name(segment.segname) == "__TEXT":
            place = (segment.vmaddr, segment.fileoff, segment.filesize)
            self.segments.append(Segment(*map(int, place)))
        check_section_count(len(self.sections) + segment.nsects)
        for index in range(segment.nsects):
            offset = layout._size_ + index * section_layout._size_
            self.sections.append(self._section(self._record(section_layout, command, offset)))

    def _section(self, header: Any) -> Section:
        name = _name(header.sectname)
        is_code = bool(header.flags & _CODE_ATTRIBUTES)
        if is_code and header.addr + header.size > MAX_ADDRESS:
            raise DamagedError("a code section ends beyond the address space")
        # A dSYM keeps the headers of its program's sections, with offset 0.
        has_bytes = header.offset and header.flags & 0xFF not in _ZEROFILL_TYPES
        size = header.size if has_bytes else 0
        relocations = header.nreloc * _RELOCATION_SIZE
        return Section(
            number=len(self.sections) + 1,
            name=name,
            span=Span(int(header.addr), header.addr + header.size),
            is_code=is_code,
            data=part_of(self.data, header.offset if size else 0, size, f"section {name}"),
            relocations=part_of(
                self.data, header.reloff if relocations else 0, relocations, "relocations"
            ),
        )

    @property
    def base(self) -> int:
        """The address of the header, from which __unwind_info counts."""
        return self.segments[0].address if self.segments else 0

    @cached_property
    def code_regions(self) -> list[Region]:
        code = (section for section in self.sections if section.is_code)
        regions = [Region(section.span, section.number, section.data) for section in code]
        return sorted(regions, key=lambda region: region.span)

    def code_in(self, span: Span) -> memoryview:
        """Return the bytes at some addresses, the first of which must be in a code section."""
        regions = self.code_regions
        region = regions[bisect_right(regions, span.start, key=lambda at: at.span.start) - 1]
        return region.code[span.start - region.span.start : span.end - region.span.start]

    @cached_property
    def code_symbols(self) -> list[Symbol]:
        """Every symbol in code, as the file spells it. Each runs up to the next."""
        spans = {section.number: section.span for section in self.sections if section.is_code}
        return with_sizes(self.symbols.in_sections(spans), (), self.code_regions)

    @cached_property
    def debug_map(self) -> dict[bytes, list[list[Symbol]]]:
        return self.symbols.debug_map()

    @cached_property
    def debug_sections(self) -> dict[str, list[tuple[Section, StoredSection]]]:
        """By DWARF's name for them."""
        found: dict[str, list[tuple[Section, StoredSection]]] = {}
        for section in self.sections:
            if section.name.startswith(("__debug_", "__zdebug_")):
                name = "." + section.name.removeprefix("__")
                stored = stored_section(_CUT_NAMES.get(name, name), section.data)
                plain = stored.name.replace(".zdebug_", ".debug_")
                found.setdefault(plain, []).append((section, stored))
        return found

    def load(self, name: str) -> Bytes:
        if name not in self._loaded:
            parts = [
                self.relocated(section, self._inflater.contents(stored))
                for section, stored in self.debug_sections.get(name, [])
            ]
            self._loaded[name] = joined(name, parts)
        return self._loaded[name]

    def relocated(self, section: Section, data: Bytes) -> Bytes:
        """Return a section's bytes with the object's own addresses in them.

        They are there already, but for a relocation that names a symbol and not a section.
        """
        if self.file_type != mach_o.MH_OBJECT or not section.relocations:
            return data
        return self.symbols.relocate(data, section.relocations, self.processor.name)

    @cached_property
    def symbols(self) -> SymbolTable:
        entries = names = memoryview(b"")
        if self._symtab is not None:
            size = self._symtab.nsyms * (8 + self.word_size)
            entries = part_of(self.data, self._symtab.symoff, size, "symbol table")
            names = part_of(self.data, self._symtab.stroff, self._symtab.strsize, "string table")
        return SymbolTable(entries, names, self.processor.big_endian, self.word_size)
