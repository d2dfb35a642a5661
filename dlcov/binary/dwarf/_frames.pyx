"""Which code has call frame information.

This reads the headers of .debug_frame (DWARF 5, section 6.4.1) and of .eh_frame (Linux Standard Base
Core, "Exception Frames"). Each frame description entry (FDE) covers one range of code, and points to
a common information entry (CIE) that says how the range is encoded.
"""

from libc.stdint cimport int16_t, int32_t, int64_t, uint8_t, uint64_t

from dlcov.binary._buffers cimport (
    Cursor, IntMap, View, lookup, position, read_byte, read_initial_length, read_sleb, read_string,
    read_uint, read_uleb, remaining, seek, split,
)

from dlcov.binary.errors import DamagedError, UnsupportedError
from dlcov.binary.facts import Span


# DW_EH_PE_*. The low four bits give a pointer's width, and the high ones what it is relative to.
cdef enum:
    PE_NATIVE = 0x00
    PE_ULEB = 0x01
    PE_UDATA2 = 0x02
    PE_UDATA4 = 0x03
    PE_UDATA8 = 0x04
    PE_SIGNED = 0x08
    PE_SLEB = 0x09
    PE_SDATA2 = 0x0A
    PE_SDATA4 = 0x0B
    PE_SDATA8 = 0x0C
    PE_WIDTH = 0x0F
    PE_RELATIVE = 0x10


def eh_frame_ranges(data, uint64_t section_address, size_t address_size, bint big_endian):
    """Return the range of each FDE in an .eh_frame section that is loaded at an address."""
    return read_ranges(View(data, big_endian), True, section_address, address_size)


def debug_frame_ranges(data, size_t address_size, bint big_endian):
    """Return the range of each FDE in a .debug_frame section, those of discarded code included."""
    return read_ranges(View(data, big_endian), False, 0, address_size)


cdef list read_ranges(View view, bint is_eh, uint64_t section_address, size_t address_size):
    cdef Cursor cursor = view.whole, entry
    cdef IntMap encodings = IntMap()
    cdef uint8_t offset_size = 0
    cdef uint64_t length, id_at, common_at, start, size, place
    cdef int64_t encoding
    found = []
    while remaining(&cursor):
        length = read_initial_length(&cursor, &offset_size)
        id_at = position(&cursor)
        entry = split(&cursor, length)
        if cursor.overrun:
            raise DamagedError("a call frame entry runs past the end of its section")
        if length == 0:
            continue
        common_at = read_uint(&entry, 4 if is_eh else offset_size)
        if common_at == (0 if is_eh else ~(<uint64_t>0) >> (64 - 8 * offset_size)):
            continue  # a CIE
        if is_eh:
            common_at = id_at - common_at
        encoding = lookup(encodings, common_at)
        if encoding < 0:
            encoding = read_encoding(seek(view.whole, common_at), is_eh, address_size)
            encodings.put(common_at, encoding)
        place = section_address + position(&entry)
        start = read_pointer(&entry, encoding, address_size)
        size = read_pointer(&entry, encoding, address_size)
        if entry.overrun:
            raise DamagedError("a call frame entry ends in its address range")
        if encoding & ~PE_WIDTH == PE_RELATIVE:
            start += place
        elif encoding & ~PE_WIDTH:
            raise UnsupportedError(f"call frame pointers of kind {encoding:#x} are not supported")
        if address_size < 8:
            start &= 0xFFFFFFFFu
        if start < start + size:
            found.append(Span(start, start + size))
    return found


cdef int read_encoding(Cursor cursor, bint is_eh, size_t address_size) except -1:
    """Return how the FDEs of the CIE at a cursor encode their ranges."""
    cdef uint8_t offset_size = 0
    cdef uint64_t length = read_initial_length(&cursor, &offset_size)
    cdef Cursor entry = split(&cursor, min(length, <uint64_t>256))
    read_uint(&entry, 4 if is_eh else offset_size)
    cdef uint8_t version = read_byte(&entry)
    cdef const char* augmentation = read_string(&entry)
    if entry.overrun:
        raise DamagedError("a call frame entry points to no common entry")
    if version >= 4:
        address_size = read_byte(&entry)
        read_byte(&entry)  # the size of a segment selector
    if augmentation[0] != c"z":
        return {2: PE_UDATA2, 4: PE_UDATA4}.get(address_size, PE_UDATA8)
    read_uleb(&entry)  # the code alignment
    read_sleb(&entry)  # the data alignment
    if version == 1:  # the return address register
        read_byte(&entry)
    else:
        read_uleb(&entry)
    read_uleb(&entry)  # the length of what the letters after "z" announce
    for letter in (<bytes>augmentation)[1:]:
        if letter == c"R":
            return read_byte(&entry)
        if letter == c"P":
            read_pointer(&entry, read_byte(&entry), address_size)
        elif letter == c"L":
            read_byte(&entry)
    return PE_NATIVE


cdef uint64_t read_pointer(Cursor* cursor, uint8_t encoding, size_t address_size) except? 0:
    cdef uint8_t width = encoding & PE_WIDTH
    if width == PE_NATIVE or width == PE_SIGNED:
        return read_uint(cursor, address_size)
    if width == PE_ULEB:
        return read_uleb(cursor)
    if width == PE_SLEB:
        return read_sleb(cursor)
    if width == PE_UDATA2:
        return read_uint(cursor, 2)
    if width == PE_SDATA2:
        return <int16_t>read_uint(cursor, 2)
    if width == PE_UDATA4:
        return read_uint(cursor, 4)
    if width == PE_SDATA4:
        return <int32_t>read_uint(cursor, 4)
    if width == PE_UDATA8 or width == PE_SDATA8:
        return read_uint(cursor, 8)
    raise DamagedError(f"a call frame entry has the unknown pointer encoding {encoding:#x}")
