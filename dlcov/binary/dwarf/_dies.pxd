cimport cython
from libc.stdint cimport int64_t, uint8_t, uint64_t

from dlcov.binary.dwarf._abbreviations cimport SLOT_COUNT, Abbreviation, Abbreviations, Attribute
from dlcov.binary._buffers cimport Cursor, Vector, item, lookup, read_uint, read_uleb, take
from dlcov.binary.dwarf._forms cimport Encoding, Value
from dlcov.binary.dwarf._moves cimport Moves


cdef struct Die:
    const Abbreviation* shape
    Value[<int>SLOT_COUNT] values  # only those that the shape has are set


cdef struct Declaration:
    const char* name  # NULL if it has none
    const char* linkage_name
    uint64_t file
    uint64_t line


@cython.final
cdef class DebugInfo:
    cdef readonly list units
    cdef public Moves moves  # None if the addresses need no translating
    cdef DebugInfo supplement
    cdef list views
    cdef dict abbreviations
    cdef Vector unit_starts
    cdef uint64_t address_mask
    cdef int64_t allowed
    cdef Cursor info, abbrev, strings, line_strings, string_offsets, addresses
    cdef Cursor ranges, range_lists, locations, location_lists

    cdef Cursor open_section(self, load, str name, bint big_endian) except *
    cdef int read_units(self, DwarfUnit skeleton) except -1
    cdef Abbreviations abbreviations_at(self, uint64_t offset, Encoding encoding)
    cdef DwarfUnit unit_at(self, uint64_t offset)


@cython.final
cdef class DwarfUnit:
    cdef readonly bint has_code
    cdef readonly bytes name, directory, producer, dwo_name
    cdef readonly object line_offset, dwo_id
    cdef readonly DebugInfo owner
    cdef readonly DwarfUnit skeleton
    cdef Abbreviations abbreviations
    cdef Encoding encoding
    cdef Cursor dies  # counts from the unit's header, and stands at its first DIE
    cdef uint64_t base_address, addresses_base, string_offsets_base
    cdef uint64_t range_lists_base, location_lists_base, split_ranges_base

    cdef bint read_header(self, uint64_t offset) except -1
    cdef int read_root(self) except -1
    cdef int read_bases(self, const Die* root) except -1
    cdef bytes root_string(self, const Die* root, int slot)


cdef int read_die(DwarfUnit unit, Cursor* cursor, const Abbreviation* shape, Die* out) except -1
cdef int spend(DebugInfo info, uint64_t size) except -1
cdef int unknown_abbreviation(uint64_t code) except -1
cdef int indexed_address(DwarfUnit unit, uint64_t index, uint64_t* out) except -1
cdef bint address_of(DwarfUnit unit, const Value* value, uint64_t* out) except -1
cdef DwarfUnit follow(DwarfUnit unit, const Value* reference, Cursor* out)
cdef DwarfUnit describe(DwarfUnit unit, const Die* die, Declaration* out)
cdef str name_of(DwarfUnit unit, const char* name)


cdef inline const Abbreviation* read_shape(DwarfUnit unit, Cursor* cursor) except? NULL:
    """Read the code that opens a DIE. Return NULL for the entry that ends a list of children."""
    cdef uint64_t code = read_uleb(cursor)
    if code == 0:
        return NULL
    cdef const Abbreviation* shape
    if code <= unit.abbreviations.entries.count:
        shape = <Abbreviation*>item(unit.abbreviations.entries, code - 1)
        if shape.code == code:
            return shape
    cdef int64_t index = lookup(unit.abbreviations.out_of_order, code)
    if index < 0:
        unknown_abbreviation(code)
    return <Abbreviation*>item(unit.abbreviations.entries, index)


cdef inline int skip_die(DwarfUnit unit, Cursor* cursor, const Abbreviation* shape) except -1:
    cdef Die ignored
    if shape.size < 0 or take(cursor, shape.size) == NULL:
        read_die(unit, cursor, shape, &ignored)
    return 0
