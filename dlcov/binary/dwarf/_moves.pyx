"""Where an object's code went, for DWARF that stayed behind with the object's own addresses."""

cimport cython

from dlcov.binary._buffers cimport push
from dlcov.binary.dwarf._lines cimport END_SEQUENCE, LineTable, Row


@cython.final
cdef class Moves:
    """Code that is in no move was discarded. Of two moves that overlap, the first holds."""

    def __init__(self, moves):
        cdef uint64_t reached = 0, start, destination
        self.moves = Vector(sizeof(Move))
        for move in sorted(moves):
            start, destination = move.span.start, move.destination
            if reached <= start < move.span.end:
                reached = move.span.end
                (<Move*>push(self.moves))[0] = Move(start, reached, destination - start)

    def apply(self, LineTable table not None):
        """Return a table with the rows at their new addresses, and a sequence for each move."""
        cdef LineTable moved = LineTable(table.version, b"", table.address_mask)
        moved.paths, moved.checksums = table.paths, table.checksums
        cdef Move* current = NULL
        cdef Move* move
        cdef Row row
        for index in range(table.rows.count):
            row = (<Row*>item(table.rows, index))[0]
            move = NULL if row.flags & END_SEQUENCE else move_at(self, row.address)
            if current != NULL and move != current:
                end_sequence(moved, current, row)
            if move != NULL:
                row.address += move.shift
                moved.append(&row, row.address)
            current = move
        return moved


cdef Move* move_at(Moves moves, uint64_t address) except? NULL:
    cdef size_t index = first_move_after(moves, address)
    if index == moves.moves.count:
        return NULL
    cdef Move* move = <Move*>item(moves.moves, index)
    return move if move.start <= address else NULL


cdef int end_sequence(LineTable table, const Move* move, Row following) except -1:
    """End a move's rows where the next row is, or where the move ends if that comes first."""
    if not following.flags & END_SEQUENCE:
        following.line = (<Row*>item(table.rows, table.rows.count - 1)).line
    if not move.start <= following.address < move.end:
        following.address = move.end
    following.address += move.shift
    following.flags = END_SEQUENCE
    return table.append(&following, 0)
