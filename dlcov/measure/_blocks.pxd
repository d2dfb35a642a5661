cimport cython
from libc.stdint cimport int64_t, uint32_t, uint64_t

from dlcov.binary._buffers cimport Vector
from dlcov.binary.dwarf._abbreviations cimport Abbreviation
from dlcov.binary.dwarf._dies cimport Die, DwarfUnit


cdef enum:
    NO_BLOCK = -1


cdef struct Block:
    int64_t parent
    int64_t origin  # of the innermost function or inlined call that it is part of
    # The first range of the emitted function that it is part of.
    uint64_t entry
    uint64_t entry_end
    # Where that function makes the outermost inlined call around it. Line 0 if there is none.
    int64_t call_file
    uint32_t call_line


# From this address up to the next stretch, the innermost block is the same.
cdef struct BlockStretch:
    uint64_t start
    int64_t block


@cython.final
cdef class Blocks:
    cdef readonly bint has_location_lists
    cdef object file_index
    cdef Vector blocks, ranges, stretches

    cdef int64_t add(
        self, DwarfUnit unit, const Die* die, int64_t parent, int64_t origin, Vector ranges
    ) except -2
    cdef int note_variable(self, DwarfUnit unit, const Abbreviation* shape) except -1
    cdef int settle(self) except -1
    cdef int start_stretch(self, uint64_t start, int64_t block) except -1
    cdef int64_t block_at(self, uint64_t address, size_t* hint) except -2
