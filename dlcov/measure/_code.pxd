cimport cython
from libc.stdint cimport int64_t, uint64_t

from dlcov.binary._buffers cimport Vector, count_up_to, item


cdef enum:
    NO_UNIT = -1


cdef struct Interval:
    uint64_t start
    uint64_t end


cdef struct Part:
    uint64_t start
    uint64_t end
    uint64_t mapped  # how many of its bytes a live sequence covers
    int64_t unit  # the first unit with rows for it


cdef struct Claim:
    uint64_t start
    uint64_t end
    uint64_t owned_from  # earlier sequences own the bytes below this
    int64_t unit
    bint live


# Bytes that one unit's rows describe.
cdef struct Owned:
    uint64_t start
    uint64_t end
    int64_t unit


@cython.final
cdef class CodeMap:
    cdef readonly list pieces
    cdef public str name_at_zero  # of the live subprogram at address 0, if one is known
    cdef Vector regions, parts, claims, owned
    cdef list first_claims
    cdef bint linked

    cdef bint holds_code(self, uint64_t start, uint64_t end) except -1
    cpdef int64_t unit_at(self, uint64_t address) except -2
    cdef int cover(self, const Claim* claim) except -1


cdef inline size_t first_part_after(CodeMap code, uint64_t address) except? 0:
    """Return the index of the first part that ends above an address."""
    cdef size_t index = count_up_to(code.parts, 0, code.parts.count, address)
    if index and (<Part*>item(code.parts, index - 1)).end > address:
        return index - 1
    return index
