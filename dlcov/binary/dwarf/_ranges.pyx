"""Address ranges: those of scopes, and those of location lists (DWARF 5, sections 2.6 and 2.17)."""

from libc.stdint cimport uint8_t

from dlcov.binary.dwarf._abbreviations cimport *
from dlcov.binary._buffers cimport (
    Cursor, item, push, read_byte, read_uint, read_uleb, remaining, seek, split, take,
)
from dlcov.binary.dwarf._dies cimport (
    Declaration, address_of, describe, indexed_address, name_of, read_die, read_shape, skip_die,
    spend,
)
from dlcov.binary.dwarf._forms cimport *
from dlcov.binary.dwarf._moves cimport Move, first_move_after

from dlcov.binary.errors import DamagedError
from dlcov.binary.facts import Span, Subprogram


# DW_LLE_*. DW_RLE_* is the same list without DEFAULT_LOCATION.
cdef enum:
    END_OF_LIST = 0
    BASE_ADDRESSX = 1
    STARTX_ENDX = 2
    STARTX_LENGTH = 3
    OFFSET_PAIR = 4
    DEFAULT_LOCATION = 5
    BASE_ADDRESS = 6
    START_END = 7
    START_LENGTH = 8
    GNU_VIEW_PAIR = 9

cdef enum:
    OP_ENTRY_VALUE = 0xA3
    OP_GNU_ENTRY_VALUE = 0xF3
    ENTRY_COST = 4

# The operands of each expression opcode that has any. A digit is that many bytes, `u` a LEB128,
# `a` an address, `o` an offset, and `b` and `B` blocks that open with a LEB128 or a one-byte size.
OPERANDS = {
    b"a": [0x03],
    b"1": [0x08, 0x09, 0x15, 0x94, 0x95],
    b"2": [0x0A, 0x0B, 0x28, 0x2F, 0x98],
    b"4": [0x0C, 0x0D, 0x99, 0xFA],
    b"8": [0x0E, 0x0F],
    b"u": [
        0x10, 0x11, 0x23, *range(0x70, 0x92), 0x93, 0xA1, 0xA2, 0xA8, 0xA9, 0xF7, 0xF9, 0xFB, 0xFC,
    ],
    b"uu": [0x92, 0x9D, 0xA5, 0xF5],
    b"o": [0x9A, 0xFD],
    b"ou": [0xA0, 0xF2],
    b"b": [0x9E],
    b"uB": [0xA4, 0xF4],
    b"1u": [0xA6, 0xA7, 0xF6],
}
cdef const char* operands_of[256]
for operands, opcodes in OPERANDS.items():
    for opcode in opcodes:
        operands_of[opcode] = <bytes>operands


cdef bint uses_entry_value(Cursor expression, Encoding encoding) noexcept:
    cdef const char* operand
    cdef uint8_t opcode
    while remaining(&expression):
        opcode = read_byte(&expression)
        if opcode == OP_ENTRY_VALUE or opcode == OP_GNU_ENTRY_VALUE:
            return True
        operand = operands_of[opcode]
        while operand != NULL and operand[0]:
            if operand[0] == c"u":
                read_uleb(&expression)
            elif operand[0] == c"a":
                take(&expression, encoding.address_size)
            elif operand[0] == c"o":
                take(&expression, encoding.offset_size)
            elif operand[0] == c"b":
                take(&expression, read_uleb(&expression))
            elif operand[0] == c"B":
                take(&expression, read_byte(&expression))
            else:
                take(&expression, operand[0] - c"0")
            operand += 1
    return False


cdef inline int add(DwarfUnit unit, Range found, Vector out) except -1:
    found.start &= unit.owner.address_mask
    found.end &= unit.owner.address_mask
    if found.start >= found.end:
        return 0
    if unit.owner.moves is not None:
        return add_moved(unit, found, out)
    (<Range*>push(out))[0] = found
    return 0


cdef int add_moved(DwarfUnit unit, Range found, Vector out) except -1:
    """Add the parts of a range that the linker kept, each where it went."""
    cdef Vector moves = unit.owner.moves.moves
    cdef const Move* move
    for index in range(first_move_after(unit.owner.moves, found.start), moves.count):
        move = <Move*>item(moves, index)
        if move.start >= found.end:
            break
        spend(unit.owner, ENTRY_COST)
        (<Range*>push(out))[0] = Range(
            max(found.start, move.start) + move.shift,
            min(found.end, move.end) + move.shift,
            found.is_entry_value,
        )
    return 0


cdef int read_legacy_list(DwarfUnit unit, Cursor* cursor, bint of_locations, Vector out) except -1:
    """Read a list of address pairs, as in .debug_ranges and .debug_loc."""
    cdef size_t size = unit.encoding.address_size
    cdef uint64_t base = unit.base_address, start, end, length
    cdef uint64_t selects_base = ~(<uint64_t>0) >> (64 - 8 * size)
    cdef bint is_entry_value = False
    while True:
        spend(unit.owner, ENTRY_COST)
        start = read_uint(cursor, size)
        end = read_uint(cursor, size)
        if start == 0 and end == 0:
            return 0
        if start == selects_base:
            base = end
            continue
        if of_locations:
            length = read_uint(cursor, 2)
            spend(unit.owner, length)
            is_entry_value = uses_entry_value(split(cursor, length), unit.encoding)
        add(unit, Range(base + start, base + end, is_entry_value), out)


cdef bint read_list(DwarfUnit unit, Cursor* cursor, bint of_locations, Vector out) except -1:
    """Read a list of tagged entries. Return True if one of them is a default location."""
    cdef uint64_t base = unit.base_address, length
    cdef bint has_default = False
    cdef Range found = Range(0, 0, False)
    cdef unsigned kind
    while True:
        spend(unit.owner, ENTRY_COST)
        kind = read_byte(cursor)
        if kind >= DEFAULT_LOCATION and not of_locations:
            kind += 1
        if kind == END_OF_LIST:
            return has_default
        elif kind == BASE_ADDRESSX:
            indexed_address(unit, read_uleb(cursor), &base)
        elif kind == BASE_ADDRESS:
            base = read_uint(cursor, unit.encoding.address_size)
        elif kind == GNU_VIEW_PAIR and of_locations:
            read_uleb(cursor)
            read_uleb(cursor)
        else:
            has_default |= kind == DEFAULT_LOCATION
            read_bounds(unit, cursor, kind, base, &found)
            if of_locations:
                length = read_uleb(cursor) if unit.encoding.version == 5 else read_uint(cursor, 2)
                spend(unit.owner, min(length, remaining(cursor)))
                found.is_entry_value = uses_entry_value(split(cursor, length), unit.encoding)
            add(unit, found, out)


cdef int read_bounds(
    DwarfUnit unit, Cursor* cursor, unsigned kind, uint64_t base, Range* out
) except -1:
    if kind == OFFSET_PAIR:
        out.start = base + read_uleb(cursor)
        out.end = base + read_uleb(cursor)
    elif kind == STARTX_ENDX:
        indexed_address(unit, read_uleb(cursor), &out.start)
        indexed_address(unit, read_uleb(cursor), &out.end)
    elif kind == STARTX_LENGTH:
        indexed_address(unit, read_uleb(cursor), &out.start)
        # Split DWARF 4 has these entries too, with lengths of a fixed size.
        out.end = read_uleb(cursor) if unit.encoding.version == 5 else read_uint(cursor, 4)
        out.end += out.start
    elif kind == START_END:
        out.start = read_uint(cursor, unit.encoding.address_size)
        out.end = read_uint(cursor, unit.encoding.address_size)
    elif kind == START_LENGTH:
        out.start = read_uint(cursor, unit.encoding.address_size)
        out.end = out.start + read_uleb(cursor)
    elif kind == DEFAULT_LOCATION:
        out.start = out.end = 0
    else:
        raise DamagedError("a range or location list has an entry of an unknown kind")
    return 0


cdef Cursor find_list(DwarfUnit unit, Cursor section, uint64_t base, const Value* value) noexcept:
    """Point at a version 5 list, given by its offset or by its index in the unit's table."""
    if value.form != FORM_RNGLISTX and value.form != FORM_LOCLISTX:
        return seek(section, value.number)
    section = seek(section, base + value.number * unit.encoding.offset_size)
    cdef uint64_t offset = read_uint(&section, unit.encoding.offset_size)
    return seek(section, base + offset)


cdef int read_ranges(DwarfUnit unit, const Die* die, Vector out) except -1:
    """Append a DIE's ranges that are not empty, in the order given."""
    cdef const Value* value = &die.values[<int>RANGES]
    cdef uint64_t low = 0, high = 0
    cdef Cursor cursor
    if has(die.shape, LOW_PC) and has(die.shape, HIGH_PC):
        address_of(unit, &die.values[<int>LOW_PC], &low)
        if not address_of(unit, &die.values[<int>HIGH_PC], &high):
            high = low + die.values[<int>HIGH_PC].number
        return add(unit, Range(low, high, False), out)
    if not has(die.shape, RANGES):
        return 0
    if unit.encoding.version == 5:
        cursor = find_list(unit, unit.owner.range_lists, unit.range_lists_base, value)
        read_list(unit, &cursor, False, out)
    else:
        cursor = seek(unit.owner.ranges, value.number)
        if unit.skeleton is not None:
            cursor = unit.skeleton.owner.ranges
            cursor = seek(cursor, unit.skeleton.split_ranges_base + value.number)
        read_legacy_list(unit, &cursor, False, out)
    if cursor.overrun:
        raise DamagedError("a range list runs past the end of its section")
    return 0


cdef bint read_locations(DwarfUnit unit, const Value* location, Vector out) except -1:
    """Append the ranges over which a variable has a location. Return True if it always has one."""
    cdef bint always = False
    cdef Cursor cursor
    if location.form in (FORM_EXPRLOC, FORM_BLOCK, FORM_BLOCK1, FORM_BLOCK2, FORM_BLOCK4):
        return True
    if location.form not in (FORM_SEC_OFFSET, FORM_LOCLISTX, FORM_DATA4, FORM_DATA8):
        return False
    if unit.encoding.version == 5:
        cursor = find_list(unit, unit.owner.location_lists, unit.location_lists_base, location)
        always = read_list(unit, &cursor, True, out)
    else:
        cursor = seek(unit.owner.locations, location.number)
        if unit.skeleton is None:
            read_legacy_list(unit, &cursor, True, out)
        else:
            always = read_list(unit, &cursor, True, out)
    if cursor.overrun:
        raise DamagedError("a location list runs past the end of its section")
    return always


def subprograms(DwarfUnit unit not None):
    """Return the unit's subprograms that have code, whether or not the linker kept it."""
    cdef Cursor cursor = unit.dies
    cdef Vector ranges = Vector(sizeof(Range))
    cdef const Abbreviation* shape
    cdef Declaration declared
    cdef Range* span
    cdef Die die
    found = []
    while remaining(&cursor):
        shape = read_shape(unit, &cursor)
        if shape == NULL:
            continue
        if shape.tag != TAG_SUBPROGRAM:
            skip_die(unit, &cursor, shape)
            continue
        read_die(unit, &cursor, shape, &die)
        ranges.count = 0
        read_ranges(unit, &die, ranges)
        spans = []
        for index in range(ranges.count):
            span = <Range*>item(ranges, index)
            spans.append(Span(span.start, span.end))
        if spans:
            describe(unit, &die, &declared)
            if declared.linkage_name != NULL:
                declared.name = declared.linkage_name
            found.append(Subprogram(name_of(unit, declared.name), declared.line, spans))
    return found
