"""Abbreviation tables: the shapes of a unit's DIEs (DWARF 5, section 7.5.3)."""

cimport cython
from libc.stdint cimport UINT32_MAX

from dlcov.binary._buffers cimport push, read_byte, read_sleb, read_uleb, remaining
from dlcov.binary.dwarf._forms cimport FORM_IMPLICIT_CONST, fixed_size

from dlcov.binary.errors import DamagedError
from dlcov.binary.limits import MAX_DIE_ATTRIBUTES


cdef size_t attribute_limit = MAX_DIE_ATTRIBUTES

cdef enum:
    HIGHEST_ATTRIBUTE = 0x2133

cdef unsigned char[HIGHEST_ATTRIBUTE + 1] slot_of
for attribute, slot in {
    0x02: LOCATION,
    0x03: NAME,
    0x10: STMT_LIST,
    0x11: LOW_PC,
    0x12: HIGH_PC,
    0x1B: COMP_DIR,
    0x1C: CONST_VALUE,
    0x20: INLINE,
    0x25: PRODUCER,
    0x31: ABSTRACT_ORIGIN,
    0x3A: DECL_FILE,
    0x3B: DECL_LINE,
    0x3C: DECLARATION,
    0x47: SPECIFICATION,
    0x55: RANGES,
    0x58: CALL_FILE,
    0x59: CALL_LINE,
    0x6E: LINKAGE_NAME,
    0x72: STR_OFFSETS_BASE,
    0x73: ADDR_BASE,
    0x74: RNGLISTS_BASE,
    0x76: DWO_NAME,
    0x7A: ALL_CALLS,
    0x7F: CALL_ORIGIN,
    0x8C: LOCLISTS_BASE,
    # Vendors' forerunners of the standard attributes.
    0x2007: LINKAGE_NAME,
    0x2117: ALL_CALLS,
    0x2130: DWO_NAME,
    0x2131: DWO_ID,
    0x2132: GNU_RANGES_BASE,
    0x2133: ADDR_BASE,
}.items():
    slot_of[attribute] = slot


@cython.final
cdef class Abbreviations:
    """One table. Codes nearly always count up from 1; the others are found by hashing."""

    def __cinit__(self):
        self.entries = Vector(sizeof(Abbreviation))
        self.attributes = Vector(sizeof(Attribute))
        self.out_of_order = IntMap()

    cdef int read(self, Cursor* cursor, Encoding encoding) except -1:
        cdef Abbreviation* entry
        cdef uint64_t code
        while remaining(cursor):
            code = read_uleb(cursor)
            if code == 0:
                break
            if code != self.entries.count + 1:
                self.out_of_order.put(code, self.entries.count)
            entry = <Abbreviation*>push(self.entries)
            entry.code = code
            entry.tag = read_uleb(cursor)
            entry.has_children = read_byte(cursor) != 0
            self.read_attributes(cursor, encoding, entry)
        if cursor.overrun:
            raise DamagedError("an abbreviation table runs past the end of .debug_abbrev")
        return 0

    cdef int read_attributes(self, Cursor* cursor, Encoding encoding, Abbreviation* out) except -1:
        cdef Attribute* attribute
        cdef uint64_t name, form
        out.first_attribute = self.attributes.count
        while True:
            name = read_uleb(cursor)
            form = read_uleb(cursor)
            if name == 0 and form == 0:
                return 0
            if out.attribute_count == attribute_limit:
                raise DamagedError(f"a DIE has more than {attribute_limit} attributes")
            attribute = <Attribute*>push(self.attributes)
            attribute.form = min(form, <uint64_t>UINT32_MAX)
            attribute.slot = slot_of[name] if name <= HIGHEST_ATTRIBUTE else <int>IGNORED
            attribute.size = fixed_size(form, encoding)
            if form == FORM_IMPLICIT_CONST:
                attribute.constant = read_sleb(cursor)
            out.attribute_count += 1
            out.slots |= 1u << attribute.slot
            out.size = -1 if out.size < 0 or attribute.size < 0 else out.size + attribute.size
