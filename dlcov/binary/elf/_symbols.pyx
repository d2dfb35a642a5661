"""The symbol table, and the relocations that refer to it."""

cimport cython
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t

from dlcov.binary._buffers cimport (
    Cursor, IntMap, Vector, View, item, lookup, push, read_byte, read_sleb, read_string, read_uint,
    read_uleb, remaining, seek, take, text, write_uint,
)

import re

from dlcov.binary.errors import DamagedError, UnsupportedError
from dlcov.binary.facts import Symbol
from dlcov.binary.limits import expansion_limit

#: clang gives the parts that it splits off a function a size, but no type.
SPLIT_PART = re.compile(r"\.(cold|eh|__part\.\d+)$")


cdef enum:
    SHN_LORESERVE = 0xFF00
    SHN_XINDEX = 0xFFFF
    STT_NOTYPE = 0
    STT_FUNC = 2
    STT_FILE = 4
    STT_GNU_IFUNC = 10
    SHT_RELA = 4
    SHT_REL = 9
    CREL_HAS_ADDENDS = 4

# The values of dlcov.binary.elf.machines.Operation.
cdef enum:
    KEEP = 0
    SET = 1
    ADD = 2
    SUBTRACT = 3
    RELATIVE = 4


cdef struct SectionPlacement:
    uint64_t base
    bint holds_functions
    bint matters


cdef struct SymbolEntry:
    uint64_t address
    uint64_t size
    uint32_t name
    uint8_t info
    uint8_t visibility
    bint may_be_function
    bint matters  # some figure depends on its address


cdef struct Relocation:
    uint64_t offset
    uint64_t symbol
    uint64_t kind
    uint64_t addend
    bint has_addend


@cython.final
cdef class SymbolTable:
    """The symbols of one file, each at the address that its section's placement gives it."""

    cdef Vector entries
    cdef IntMap rules
    cdef bint big_endian, mips64
    cdef size_t word_size

    def __init__(self, data, extended_indices, placements, machine, bint big_endian, int word_size):
        self.big_endian = big_endian
        self.word_size = word_size
        self.mips64 = word_size == 8 and machine.splits_relocation_info
        self.rules = IntMap()
        for kind, rule in machine.relocations.items():
            self.rules.put(kind, rule.operation | rule.bits << 8)
        cdef Vector sections = Vector(sizeof(SectionPlacement))
        for placement in placements:
            (<SectionPlacement*>push(sections))[0] = SectionPlacement(
                placement.base, placement.holds_functions, placement.matters
            )
        self.entries = Vector(sizeof(SymbolEntry))
        self.read_entries(View(data, big_endian), View(extended_indices, big_endian), sections)

    cdef int read_entries(self, View table, View extended, Vector sections) except -1:
        cdef Cursor cursor = table.whole, indices = extended.whole
        cdef SymbolEntry* entry
        cdef SectionPlacement* placement
        cdef uint64_t section, long_section
        while remaining(&cursor):
            entry = <SymbolEntry*>push(self.entries)
            section = self.read_entry(&cursor, entry)
            if cursor.overrun:
                raise DamagedError("the symbol table ends in the middle of a symbol")
            long_section = read_uint(&indices, 4)
            if section == SHN_XINDEX:
                section = long_section
            elif section >= SHN_LORESERVE:
                continue
            if section >= sections.count:
                # Post-link tools leave such symbols behind when they remove a section.
                continue
            placement = <SectionPlacement*>item(sections, section)
            entry.address += placement.base
            entry.matters = placement.matters
            if placement.holds_functions:
                entry.may_be_function = (entry.info & 0xF) in (STT_FUNC, STT_GNU_IFUNC, STT_NOTYPE)
        return 0

    cdef uint64_t read_entry(self, Cursor* cursor, SymbolEntry* entry) noexcept:
        """Fill in a symbol, and return its section index."""
        entry.name = read_uint(cursor, 4)
        if self.word_size == 4:
            entry.address = read_uint(cursor, 4)
            entry.size = read_uint(cursor, 4)
        entry.info = read_byte(cursor)
        entry.visibility = read_byte(cursor) & 3
        cdef uint64_t section = read_uint(cursor, 2)
        if self.word_size == 8:
            entry.address = read_uint(cursor, 8)
            entry.size = read_uint(cursor, 8)
        return section

    def functions(self, names):
        """Return the function symbols that have a size, in the table's order."""
        cdef View strings = View(names, self.big_endian)
        cdef int64_t allowed = expansion_limit(len(names))
        cdef SymbolEntry* entry
        found = []
        for index in range(self.entries.count):
            entry = <SymbolEntry*>item(self.entries, index)
            if not entry.may_be_function or entry.size == 0:
                continue
            name = self.name_at(index, strings, &allowed)
            if entry.info & 0xF != STT_NOTYPE or SPLIT_PART.search(name):
                found.append(Symbol(entry.address, entry.size, name, entry.info >> 4))
        return found

    def file_names(self, names):
        """Return the names of the STT_FILE symbols."""
        cdef View strings = View(names, self.big_endian)
        cdef int64_t allowed = expansion_limit(len(names))
        found = []
        for index in range(self.entries.count):
            if (<SymbolEntry*>item(self.entries, index)).info & 0xF == STT_FILE:
                found.append(self.name_at(index, strings, &allowed))
        return found

    def file_before(self, uint64_t address, names):
        """Return the last STT_FILE name before the function at an address, or "".

        A hidden symbol has none: a linker makes it local, and puts it after any file's name.
        """
        cdef View strings = View(names, self.big_endian)
        cdef int64_t allowed = expansion_limit(len(names)), file = -1
        cdef SymbolEntry* entry
        for index in range(self.entries.count):
            entry = <SymbolEntry*>item(self.entries, index)
            if entry.info & 0xF == STT_FILE:
                file = index
            elif entry.may_be_function and entry.size and entry.address == address:
                is_known = file >= 0 and entry.visibility == 0
                return self.name_at(file, strings, &allowed) if is_known else ""
        return ""

    cdef str name_at(self, size_t index, View strings, int64_t* allowed):
        cdef Cursor cursor = seek(strings.whole, (<SymbolEntry*>item(self.entries, index)).name)
        cdef str name = text(read_string(&cursor))
        if cursor.overrun:
            raise DamagedError(f"the name of symbol {index} is outside the string table")
        allowed[0] -= len(name)
        if allowed[0] < 0:
            raise DamagedError("the symbols' names add up to more than the limit")
        return name

    def relocate(self, target, relocations, uint64_t section_type):
        """Apply a REL, RELA or CREL section to the writable bytes of its target."""
        cdef View output = View(target, self.big_endian, True)
        cdef View source = View(relocations, self.big_endian)
        cdef Cursor cursor = source.whole
        cdef Relocation relocation = Relocation(0, 0, 0, 0, section_type == SHT_RELA)
        if section_type != SHT_REL and section_type != SHT_RELA:
            self.relocate_compact(&cursor, output.whole)
        else:
            while remaining(&cursor):
                self.read_relocation(&cursor, &relocation)
                if not cursor.overrun:
                    self.apply(&relocation, output.whole)
        if cursor.overrun:
            raise DamagedError("a relocation section is cut short")

    cdef void read_relocation(self, Cursor* cursor, Relocation* out) noexcept:
        cdef uint64_t info
        out.offset = read_uint(cursor, self.word_size)
        if self.mips64:
            out.symbol = read_uint(cursor, 4)
            take(cursor, 3)
            out.kind = read_byte(cursor)
        elif self.word_size == 8:
            info = read_uint(cursor, 8)
            out.symbol, out.kind = info >> 32, info & 0xFFFFFFFFu
        else:
            info = read_uint(cursor, 4)
            out.symbol, out.kind = info >> 8, info & 0xFF
        if out.has_addend:
            out.addend = read_uint(cursor, self.word_size)

    cdef int relocate_compact(self, Cursor* cursor, Cursor target) except -1:
        """Apply CREL relocations, which give each field as a change from the one before."""
        cdef uint64_t header = read_uleb(cursor), offset = 0, first
        cdef Relocation relocation = Relocation(0, 0, 0, 0, header & CREL_HAS_ADDENDS != 0)
        cdef int flag_bits = 3 if relocation.has_addend else 2
        for _ in range(header >> 3):
            first = read_byte(cursor)
            offset += (first & 0x7F) >> flag_bits
            if first & 0x80:
                offset += read_uleb(cursor) << (7 - flag_bits)
            if first & 1:
                relocation.symbol = <uint32_t>(relocation.symbol + read_sleb(cursor))
            if first & 2:
                relocation.kind = <uint32_t>(relocation.kind + read_sleb(cursor))
            if first & 4 and relocation.has_addend:
                relocation.addend += read_sleb(cursor)
            if cursor.overrun:
                break
            relocation.offset = offset << (header & 3)
            self.apply(&relocation, target)
        return 0

    cdef int apply(self, const Relocation* relocation, Cursor target) except -1:
        if relocation.symbol >= self.entries.count:
            raise DamagedError(f"a relocation names symbol {relocation.symbol}, which is not there")
        cdef SymbolEntry* symbol = <SymbolEntry*>item(self.entries, relocation.symbol)
        cdef int64_t rule = lookup(self.rules, relocation.kind)
        if rule < 0 and relocation.kind != 0 and symbol.matters:
            raise UnsupportedError(f"relocation type {relocation.kind} is not supported")
        if rule < 0 or rule & 0xFF == KEEP:
            return 0  # such as the offset of a thread-local variable
        cdef int operation = rule & 0xFF, bits = rule >> 8
        cdef Cursor field = seek(target, relocation.offset)
        cdef uint8_t* place = <uint8_t*>field.at
        cdef uint64_t old = read_uleb(&field) if bits == 0 else read_uint(&field, (bits + 7) // 8)
        if field.overrun or field.at - place > 16:
            raise DamagedError(f"a relocation at {relocation.offset:#x} is outside its section")
        cdef uint64_t value = symbol.address + relocation.addend
        if operation == RELATIVE:
            value -= relocation.offset
        if operation == SUBTRACT:
            value = old - value
        elif operation == ADD or not relocation.has_addend:
            value = old + value
        if bits == 6:
            value = old & 0xC0 | value & 0x3F
        if bits == 0:
            write_uleb(place, field.at - place, value)
        else:
            write_uint(place, field.at - place, value, self.big_endian)
        return 0


cdef inline void write_uleb(uint8_t* place, size_t size, uint64_t value) noexcept:
    """Overwrite a number, keeping its length."""
    cdef size_t index
    for index in range(size):
        place[index] = value & 0x7F | (0x80 if index + 1 < size else 0)
        value >>= 7
