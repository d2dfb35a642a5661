"""The variables that are in scope at given addresses, and whether each has a location there."""

from bisect import bisect_left

cimport cython
from libc.stdint cimport int64_t

from dlcov.binary._buffers cimport Cursor, Vector, item, remaining
from dlcov.binary.dwarf._abbreviations cimport *
from dlcov.binary.dwarf._dies cimport (
    Declaration, Die, DwarfUnit, describe, follow, name_of, read_die, read_shape, skip_die, spend,
)
from dlcov.binary.dwarf._ranges cimport Range, read_locations, read_ranges

from dlcov.measure.locations import Frame, VariableInScope


@cython.final
cdef class Scope:
    """A block that holds some of the addresses."""

    cdef list addresses  # ascending
    cdef dict frames  # by address, the frame that it is part of
    cdef dict located  # by the name of each variable, the addresses at which it has a location
    cdef dict entry_values  # by name, those of them at which it is an entry value
    cdef dict lines  # by name, where each is declared
    cdef set parameters
    cdef list nested  # see Frame


def frames_at(DwarfUnit unit not None, list addresses):
    """Return, by address, its function and the calls inlined there, innermost first.

    `addresses` ascend. Those that are in no function of the unit are left out.
    """
    cdef Cursor cursor = unit.dies
    cdef const Abbreviation* shape
    cdef Vector ranges = Vector(sizeof(Range))
    cdef Scope parent, scope
    cdef Die die
    cdef list around = [None], scopes = []
    cdef dict found = {}
    while remaining(&cursor):
        shape = read_shape(unit, &cursor)
        if shape == NULL:
            if len(around) > 1:
                around.pop()
            continue
        parent, scope = around[-1], None
        if shape.tag == TAG_SUBPROGRAM and (has(shape, LOW_PC) or has(shape, RANGES)):
            read_die(unit, &cursor, shape, &die)
            scope = enter(unit, &die, addresses, None, ranges, found)
        elif parent is None:
            skip_die(unit, &cursor, shape)
        elif shape.tag in (TAG_INLINED_SUBROUTINE, TAG_LEXICAL_BLOCK):
            read_die(unit, &cursor, shape, &die)
            scope = enter(unit, &die, parent.addresses, parent, ranges, found)
        elif is_variable(shape):
            read_die(unit, &cursor, shape, &die)
            add_variable(unit, &die, parent, ranges)
        else:
            skip_die(unit, &cursor, shape)
        if scope is not None and scope is not parent:
            scopes.append(scope)
        if shape.has_children:
            around.append(scope)
    for scope in reversed(scopes):
        for address in scope.addresses:
            scope.frames[address].variables += [
                VariableInScope(
                    name,
                    scope.lines[name],
                    address in located,
                    address in scope.entry_values[name],
                    name in scope.parameters,
                )
                for name, located in scope.located.items()
            ]
    return {address: frames[::-1] for address, frames in found.items()}


cdef Scope enter(
    DwarfUnit unit, const Die* die, list addresses, Scope parent, Vector ranges, dict found
):
    """Return the scope of a DIE's children, or None if it holds none of the addresses."""
    cdef Declaration declared
    cdef Scope scope
    cdef bint has_code = has(die.shape, LOW_PC) or has(die.shape, RANGES)
    if die.shape.tag == TAG_LEXICAL_BLOCK and not has_code:
        return parent
    ranges.count = 0
    read_ranges(unit, die, ranges)
    # A linker puts discarded functions at address 0, from where they can reach into real code.
    if parent is None and ranges.count and (<Range*>item(ranges, 0)).start == 0:
        return None
    inside = sorted(within(unit, ranges, addresses))
    if not inside:
        return None
    scope = Scope()
    scope.addresses, scope.located, scope.entry_values, scope.lines = inside, {}, {}, {}
    scope.parameters, scope.nested = set(), []
    if die.shape.tag == TAG_LEXICAL_BLOCK:
        scope.frames = parent.frames
    else:
        describe(unit, die, &declared)
        name = name_of(unit, declared.linkage_name if declared.linkage_name else declared.name)
        call_line = die.values[<int>CALL_LINE].number if has(die.shape, CALL_LINE) else None
        scope.frames = {address: Frame(name, call_line, [], scope.nested) for address in inside}
        for address, frame in scope.frames.items():
            if parent is None:
                found[address] = []
            found[address].append(frame)
    add_abstract_variables(unit, die, scope, ranges)
    return scope


cdef set within(DwarfUnit unit, Vector ranges, list addresses, bint entry_values=False):
    cdef Range* span
    cdef set inside = set()
    for index in range(ranges.count):
        span = <Range*>item(ranges, index)
        if entry_values and not span.is_entry_value:
            continue
        some = addresses[bisect_left(addresses, span.start) : bisect_left(addresses, span.end)]
        spend(unit.owner, len(some) // 8)
        inside.update(some)
    return inside


cdef int add_abstract_variables(
    DwarfUnit unit, const Die* die, Scope scope, Vector ranges
) except -1:
    """A debugger also shows the variables that an inlined copy leaves out, as optimized out."""
    cdef Cursor cursor
    cdef const Abbreviation* shape
    cdef Declaration declared
    cdef Die child
    cdef int64_t depth = 0
    if not has(die.shape, ABSTRACT_ORIGIN):
        return 0
    unit = follow(unit, &die.values[<int>ABSTRACT_ORIGIN], &cursor)
    while unit is not None and remaining(&cursor):
        shape = read_shape(unit, &cursor)
        if shape == NULL:
            depth -= 1
        else:
            spend(unit.owner, 1)
            read_die(unit, &cursor, shape, &child)
            if depth == 1 and is_variable(shape):
                add_variable(unit, &child, scope, ranges)
            elif depth > 1 and shape.tag == TAG_VARIABLE and die.shape.tag != TAG_LEXICAL_BLOCK:
                describe(unit, &child, &declared)
                if declared.name != NULL:
                    name = name_of(unit, declared.name)
                    scope.nested.append(VariableInScope(name, declared.line, False, False))
            depth += shape.has_children
        if depth <= 0:
            break
    return 0


cdef int add_variable(DwarfUnit unit, const Die* die, Scope scope, Vector ranges) except -1:
    cdef Declaration declared
    describe(unit, die, &declared)
    if declared.name == NULL:
        return 0
    name = name_of(unit, declared.name)
    located = scope.located.setdefault(name, set())
    entry_values = scope.entry_values.setdefault(name, set())
    scope.lines[name] = declared.line
    if die.shape.tag == TAG_FORMAL_PARAMETER:
        scope.parameters.add(name)
    ranges.count = 0
    if has(die.shape, CONST_VALUE):
        located.update(scope.addresses)
    elif has(die.shape, LOCATION):
        always = read_locations(unit, &die.values[<int>LOCATION], ranges)
        located.update(scope.addresses if always else within(unit, ranges, scope.addresses))
        entry_values.update(within(unit, ranges, scope.addresses, entry_values=True))
    return 0


cdef inline bint is_variable(const Abbreviation* shape) noexcept:
    return shape.tag in (TAG_VARIABLE, TAG_FORMAL_PARAMETER) and not has(shape, DECLARATION)
