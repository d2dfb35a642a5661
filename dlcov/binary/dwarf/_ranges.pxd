from libc.stdint cimport uint64_t

from dlcov.binary._buffers cimport Vector
from dlcov.binary.dwarf._dies cimport Die, DwarfUnit
from dlcov.binary.dwarf._forms cimport Value


cdef struct Range:
    uint64_t start
    uint64_t end
    bint is_entry_value  # in a location list: the value is recovered from the caller


cdef int read_ranges(DwarfUnit unit, const Die* die, Vector out) except -1
cdef bint read_locations(DwarfUnit unit, const Value* location, Vector out) except -1
