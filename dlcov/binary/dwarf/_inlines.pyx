"""A unit's functions and inlined calls, with their addresses: what a backtrace is made of."""

from dlcov.binary._buffers cimport Cursor, Vector, item, remaining
from dlcov.binary.dwarf._abbreviations cimport *
from dlcov.binary.dwarf._dies cimport (
    Declaration, Die, DwarfUnit, describe, name_of, read_die, read_shape, skip_die,
)
from dlcov.binary.dwarf._ranges cimport Range, read_ranges

from dlcov.binary.errors import DamagedError
from dlcov.binary.facts import Instance, Span
from dlcov.binary.limits import MAX_DIE_DEPTH


def instances(DwarfUnit unit not None):
    """Return the unit's subprograms that have code, dead or live, with the calls inlined in each."""
    cdef Cursor cursor = unit.dies
    cdef Vector ranges = Vector(sizeof(Range))
    cdef const Abbreviation* shape
    cdef Die die
    cdef list found = []
    # For each open DIE, the list that an inlined call below it is added to.
    cdef list around = [[]]
    while remaining(&cursor):
        shape = read_shape(unit, &cursor)
        if shape == NULL:
            if len(around) > 1:
                around.pop()
            continue
        siblings = around[-1]
        if shape.tag == TAG_SUBPROGRAM or shape.tag == TAG_INLINED_SUBROUTINE:
            read_die(unit, &cursor, shape, &die)
            ranges.count = 0
            read_ranges(unit, &die, ranges)
            if ranges.count:
                instance = instance_of(unit, &die, ranges)
                (found if shape.tag == TAG_SUBPROGRAM else siblings).append(instance)
                siblings = instance.inlined
        else:
            skip_die(unit, &cursor, shape)
        if shape.has_children:
            if len(around) > MAX_DIE_DEPTH:
                raise DamagedError(f"its DIEs nest more than {MAX_DIE_DEPTH:,} deep")
            around.append(siblings)
    return found


cdef object instance_of(DwarfUnit unit, const Die* die, Vector ranges):
    cdef Declaration declared
    cdef Range* span
    spans = []
    for index in range(ranges.count):
        span = <Range*>item(ranges, index)
        spans.append(Span(span.start, span.end))
    describe(unit, die, &declared)
    return Instance(
        name_of(unit, declared.name if declared.linkage_name == NULL else declared.linkage_name),
        spans,
        die.values[<int>CALL_FILE].number if has(die.shape, CALL_FILE) else None,
        die.values[<int>CALL_LINE].number if has(die.shape, CALL_LINE) else 0,
        [],
    )
