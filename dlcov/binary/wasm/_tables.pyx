"""The tables of a wasm module, as the core specification and the linking convention define them."""

from libc.stdint cimport uint8_t, uint64_t

from dlcov.binary._buffers cimport (
    Cursor, View, position, read_byte, read_sleb, read_uleb, remaining, split, take,
)

from dlcov.binary.errors import DamagedError, UnsupportedError
from dlcov.binary.facts import Binding, Span
from dlcov.binary.limits import MAX_SECTIONS


# What a module imports or exports.
cdef enum:
    FUNCTION = 0
    TABLE = 1
    MEMORY = 2
    GLOBAL = 3
    TAG = 4

cdef enum:
    SYMBOL_DATA = 1
    SYMBOL_SECTION = 3
    SYMBOL_WEAK = 0x01
    SYMBOL_LOCAL = 0x02
    SYMBOL_UNDEFINED = 0x10
    SYMBOL_EXPLICIT_NAME = 0x40
    LIMITS_MAXIMUM = 0x01
    LIMITS_PAGE_SIZE = 0x08
    REF_NULL = 0x63
    REF = 0x64


cdef int check(const Cursor* cursor, str what) except -1:
    if cursor.overrun:
        raise DamagedError(f"its {what} is cut short")
    return 0


cdef uint64_t read_count(Cursor* cursor, str what) except? 0:
    """Read the length of a list, whose items each take a byte or more."""
    cdef uint64_t count = read_uleb(cursor)
    if count > remaining(cursor):
        raise DamagedError(f"its {what} claims {count:,} entries, more than it has bytes")
    return count


cdef bytes read_bytes(Cursor* cursor):
    cdef Cursor name = split(cursor, read_uleb(cursor))
    return name.at[: remaining(&name)]


def leading_bytes(data):
    """Return the string that opens some bytes, after its length, and where that string ends."""
    cdef View view = View(data, False)
    cdef Cursor cursor = view.whole
    name = read_bytes(&cursor)
    check(&cursor, "custom section")
    return name, position(&cursor)


def records(data, uint64_t start, str what):
    """Return the kind and the span of each record: of each section, or each subsection."""
    cdef View view = View(data, False)
    cdef Cursor cursor = view.whole
    cdef uint64_t size
    take(&cursor, start)
    found = []
    while remaining(&cursor):
        kind = read_byte(&cursor)
        size = read_uleb(&cursor)
        if take(&cursor, size) == NULL or cursor.overrun:
            raise DamagedError(f"truncated: {what} {len(found)} runs past the end")
        found.append((kind, Span(position(&cursor) - size, position(&cursor))))
        if len(found) > MAX_SECTIONS:
            raise DamagedError(f"it has more than {MAX_SECTIONS:,} {what}s")
    return found


def bodies(code):
    """Return the span of each function in the code section, from after its size."""
    cdef View view = View(code, False)
    cdef Cursor cursor = view.whole
    cdef uint64_t size
    found = []
    for _ in range(read_count(&cursor, "code section")):
        size = read_uleb(&cursor)
        take(&cursor, size)
        check(&cursor, "code section")
        if size == 0:
            raise DamagedError("a function has no body")
        found.append(Span(position(&cursor) - size, position(&cursor)))
    return found


cdef void skip_type(Cursor* cursor) noexcept:
    cdef uint8_t kind = read_byte(cursor)
    if kind == REF_NULL or kind == REF:
        read_sleb(cursor)


cdef void skip_limits(Cursor* cursor) noexcept:
    cdef uint64_t flags = read_uleb(cursor)
    read_uleb(cursor)
    if flags & LIMITS_MAXIMUM:
        read_uleb(cursor)
    if flags & LIMITS_PAGE_SIZE:
        read_uleb(cursor)


def imports(section):
    """Return how many functions are imported, and the name of the imported memory or None."""
    cdef View view = View(section, False)
    cdef Cursor cursor = view.whole
    cdef uint8_t kind
    functions, memory = 0, None
    for _ in range(read_count(&cursor, "import section")):
        take(&cursor, read_uleb(&cursor))  # the module
        name = read_bytes(&cursor)
        kind = read_byte(&cursor)
        if kind == FUNCTION:
            read_uleb(&cursor)
            functions += 1
        elif kind == TABLE:
            skip_type(&cursor)
            skip_limits(&cursor)
        elif kind == MEMORY:
            skip_limits(&cursor)
            memory = name
        elif kind == GLOBAL:
            skip_type(&cursor)
            take(&cursor, 1)
        elif kind == TAG:
            take(&cursor, 1)
            read_uleb(&cursor)
        else:
            raise UnsupportedError(f"imports of kind {kind} are not supported")
        check(&cursor, "import section")
    return functions, memory


def exported_functions(section):
    """Return the index, name and binding of each. So do the two that follow."""
    cdef View view = View(section, False)
    cdef Cursor cursor = view.whole
    found = []
    for _ in range(read_count(&cursor, "export section")):
        name = read_bytes(&cursor)
        kind = read_byte(&cursor)
        index = read_uleb(&cursor)
        check(&cursor, "export section")
        if kind == FUNCTION:
            found.append((index, name, Binding.GLOBAL.value))
    return found


def named_functions(subsection):
    """The name section does not say which functions are static."""
    cdef View view = View(subsection, False)
    cdef Cursor cursor = view.whole
    found = []
    for _ in range(read_count(&cursor, "name section")):
        index = read_uleb(&cursor)
        found.append((index, read_bytes(&cursor), Binding.GLOBAL.value))
        check(&cursor, "name section")
    return found


def defined_functions(symbol_table):
    cdef View view = View(symbol_table, False)
    cdef Cursor cursor = view.whole
    cdef uint64_t flags, index
    cdef uint8_t kind
    cdef bint is_defined
    found = []
    for _ in range(read_count(&cursor, "symbol table")):
        kind = read_byte(&cursor)
        flags = read_uleb(&cursor)
        is_defined = not flags & SYMBOL_UNDEFINED
        if kind == SYMBOL_DATA:
            take(&cursor, read_uleb(&cursor))
            if is_defined:
                for _ in range(3):  # its segment, offset and size
                    read_uleb(&cursor)
        else:
            index = read_uleb(&cursor)
            if kind != SYMBOL_SECTION and (is_defined or flags & SYMBOL_EXPLICIT_NAME):
                name = read_bytes(&cursor)
                if kind == FUNCTION and is_defined:
                    found.append((index, name, binding_of(flags)))
        check(&cursor, "symbol table")
    return found


cdef object binding_of(uint64_t flags):
    if flags & SYMBOL_LOCAL:
        return Binding.LOCAL.value
    return Binding.WEAK.value if flags & SYMBOL_WEAK else Binding.GLOBAL.value
