"""Which code has compact unwind information (Apple's compact_unwind_encoding.h)."""

import struct
from collections.abc import Iterator
from itertools import pairwise

from dlcov.binary.dwarf._frames import debug_frame_ranges, eh_frame_ranges
from dlcov.binary.errors import DamagedError
from dlcov.binary.facts import Bytes, Span
from dlcov.binary.macho.file import MachOFile

#: The bits of an encoding that say how to unwind. None of them is set for "no information".
_MODE = 0x0F000000
_HEADER = struct.Struct("<4xII8xII")
_PAGE_HEADER = struct.Struct("<IHH")
_PAGE_ENCODINGS = struct.Struct("<8xHH")
_INDEX_ENTRY = struct.Struct("<II4x")
_REGULAR_PAGE, _COMPRESSED_PAGE = 2, 3


def unwind_ranges(file: MachOFile) -> list[Span]:
    size, big_endian = file.word_size, file.processor.big_endian
    ranges = debug_frame_ranges(file.load(".debug_frame"), size, big_endian)
    for section in file.sections:
        if section.name == "__eh_frame":
            frames = file.relocated(section, section.data)
            ranges += eh_frame_ranges(frames, section.span.start, size, big_endian)
        elif section.name == "__compact_unwind":
            ranges += _object_ranges(file.relocated(section, section.data), size)
        elif section.name == "__unwind_info" and section.data:
            try:
                ranges += _linked_ranges(section.data, file.base)
            except (struct.error, IndexError) as error:
                raise DamagedError("its __unwind_info is invalid") from error
    return ranges


def _object_ranges(table: Bytes, word_size: int) -> Iterator[Span]:
    """An object has one entry for each function: its address, size and encoding, and two more."""
    entry = struct.Struct("<QII16x" if word_size == 8 else "<III8x")
    for start, size, encoding in entry.iter_unpack(table[: len(table) - len(table) % entry.size]):
        if encoding & _MODE:
            yield Span(start, start + size)


def _linked_ranges(table: memoryview, base: int) -> Iterator[Span]:
    """A linked file has an index of pages. Each entry of a page holds up to the next one."""
    common_at, common_count, index_at, index_count = _HEADER.unpack_from(table)
    common = struct.unpack_from(f"<{min(common_count, 256)}I", table, common_at)
    index = _INDEX_ENTRY.iter_unpack(table[index_at : index_at + index_count * _INDEX_ENTRY.size])
    allowed = len(table) // 4
    for (first, page_at), (end, _) in pairwise(index):
        entries = _page_entries(table[page_at:], first, common)
        allowed -= len(entries) + 1
        if allowed < 0:
            raise DamagedError("the pages of its __unwind_info overlap")
        for (start, encoding), (following, _) in pairwise([*entries, (end, 0)]):
            if encoding & _MODE:
                yield Span(base + start, base + following)


def _page_entries(page: memoryview, first: int, common: tuple[int, ...]) -> list[tuple[int, int]]:
    """Return the offset of each entry's code from the header, and its encoding."""
    kind, entries_at, count = _PAGE_HEADER.unpack_from(page)
    if kind == _REGULAR_PAGE:
        return list(struct.iter_unpack("<II", page[entries_at : entries_at + 8 * count]))
    if kind != _COMPRESSED_PAGE:
        raise DamagedError(f"its __unwind_info has a page of the unknown kind {kind}")
    own_at, own_count = _PAGE_ENCODINGS.unpack_from(page)
    encodings = common + struct.unpack_from(f"<{min(own_count, 256)}I", page, own_at)
    words = struct.unpack_from(f"<{count}I", page, entries_at)
    return [(first + (word & 0xFFFFFF), encodings[word >> 24]) for word in words]
