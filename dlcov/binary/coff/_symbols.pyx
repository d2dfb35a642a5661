"""The symbol table, and the relocations that refer to it."""

cimport cython
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t

from dlcov.binary._buffers cimport (
    Cursor, IntMap, Vector, View, item, lookup, push, read_byte, read_string, read_uint, remaining,
    seek, split, take, text, write_uint,
)

from dlcov.binary.errors import DamagedError, UnsupportedError
from dlcov.binary.facts import Binding, Symbol
from dlcov.binary.limits import expansion_limit


cdef enum:
    CLASS_EXTERNAL = 2
    CLASS_STATIC = 3
    CLASS_FILE = 103
    CLASS_WEAK_EXTERNAL = 105
    TYPE_FUNCTION = 0x20
    SELECT_ANY = 2
    SELECT_ASSOCIATIVE = 5
    MAX_SHORT_SECTION = 0xFEFF

# What a relocation does to its field.
cdef enum:
    IGNORE = 0
    ADD_32 = 1
    ADD_64 = 2
    ADD_DISTANCE_32 = 3  # from the field's end

# An address, an address less the image base and an offset into a section are all one here, since
# an object's image base is 0 and a debug section's address is its offset among its namesakes.
RELOCATIONS = {
    "x86_64": {0: IGNORE, 1: ADD_64, 2: ADD_32, 3: ADD_32, 4: ADD_DISTANCE_32, 10: IGNORE, 11: ADD_32},
    "i386": {0: IGNORE, 6: ADD_32, 7: ADD_32, 10: IGNORE, 11: ADD_32, 20: ADD_DISTANCE_32},
    "aarch64": {0: IGNORE, 1: ADD_32, 2: ADD_32, 8: ADD_32, 13: IGNORE, 14: ADD_64, 17: ADD_DISTANCE_32},
    "arm": {0: IGNORE, 1: ADD_32, 2: ADD_32, 10: ADD_DISTANCE_32, 14: IGNORE, 15: ADD_32},
}


cdef struct CodeSection:
    uint64_t base
    uint64_t code_size  # 0 if it holds no code
    bint is_shared  # a COMDAT of which the linker keeps any one copy


# One for each record, so that a symbol's index finds it. An auxiliary record's is all zeros.
cdef struct Record:
    Cursor name
    Cursor auxiliary
    uint64_t address
    uint32_t section
    uint8_t storage
    bint is_function
    bint in_code


@cython.final
cdef class SymbolTable:
    """`bases` has each section's address in order, and `code_sizes` its size if it holds code."""

    cdef Vector records, sections
    cdef View table, strings
    cdef IntMap rules
    cdef int64_t allowed

    def __init__(self, table, strings, size_t record_size, bases, code_sizes, str processor):
        self.table, self.strings = View(table, False), View(strings, False)
        self.allowed = expansion_limit(len(strings) + len(table))
        self.rules = IntMap()
        for kind, rule in RELOCATIONS.get(processor, {}).items():
            self.rules.put(kind, rule)
        self.sections = Vector(sizeof(CodeSection))
        push(self.sections)  # they count from 1
        for base, size in zip(bases, code_sizes, strict=True):
            (<CodeSection*>push(self.sections))[0] = CodeSection(base, size, False)
        self.records = Vector(sizeof(Record))
        cdef Cursor cursor = self.table.whole
        while remaining(&cursor):
            self.read_symbol(&cursor, record_size)

    cdef int read_symbol(self, Cursor* cursor, size_t record_size) except -1:
        cdef Record* record = <Record*>push(self.records)
        record.name = split(cursor, 8)
        cdef uint64_t value = read_uint(cursor, 4)
        cdef uint64_t number = read_uint(cursor, record_size - 16)
        record.is_function = read_uint(cursor, 2) & 0xF0 == TYPE_FUNCTION
        record.storage = read_byte(cursor)
        cdef size_t auxiliaries = read_byte(cursor)
        record.auxiliary = split(cursor, auxiliaries * record_size)
        if cursor.overrun:
            raise DamagedError("the symbol table ends in the middle of a symbol")
        # The highest numbers stand for no section. So do those that a tool has removed since.
        if number >= self.sections.count or record_size == 18 and number > MAX_SHORT_SECTION:
            number = 0
        cdef CodeSection* section = <CodeSection*>item(self.sections, number)
        record.section = number
        record.address = section.base + value
        record.in_code = value < section.code_size
        cdef Cursor definition = record.auxiliary
        cdef uint8_t selection
        if record.storage == CLASS_STATIC and not record.is_function and value == 0:
            take(&definition, 14)
            selection = read_byte(&definition)
            section.is_shared |= selection >= SELECT_ANY and selection != SELECT_ASSOCIATIVE
        for _ in range(auxiliaries):
            push(self.records)
        return 0

    cdef str name_in(self, Cursor field):
        """A name stands in its field or, after four zeros, has its offset in the string table."""
        cdef Cursor rest = field
        if read_uint(&rest, 4):
            return text(field.at[: remaining(&field)] + b"\0")
        cdef uint64_t offset = read_uint(&rest, 4)
        if offset == 0:
            return ""
        rest = seek(self.strings.whole, offset)
        name = text(read_string(&rest))
        if rest.overrun:
            raise DamagedError("the name of a symbol is outside the string table")
        self.allowed -= len(name)
        if self.allowed < 0:
            raise DamagedError("the symbols' names add up to more than the limit")
        return name

    cdef const Record* definition_of(self, const Record* record) except NULL:
        """A weak symbol is undefined itself, and names the symbol that has its code."""
        if record.storage != CLASS_WEAK_EXTERNAL:
            return record
        cdef Cursor auxiliary = record.auxiliary
        cdef uint64_t index = read_uint(&auxiliary, 4)
        if auxiliary.overrun or index >= self.records.count or record.section:
            return record
        return <Record*>item(self.records, index)

    def functions(self):
        """Return the function symbols. Their sizes are 0."""
        cdef const Record* record
        cdef const Record* definition
        cdef size_t index
        found = []
        for index in range(self.records.count):
            record = <Record*>item(self.records, index)
            definition = self.definition_of(record)
            if definition.in_code and (record.is_function or definition.is_function):
                name = self.name_in(record.name)
                found.append(Symbol(definition.address, 0, name, self.binding_of(record)))
        return found

    cdef object binding_of(self, const Record* record):
        if record.storage == CLASS_STATIC:
            return Binding.LOCAL.value
        cdef bint is_shared = (<CodeSection*>item(self.sections, record.section)).is_shared
        is_weak = is_shared or record.storage == CLASS_WEAK_EXTERNAL
        return Binding.WEAK.value if is_weak else Binding.GLOBAL.value

    def boundaries(self):
        """Return where something else starts in code: a global, or a section from an object."""
        cdef const Record* record
        cdef size_t index
        found = []
        for index in range(self.records.count):
            record = <Record*>item(self.records, index)
            if record.in_code and (record.storage == CLASS_EXTERNAL or record.name.at[0] == c"."):
                found.append(record.address)
        return found

    def source_names(self):
        cdef const Record* record
        cdef size_t index
        found = []
        for index in range(self.records.count):
            record = <Record*>item(self.records, index)
            if record.storage == CLASS_FILE and record.auxiliary.at < record.auxiliary.end:
                found.append(self.name_in(record.auxiliary))
        return found

    def relocate(self, target, relocations, uint64_t base):
        """Apply relocations to the writable bytes of a section that is at `base`."""
        cdef View output = View(target, False, True)
        cdef View source = View(relocations, False)
        cdef Cursor cursor = source.whole, field
        cdef uint64_t offset, symbol, kind, value
        cdef int64_t rule
        cdef size_t size
        while remaining(&cursor):
            offset = read_uint(&cursor, 4)
            symbol = read_uint(&cursor, 4)
            kind = read_uint(&cursor, 2)
            rule = lookup(self.rules, kind)
            if rule < 0:
                raise UnsupportedError(f"relocation type {kind} is not supported")
            if rule == IGNORE:
                continue
            if symbol >= self.records.count:
                raise DamagedError(f"a relocation names symbol {symbol}, which is not there")
            size = 8 if rule == ADD_64 else 4
            field = seek(output.whole, offset)
            value = read_uint(&field, size)
            if field.overrun:
                raise DamagedError(f"a relocation at {offset:#x} is outside its section")
            value += self.definition_of(<Record*>item(self.records, symbol)).address
            if rule == ADD_DISTANCE_32:
                value -= base + offset + size
            write_uint(<uint8_t*>field.at - size, size, value, False)
