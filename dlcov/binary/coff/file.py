"""The headers and sections of a COFF object or a PE image, which share their tables."""

import base64
import binascii
import struct
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from msgspec import Struct

from dlcov.binary.coff.magic import PROCESSORS, is_big_object, is_image
from dlcov.binary.contents import check_overlap, check_section_count, part_of
from dlcov.binary.errors import DamagedError
from dlcov.binary.magic import HEAD_BYTES
from dlcov.binary.objectfile import Processor
from dlcov.text import text_of

_SIGNATURE_OFFSET = struct.Struct("<60xI")
_HEADER = struct.Struct("<HH4xIIHH")
_BIG_HEADER = struct.Struct("<6xH36xIII")
#: By the optional header's magic number: the image base, and how many directories follow.
_OPTIONAL_HEADERS = {
    b"\x0b\x01": struct.Struct("<28xI60xI"),
    b"\x0b\x02": struct.Struct("<24xQ76xI"),
}
_DIRECTORY = struct.Struct("<II")
_SECTION = struct.Struct("<8sIIIII4xH2xI")
_WORD = struct.Struct("<I")
_RELOCATION_SIZE = 10
_IMAGE_FILE_DLL = 0x2000
_SCN_CODE = 0x20000020  # CNT_CODE and MEM_EXECUTE
_SCN_MANY_RELOCATIONS = 0x01000000
_MAX_NAME_BYTES = 512
_MAX_IMAGE_BASE = 2**64 - 2**34


class Section(Struct, frozen=True, gc=False):
    number: int  # from 1, as symbols count them
    name: str
    offset_in_image: int  # its RVA; 0 in an object
    size: int
    is_code: bool
    data: memoryview  # empty if the file does not hold its bytes
    relocations: memoryview


class _Header(NamedTuple):
    machine: int
    section_count: int
    symbols_at: int
    symbol_count: int
    optional_header_size: int = 0
    flags: int = 0


class CoffFile:
    """A file whose headers are sound and whose sections all lie inside it."""

    def __init__(self, data: memoryview) -> None:
        self.data = data
        head = bytes(data[:HEAD_BYTES])
        self.is_image, is_big = is_image(head), is_big_object(head)
        self.symbol_size = 20 if is_big else 18
        position = self._after_signature() if self.is_image else 0
        layout = _BIG_HEADER if is_big else _HEADER
        header = _Header(*self._unpack(layout, position, "header"))
        position += layout.size
        name = PROCESSORS.get(header.machine, f"machine-{header.machine:x}")
        self.processor = Processor(name, tags_addresses=name == "arm")
        self.is_dll = bool(header.flags & _IMAGE_FILE_DLL)
        self.image_base = 0
        self._directories: list[tuple[int, int]] = []
        if self.is_image:
            size = header.optional_header_size
            self._read_optional_header(part_of(data, position, size, "optional header"))
        self.symbols = self.strings = memoryview(b"")
        if header.symbols_at:
            self._read_symbol_table(header)
        check_section_count(header.section_count)
        size = header.section_count * _SECTION.size
        table = part_of(data, position + header.optional_header_size, size, "section table")
        self.sections = list(self._read_sections(table))
        sizes = (len(section.data) + len(section.relocations) for section in self.sections)
        check_overlap(sum(sizes), len(data))

    def _unpack(self, layout: struct.Struct, offset: int, what: str) -> tuple[int, ...]:
        return layout.unpack(part_of(self.data, offset, layout.size, what))

    def _after_signature(self) -> int:
        (offset,) = self._unpack(_SIGNATURE_OFFSET, 0, "DOS header")
        if bytes(part_of(self.data, offset, 4, "PE signature")) != b"PE\0\0":
            raise DamagedError("it has a DOS header, but no PE signature")
        return offset + 4

    def _read_optional_header(self, header: memoryview) -> None:
        layout = _OPTIONAL_HEADERS.get(bytes(header[:2]))
        if layout is None or len(header) < layout.size:
            raise DamagedError("its optional header is invalid")
        self.image_base, count = layout.unpack_from(header)
        if self.image_base > _MAX_IMAGE_BASE:
            raise DamagedError("its image ends beyond the address space")
        count = min(count, (len(header) - layout.size) // _DIRECTORY.size)
        self._directories = list(_DIRECTORY.iter_unpack(header[layout.size :][: count * 8]))

    def _read_symbol_table(self, header: _Header) -> None:
        size = header.symbol_count * self.symbol_size
        self.symbols = part_of(self.data, header.symbols_at, size, "symbol table")
        (length,) = self._unpack(_WORD, header.symbols_at + size, "string table")
        self.strings = part_of(self.data, header.symbols_at + size, length, "string table")

    def _read_sections(self, table: memoryview) -> Iterator[Section]:
        for index, fields in enumerate(_SECTION.iter_unpack(table)):
            name, size, address, stored, offset, relocations_at, count, flags = fields
            name = self._section_name(name.rstrip(b"\0"))
            # An image pads what it stores, and states the true size apart.
            size = size if self.is_image and size else stored
            data = part_of(self.data, offset, stored if offset else 0, f"section {name}")[:size]
            if self.is_image or not count:
                relocations_at = count = 0
            elif flags & _SCN_MANY_RELOCATIONS and count == 0xFFFF:
                # The first relocation holds their number, itself included.
                count = max(self._unpack(_WORD, relocations_at, "relocations")[0] - 1, 0)
                relocations_at += _RELOCATION_SIZE
            relocations = part_of(
                self.data, relocations_at, count * _RELOCATION_SIZE, "relocations"
            )
            is_code = bool(flags & _SCN_CODE)
            yield Section(index + 1, name, address, size, is_code, data, relocations)

    def _section_name(self, field: bytes) -> str:
        """A name of over 8 bytes is an offset into the string table: /DECIMAL or //BASE64."""
        if not field.startswith(b"/"):
            return text_of(field)
        try:
            if field.startswith(b"//"):
                offset = int.from_bytes(base64.b64decode(field[2:].rjust(8, b"A"), validate=True))
            else:
                offset = int(field[1:])
        except (binascii.Error, ValueError):
            return text_of(field)
        if not 0 <= offset < len(self.strings):
            if self.is_image and not self.strings:
                return text_of(field)  # the table was stripped
            raise DamagedError("the name of a section is outside the string table")
        return text_of(bytes(self.strings[offset : offset + _MAX_NAME_BYTES]).partition(b"\0")[0])

    @cached_property
    def by_name(self) -> dict[str, list[Section]]:
        """Sections that hold no code. As for a linker, .pdata$f and .pdata.f are in .pdata."""
        found: dict[str, list[Section]] = {}
        for section in self.sections:
            if not section.is_code:
                is_codeview = section.name.startswith(".debug$")
                name = section.name if is_codeview else section.name.partition("$")[0]
                name = name[:6] if name.startswith((".pdata.", ".xdata.")) else name
                found.setdefault(name.replace(".zdebug_", ".debug_"), []).append(section)
        return found

    def directory(self, index: int) -> memoryview:
        """Return one of an image's data directories. It is empty in a debug file."""
        offset, size = self._directories[index] if index < len(self._directories) else (0, 0)
        return self.at(offset)[:size]

    def at(self, offset_in_image: int) -> memoryview:
        """Return the bytes from an RVA to the end of its section."""
        index = bisect_right(self._image_offsets, offset_in_image) - 1
        if index < 0:
            return memoryview(b"")
        section = self._in_image_order[index]
        return section.data[offset_in_image - section.offset_in_image :]

    @cached_property
    def _in_image_order(self) -> list[Section]:
        return sorted(self.sections, key=lambda section: section.offset_in_image)

    @cached_property
    def _image_offsets(self) -> list[int]:
        return [section.offset_in_image for section in self._in_image_order]
