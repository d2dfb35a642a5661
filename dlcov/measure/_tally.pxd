cimport cython
from libc.stdint cimport int64_t, uint32_t, uint64_t

from dlcov.binary._buffers cimport IntMap, Vector
from dlcov.binary.dwarf._lines cimport LineTable, Row, Sequence
from dlcov.measure._code cimport Claim, CodeMap


cdef enum:
    RECENT_MARKS = 1021


cdef struct FileCounts:
    uint64_t located
    uint64_t line_zero
    uint64_t scope
    uint64_t covered
    uint64_t entry_value


@cython.final
cdef class UnitTally:
    cdef readonly list functions
    cdef readonly uint64_t bad_file_rows, backward_addresses
    cdef CodeMap code
    cdef int64_t unit
    cdef bint has_dead_code
    cdef dict slots_by_name
    cdef IntMap slots_by_part, groups_by_key, described
    cdef Vector counts, file_counts, groups, marks, line_zero_runs, table_files
    cdef uint64_t[<int>RECENT_MARKS] recent_marks

    cdef int64_t slot_named(self, str name) except -1
    cdef int64_t slot_of(self, size_t part) except -1
    cdef int64_t claim_subprogram(self, uint64_t address) except -2
    cdef FileCounts* counts_of_file(self, size_t file) except NULL
    cdef int add_sequence(self, LineTable table, const Sequence* rows, const Claim* claim) except -1
    cdef int add_line(self, int64_t slot, int64_t file, const Row* row, bint owned) except -1
    cdef int add_bytes(
        self, size_t part, uint64_t start, uint64_t end, int64_t file, uint32_t line
    ) except -1
    cdef dict finish_lines(self)
