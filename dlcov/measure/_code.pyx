"""Which sequences are live, and which of them owns each byte of each function."""

cimport cython
from libc.stdlib cimport qsort

from dlcov.binary._buffers cimport push
from dlcov.binary.dwarf._lines cimport LineTable, Sequence


@cython.final
cdef class CodeMap:
    """The code of a whole artifact. Add every unit's table in order, then call `settle`.

    `regions` are the executable sections and `pieces` the functions' ranges. Both ascend and do not
    overlap.
    """

    def __init__(self, regions, list pieces, bint linked):
        self.pieces = pieces
        self.linked = linked
        self.first_claims = []
        self.claims = Vector(sizeof(Claim))
        self.owned = Vector(sizeof(Owned))
        self.regions = Vector(sizeof(Interval))
        self.parts = Vector(sizeof(Part))
        for region in regions:
            (<Interval*>push(self.regions))[0] = Interval(region.start, region.end)
        for piece in pieces:
            (<Part*>push(self.parts))[0] = Part(piece.start, piece.end, 0, NO_UNIT)

    cdef bint holds_code(self, uint64_t start, uint64_t end) except -1:
        """Tell whether a range starts in code. An empty one may sit at a section's very end."""
        cdef size_t count = count_up_to(self.regions, 0, self.regions.count, start)
        if count == 0:
            return False
        cdef uint64_t limit = (<Interval*>item(self.regions, count - 1)).end
        return start < limit or end == limit

    def add(self, LineTable table not None, int64_t live_at_zero):
        """Take the next unit's sequences. Of those at address 0, only the one named is live."""
        cdef Sequence* sequence
        cdef int64_t index, unit = len(self.first_claims)
        cdef bint live
        self.first_claims.append(self.claims.count)
        for index in range(<int64_t>table.sequences.count):
            sequence = <Sequence*>item(table.sequences, index)
            # Judged by its start alone: a dead sequence can be long enough to reach real code.
            live = self.holds_code(sequence.start, sequence.end)
            if sequence.base == 0:
                live = live and index == live_at_zero
            elif sequence.base > sequence.start:
                live = False  # it was put at -1, and wrapped around
            (<Claim*>push(self.claims))[0] = Claim(
                sequence.start, sequence.end, sequence.end, unit, live
            )

    def settle(self):
        """Share out the bytes. Return, by unit, where its sequences run into earlier ones."""
        cdef Vector order = Vector(sizeof(Claim*))
        cdef Claim* claim
        cdef Claim previous = Claim(0, 0, 0, NO_UNIT, False)
        cdef uint64_t reached = 0
        overlaps = {}
        for index in range(self.claims.count):
            claim = <Claim*>item(self.claims, index)
            if claim.live and claim.start < claim.end:
                (<Claim**>push(order))[0] = claim
        if order.count:
            qsort(order.items, order.count, sizeof(Claim*), compare_claims)
        for index in range(order.count):
            claim = (<Claim**>item(order, index))[0]
            # A linker that folds functions or picks one COMDAT copy points all at the same code.
            folded = claim.start == previous.start and claim.end == previous.end
            folded = folded and (self.linked or claim.unit != previous.unit)
            if claim.start < reached and not folded:
                overlaps.setdefault(claim.unit, []).append(claim.start)
            claim.owned_from = min(max(claim.start, reached), claim.end)
            reached = max(reached, claim.end)
            previous = claim[0]
            self.cover(claim)
        return overlaps

    cdef int cover(self, const Claim* claim) except -1:
        cdef Part* part
        if claim.owned_from == claim.end:
            return 0
        (<Owned*>push(self.owned))[0] = Owned(claim.owned_from, claim.end, claim.unit)
        for index in range(first_part_after(self, claim.owned_from), self.parts.count):
            part = <Part*>item(self.parts, index)
            if part.start >= claim.end:
                break
            part.mapped += min(part.end, claim.end) - max(part.start, claim.owned_from)
            if part.unit == NO_UNIT:
                part.unit = claim.unit
        return 0

    cpdef int64_t unit_at(self, uint64_t address) except -2:
        """Return the unit whose rows describe an address, or -1."""
        cdef size_t count = count_up_to(self.owned, 0, self.owned.count, address)
        if count == 0:
            return NO_UNIT
        cdef Owned* owned = <Owned*>item(self.owned, count - 1)
        return owned.unit if address < owned.end else NO_UNIT

    def is_live(self, size_t unit, size_t sequence):
        return (<Claim*>item(self.claims, self.first_claims[unit] + sequence)).live

    def pieces_by_unit(self):
        """Return the indices of each unit's pieces. Those without rows are under None."""
        cdef int64_t unit
        found = {}
        for index in range(self.parts.count):
            unit = (<Part*>item(self.parts, index)).unit
            found.setdefault(None if unit == NO_UNIT else unit, []).append(index)
        return found


cdef int compare_claims(const void* left, const void* right) noexcept nogil:
    """Order by address, and at one address as the tables do."""
    cdef const Claim* first = (<const Claim**>left)[0]
    cdef const Claim* second = (<const Claim**>right)[0]
    if first.start != second.start:
        return 1 if first.start > second.start else -1
    return (first > second) - (first < second)
