"""Sets of line numbers, packed: ascending 32-bit numbers, the low byte first.

A large build has millions of lines, which are only ever united and counted.
"""

from libc.stdint cimport uint8_t, uint32_t, uint64_t

from dlcov.binary._buffers cimport (
    Cursor, View, item, push, read_uint, remaining, sort_from, write_uint,
)


cdef enum:
    WIDTH = 4

LINE_BYTES = WIDTH


def unite_lines(sets):
    """Return the union of some packed sets."""
    cdef Vector lines = Vector(sizeof(uint64_t))
    cdef Cursor cursor
    cdef View view
    for packed in sets:
        view = View(packed, False)
        cursor = view.whole
        while remaining(&cursor):
            (<uint64_t*>push(lines))[0] = read_uint(&cursor, WIDTH)
    sort_from(lines, 0)
    return pack_lines(lines, 0, lines.count)


cdef bytes pack_lines(Vector marks, size_t first, size_t end):
    """Pack the low halves of a run of 64-bit numbers. They ascend, and may repeat."""
    cdef Vector packed = Vector(WIDTH)
    cdef uint32_t line, previous = 0
    for index in range(first, end):
        line = <uint32_t>(<uint64_t*>item(marks, index))[0]
        if line != previous:
            write_uint(<uint8_t*>push(packed), WIDTH, line, False)
        previous = line
    return packed.items[:WIDTH * packed.count] if packed.count else b""
