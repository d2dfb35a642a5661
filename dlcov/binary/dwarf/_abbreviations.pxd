cimport cython
from libc.stdint cimport int64_t, uint32_t, uint64_t

from dlcov.binary._buffers cimport Cursor, IntMap, Vector
from dlcov.binary.dwarf._forms cimport Encoding


cdef enum Tag:
    TAG_FORMAL_PARAMETER = 0x05
    TAG_LEXICAL_BLOCK = 0x0B
    TAG_MEMBER = 0x0D
    TAG_COMPILE_UNIT = 0x11
    TAG_SUBROUTINE_TYPE = 0x15
    TAG_INLINED_SUBROUTINE = 0x1D
    TAG_SUBPROGRAM = 0x2E
    TAG_VARIABLE = 0x34
    TAG_CALL_SITE = 0x48
    TAG_SKELETON_UNIT = 0x4A
    TAG_GNU_CALL_SITE = 0x4109


# The attributes that some figure needs, numbered densely. The rest are read into IGNORED.
cdef enum Slot:
    IGNORED
    NAME
    LINKAGE_NAME
    LOW_PC
    HIGH_PC
    RANGES
    LOCATION
    CONST_VALUE
    ABSTRACT_ORIGIN
    SPECIFICATION
    CALL_ORIGIN
    ALL_CALLS
    DECL_FILE
    DECL_LINE
    CALL_FILE
    CALL_LINE
    DECLARATION
    INLINE
    STMT_LIST
    COMP_DIR
    PRODUCER
    DWO_NAME
    DWO_ID
    ADDR_BASE
    STR_OFFSETS_BASE
    RNGLISTS_BASE
    LOCLISTS_BASE
    GNU_RANGES_BASE
    SLOT_COUNT


cdef struct Attribute:
    uint64_t constant  # of DW_FORM_implicit_const
    uint32_t form
    short slot
    short size  # or -1 if it varies


cdef struct Abbreviation:
    uint64_t code
    uint64_t tag
    bint has_children
    uint32_t slots  # a bit for each that it has
    size_t first_attribute
    size_t attribute_count
    int64_t size  # of all its attributes, or -1 if that varies


@cython.final
cdef class Abbreviations:
    cdef Vector entries, attributes
    cdef IntMap out_of_order
    cdef int read(self, Cursor* cursor, Encoding encoding) except -1
    cdef int read_attributes(self, Cursor* cursor, Encoding encoding, Abbreviation* out) except -1


cdef inline bint has(const Abbreviation* abbreviation, Slot slot) noexcept:
    return abbreviation.slots >> slot & 1
