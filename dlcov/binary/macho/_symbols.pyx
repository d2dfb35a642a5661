"""The symbol table, with the debug map in it, and the relocations that refer to it."""

cimport cython
from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t

from dlcov.binary._buffers cimport (
    Cursor, Vector, View, item, push, read_byte, read_string, read_uint, remaining, seek, text,
    write_uint,
)

from dlcov.binary.errors import DamagedError
from dlcov.binary.facts import Binding, Symbol
from dlcov.binary.limits import expansion_limit


cdef enum:
    N_STAB = 0xE0
    N_TYPE = 0x0E
    N_SECT = 0x0E
    N_EXT = 0x01
    N_FUN = 0x24
    N_OSO = 0x66
    N_ARM_THUMB_DEF = 0x08
    N_WEAK_DEF = 0x80
    RELOC_UNSIGNED = 0

SUBTRACTORS = {"x86_64": 5, "aarch64": 1}


cdef struct Nlist:
    uint64_t value
    uint32_t name
    uint16_t description
    uint8_t kind
    uint8_t section


@cython.final
cdef class SymbolTable:
    cdef Vector entries
    cdef View names
    cdef bint big_endian
    cdef int64_t allowed

    def __init__(self, entries, names, bint big_endian, size_t word_size):
        cdef View table = View(entries, big_endian)
        cdef Cursor cursor = table.whole
        cdef Nlist* entry
        self.names = View(names, big_endian)
        self.big_endian = big_endian
        self.allowed = expansion_limit(len(names))
        self.entries = Vector(sizeof(Nlist))
        while remaining(&cursor):
            entry = <Nlist*>push(self.entries)
            entry.name = read_uint(&cursor, 4)
            entry.kind = read_byte(&cursor)
            entry.section = read_byte(&cursor)
            entry.description = read_uint(&cursor, 2)
            entry.value = read_uint(&cursor, word_size)

    def __len__(self):
        return self.entries.count

    cdef const char* name_of(self, const Nlist* entry) except NULL:
        if entry.name == 0:
            return ""
        cdef Cursor cursor = seek(self.names.whole, entry.name)
        cdef const char* name = read_string(&cursor)
        if cursor.overrun:
            raise DamagedError("the name of a symbol is outside the string table")
        self.allowed -= <const char*>cursor.at - name
        if self.allowed < 0:
            raise DamagedError("the symbols' names add up to more than the limit")
        return name

    def in_sections(self, dict spans):
        """Return the symbols that lie in some sections, given by number. Their sizes are 0."""
        cdef Nlist* entry
        cdef size_t index
        found = []
        for index in range(self.entries.count):
            entry = <Nlist*>item(self.entries, index)
            if entry.kind & N_STAB or entry.kind & N_TYPE != N_SECT:
                continue
            span = spans.get(entry.section)
            if span is not None and span.start <= entry.value < span.end:
                is_thumb = entry.description & N_ARM_THUMB_DEF != 0
                name = text(self.name_of(entry))
                found.append(Symbol(entry.value, 0, name, binding_of(entry), is_thumb))
        return found

    def debug_map(self):
        """Return, by the path of each object, the functions that the linker took from it.

        An N_OSO entry names the object. A function is two N_FUN entries: its name with its
        address, and then its size. Members of an archive can share a path, so each has a list.
        """
        cdef Nlist* entry
        cdef size_t index
        cdef uint64_t address = 0
        objects = {}
        functions = []
        name = ""
        for index in range(self.entries.count):
            entry = <Nlist*>item(self.entries, index)
            if entry.kind == N_OSO:
                functions = []
                objects.setdefault(<bytes>self.name_of(entry), []).append(functions)
            elif entry.kind == N_FUN and entry.section:
                name, address = text(self.name_of(entry)), entry.value
            elif entry.kind == N_FUN and name:
                functions.append(Symbol(address, entry.value, name, Binding.LOCAL.value))
                name = ""
        return objects

    def relocate(self, data, relocations, str processor):
        """Return some bytes, with the value of each symbol that a relocation names applied."""
        cdef View source = View(relocations, self.big_endian)
        cdef View output = None
        cdef Cursor cursor = source.whole, field
        cdef int subtractor = SUBTRACTORS.get(processor, -1), kind
        cdef uint64_t offset, info, value, old
        cdef size_t size
        while remaining(&cursor) and not self.big_endian:
            offset = read_uint(&cursor, 4)
            info = read_uint(&cursor, 4)
            kind = info >> 28
            # A scattered relocation has the top bit of its offset set, and names no symbol.
            if offset >> 31 or not info >> 27 & 1 or kind not in (RELOC_UNSIGNED, subtractor):
                continue
            if info & 0xFFFFFF >= self.entries.count:
                raise DamagedError(f"a relocation names symbol {info & 0xFFFFFF}, which is not there")
            if output is None:
                data = bytearray(data)
                output = View(data, False, True)
            value = (<Nlist*>item(self.entries, info & 0xFFFFFF)).value
            size = 1 << (info >> 25 & 3)
            field = seek(output.whole, offset)
            old = read_uint(&field, size)
            if field.overrun:
                raise DamagedError(f"a relocation at {offset:#x} is outside its section")
            value = old - value if kind == subtractor else old + value
            write_uint(<uint8_t*>field.at - size, size, value, False)
        return data


cdef object binding_of(const Nlist* entry):
    if entry.description & N_WEAK_DEF:
        return Binding.WEAK.value
    return Binding.GLOBAL.value if entry.kind & N_EXT else Binding.LOCAL.value
