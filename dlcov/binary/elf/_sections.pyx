"""The section table. A C++ library has tens of thousands of entries, one or more per function."""

cimport cython
from libc.stdint cimport uint32_t, uint64_t

from dlcov.binary._buffers cimport Cursor, View, read_uint, remaining, take

from dlcov.binary.errors import DamagedError


cdef enum:
    SHT_NULL = 0
    SHT_NOBITS = 8
    ALLOC_AND_EXECINSTR = 0x6


@cython.final
@cython.no_gc
cdef class Section:
    cdef readonly size_t number
    cdef readonly uint32_t name_offset, kind, link, info
    cdef readonly uint64_t flags, address, offset, size
    cdef readonly bint is_code, has_bytes


def read_sections(table, bint big_endian, size_t word_size):
    """Return a Section for each whole header in some bytes."""
    cdef View view = View(table, big_endian)
    cdef Cursor cursor = view.whole
    cdef Section section
    sections = []
    while remaining(&cursor) >= 16 + 6 * word_size:
        section = Section.__new__(Section)
        section.number = len(sections)
        section.name_offset = read_uint(&cursor, 4)
        section.kind = read_uint(&cursor, 4)
        section.flags = read_uint(&cursor, word_size)
        section.address = read_uint(&cursor, word_size)
        section.offset = read_uint(&cursor, word_size)
        section.size = read_uint(&cursor, word_size)
        section.link = read_uint(&cursor, 4)
        section.info = read_uint(&cursor, 4)
        take(&cursor, 2 * word_size)  # the alignment, and the size of an entry
        section.is_code = section.flags & ALLOC_AND_EXECINSTR == ALLOC_AND_EXECINSTR
        section.has_bytes = section.kind != SHT_NULL and section.kind != SHT_NOBITS
        sections.append(section)
    return sections


def check_sections(list sections, uint64_t file_size):
    """Refuse sections that do not fit in their file."""
    cdef Section section
    cdef uint64_t total = 0
    for section in sections:
        if section.is_code and section.address + section.size < section.address:
            raise DamagedError("a code section ends beyond the address space")
        if not section.has_bytes or section.size == 0:
            continue
        if section.offset > file_size or section.size > file_size - section.offset:
            raise DamagedError(
                f"truncated: section {section.number} runs past the file's {file_size:,} bytes"
            )
        # Many headers for the same bytes would multiply the work of reading them.
        total += section.size
        if total > 2 * file_size:
            raise DamagedError("its sections overlap")
