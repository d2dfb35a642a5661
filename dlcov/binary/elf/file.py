"""An ELF file's headers and the bytes of its sections.

pyelftools parses the headers that a file has one of. Its parser would take longer over a C++
library's section headers than measuring the library does, so those are read by compiled code.
"""

import struct
from collections.abc import Iterator
from functools import cache, cached_property
from typing import Any

from elftools.common.exceptions import ELFError
from elftools.construct import ConstructError
from elftools.elf.constants import P_FLAGS, SH_FLAGS, SHN_INDICES
from elftools.elf.structs import ELFStructs

from dlcov.binary.contents import (
    Inflater,
    StoredSection,
    check_section_count,
    compressed_section,
    part_of,
    stored_section,
)
from dlcov.binary.elf._sections import Section, check_sections, read_sections
from dlcov.binary.errors import DamagedError
from dlcov.binary.facts import Bytes, Segment, Span
from dlcov.text import text_of

SHT_NULL = 0
SHT_SYMTAB = 2
SHT_RELA = 4
SHT_DYNAMIC = 6
SHT_NOTE = 7
SHT_REL = 9
SHT_DYNSYM = 11
SHT_GROUP = 17
SHT_SYMTAB_SHNDX = 18
SHT_CREL = 0x40000014

_SECTION_HEADER_SIZES = {32: 40, 64: 64}
_KINDS_NOT_NAMED = frozenset((SHT_NULL, SHT_RELA, SHT_REL, SHT_GROUP, SHT_CREL))
#: Of the sections that a program loads, we look up only these by name.
_LOADED_NAMES = (b".interp\0", b".opd\0", b".eh_frame\0")
_COMPRESSION_HEADERS = {32: "II4x", 64: "I4xQ8x"}
#: No name that we look for is longer, and showing more of a name helps no one.
_MAX_NAME_BYTES = 512
_ADDRESS_SPACE = 2**64


@cache
def _structs(little_endian: bool, bits: int) -> Any:
    structs = ELFStructs(little_endian=little_endian, elfclass=bits)
    structs.create_basic_structs()
    structs.create_advanced_structs()
    return structs


class ElfFile:
    """A file whose headers are sound and whose sections all lie inside it."""

    def __init__(self, data: memoryview) -> None:
        self.data = data
        if len(data) < 6:
            raise DamagedError("truncated: the file ends in its ELF header")
        if bytes(data[:4]) != b"\x7fELF" or data[4] not in (1, 2) or data[5] not in (1, 2):
            raise DamagedError("the ELF header is invalid")
        self.bits = 32 * data[4]
        self.big_endian = data[5] == 2
        self.byte_order = ">" if self.big_endian else "<"
        self._structs = _structs(not self.big_endian, self.bits)
        self.header = self._parse(self._structs.Elf_Ehdr, 0, "ELF header")
        self.machine = str(self.header.e_machine)
        self.relocatable: bool = self.header.e_type == "ET_REL"
        self.sections = self._read_sections()
        self._inflater = Inflater(len(data))

    def _parse(self, layout: Any, offset: int, what: str) -> Any:
        try:
            return layout.parse(bytes(part_of(self.data, offset, layout.sizeof(), what)))
        except (ConstructError, ELFError) as error:
            raise DamagedError(f"its {what} is invalid") from error

    def _read_sections(self) -> list[Section]:
        start = self.header.e_shoff
        if start == 0:
            if self.relocatable:
                raise DamagedError("the object has no section table")
            return []
        entry_size = _SECTION_HEADER_SIZES[self.bits]
        if self.header.e_shentsize != entry_size:
            raise DamagedError(f"its section headers are {self.header.e_shentsize} bytes each")

        def read(count: int) -> list[Section]:
            table = part_of(self.data, start, count * entry_size, "section table")
            return read_sections(table, self.big_endian, self.bits // 8)

        # A count that the ELF header has no room for is in the first section's header.
        count = self.header.e_shnum or read(1)[0].size
        check_section_count(count)
        sections = read(count)
        check_sections(sections, len(self.data))
        return sections

    def section(self, number: int) -> Section:
        if number >= len(self.sections):
            raise DamagedError(f"it refers to section {number}, which is not there")
        return self.sections[number]

    @cached_property
    def _names(self) -> bytes:
        number = self.header.e_shstrndx
        if number == SHN_INDICES.SHN_XINDEX:
            number = self.section(0).link
        return bytes(self.raw(self.section(number)))

    def name_of(self, section: Section) -> str:
        start = section.name_offset
        return text_of(self._names[start : start + _MAX_NAME_BYTES].partition(b"\0")[0])

    @cached_property
    def by_name(self) -> dict[str, list[Section]]:
        """The sections that are known by their names. .zdebug_x is under .debug_x."""
        found: dict[str, list[Section]] = {}
        for section in self.sections:
            if section.is_code or section.kind in _KINDS_NOT_NAMED:
                continue
            is_loaded = section.flags & SH_FLAGS.SHF_ALLOC
            if not is_loaded or self._names.startswith(_LOADED_NAMES, section.name_offset):
                name = self.name_of(section).replace(".zdebug_", ".debug_")
                found.setdefault(name, []).append(section)
        return found

    @cached_property
    def code_sections(self) -> list[Section]:
        return [section for section in self.sections if section.is_code]

    def of_kind(self, kind: int) -> Iterator[Section]:
        return (section for section in self.sections if section.kind == kind)

    def _loads(self) -> Iterator[Any]:
        layout = self._structs.Elf_Phdr
        for index in range(self.header.e_phnum):
            offset = self.header.e_phoff + index * layout.sizeof()
            segment = self._parse(layout, offset, "program header")
            if segment.p_type == "PT_LOAD":
                yield segment

    def loaded_segments(self) -> list[Segment]:
        return [Segment(load.p_vaddr, load.p_offset, load.p_filesz) for load in self._loads()]

    def code_segments(self) -> Iterator[tuple[Span, memoryview]]:
        """Yield the addresses and the bytes of each executable segment."""
        for segment in self._loads():
            if segment.p_flags & P_FLAGS.PF_X:
                code = part_of(self.data, segment.p_offset, segment.p_filesz, "code segment")
                end = min(segment.p_vaddr + len(code), _ADDRESS_SPACE - 1)
                yield Span(segment.p_vaddr, end), code

    def raw(self, section: Section) -> memoryview:
        """Return a section as it is stored."""
        size = section.size if section.has_bytes else 0
        return self.data[section.offset : section.offset + size]

    def inflated_size(self, section: Section) -> int:
        return self._stored(section).size

    def contents(self, section: Section) -> Bytes:
        """Return a section, inflated if it is compressed."""
        return self._inflater.contents(self._stored(section))

    def _stored(self, section: Section) -> StoredSection:
        data = self.raw(section)
        if not (data and section.flags & SH_FLAGS.SHF_COMPRESSED):
            # Looking up a name takes time, and only a compressed section needs one.
            name = self.name_of(section) if bytes(data[:4]) == b"ZLIB" else ""
            return stored_section(name, data)
        name = self.name_of(section)
        layout = struct.Struct(self.byte_order + _COMPRESSION_HEADERS[self.bits])
        if len(data) < layout.size:
            raise DamagedError(f"{name} ends in its header")
        method, size = layout.unpack_from(data)
        return compressed_section(name, data[layout.size :], size, method)
