cimport cython
from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t

from dlcov.binary._buffers cimport Vector

# The values of dlcov.binary.facts.RowFlag.
cdef enum:
    IS_STMT = 1
    END_SEQUENCE = 2
    PROLOGUE_END = 4
    EPILOGUE_BEGIN = 8
    BASIC_BLOCK = 16


cdef struct Row:
    uint64_t address
    uint32_t file
    uint32_t line
    uint32_t column
    uint8_t flags
    uint8_t has_discriminator


cdef struct Sequence:
    uint64_t base
    uint64_t start
    uint64_t end
    size_t first_row
    size_t row_count


@cython.final
cdef class LineTable:
    cdef readonly int version
    cdef readonly list paths
    cdef readonly dict checksums
    cdef readonly bint unterminated
    cdef Vector rows, sequences
    cdef list directories
    cdef bytes compilation_directory
    cdef uint64_t address_mask
    cdef size_t row_limit

    cpdef int add_directory(self, bytes name) except -1
    cpdef int add_file(self, bytes name, uint64_t directory, bytes md5) except -1
    cdef int append(self, const Row* row, uint64_t base) except -1
