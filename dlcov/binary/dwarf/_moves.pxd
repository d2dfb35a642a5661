cimport cython
from libc.stdint cimport uint64_t

from dlcov.binary._buffers cimport Vector, count_up_to, item


cdef struct Move:
    uint64_t start
    uint64_t end
    uint64_t shift  # added to an address, and wraps around


@cython.final
cdef class Moves:
    cdef Vector moves


cdef inline size_t first_move_after(Moves moves, uint64_t address) except? 0:
    """Return the index of the first move that ends above an address."""
    cdef size_t count = count_up_to(moves.moves, 0, moves.moves.count, address)
    if count and address < (<Move*>item(moves.moves, count - 1)).end:
        return count - 1
    return count
