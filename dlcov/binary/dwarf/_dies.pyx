"""Units and their DIEs: attributes, strings, addresses and references (DWARF 5, section 7.5)."""

cimport cython

from dlcov.binary.dwarf._abbreviations cimport *
from dlcov.binary._buffers cimport (
    View, count_up_to, position, push, read_byte, read_initial_length, remaining, seek, split, text,
)
from dlcov.binary.dwarf._forms cimport *

from dlcov.binary.errors import DamagedError, version_error
from dlcov.binary.limits import expansion_limit


cdef enum:
    UT_COMPILE = 1
    UT_PARTIAL = 3
    UT_SKELETON = 4
    UT_SPLIT_COMPILE = 5
    # A concrete DIE reaches its declaration in three hops. The bound is for cycles.
    MAX_HOPS = 8
    # What reading a unit or an abbreviation costs, in bytes of memory per byte of input.
    UNIT_COST = 512
    ABBREVIATION_COST = 8


@cython.final
cdef class DebugInfo:
    """The units of one .debug_info section, type units aside.

    `load` returns a section's bytes, given its name. `supplement` is the file that dwz moved shared
    DIEs to, and `skeleton` is the unit that a split file completes.
    """

    def __init__(
        self, load, bint big_endian, uint64_t address_mask, DebugInfo supplement, DwarfUnit skeleton
    ):
        self.supplement = supplement
        self.address_mask = address_mask
        self.views = []
        self.units = []
        self.abbreviations = {}
        self.unit_starts = Vector(sizeof(uint64_t))
        self.info = self.open_section(load, ".debug_info", big_endian)
        self.abbrev = self.open_section(load, ".debug_abbrev", big_endian)
        self.strings = terminated(self.open_section(load, ".debug_str", big_endian))
        self.line_strings = terminated(self.open_section(load, ".debug_line_str", big_endian))
        self.string_offsets = self.open_section(load, ".debug_str_offsets", big_endian)
        self.addresses = self.open_section(load, ".debug_addr", big_endian)
        self.ranges = self.open_section(load, ".debug_ranges", big_endian)
        self.range_lists = self.open_section(load, ".debug_rnglists", big_endian)
        self.locations = self.open_section(load, ".debug_loc", big_endian)
        self.location_lists = self.open_section(load, ".debug_loclists", big_endian)
        self.allowed = expansion_limit(self.allowed)
        self.read_units(skeleton)

    def close(self):
        """Let go of the units, which refer back to this, so that memory is freed at once."""
        self.units = []

    cdef Cursor open_section(self, load, str name, bint big_endian) except *:
        cdef View view = View(load(name), big_endian)
        self.views.append(view)
        self.allowed += remaining(&view.whole)
        return view.whole

    cdef int read_units(self, DwarfUnit skeleton) except -1:
        cdef Cursor cursor = self.info
        cdef DwarfUnit unit
        cdef uint8_t offset_size = 0
        cdef uint64_t offset, length
        while remaining(&cursor):
            offset = position(&cursor)
            length = read_initial_length(&cursor, &offset_size)
            if length == 0:
                continue
            spend(self, UNIT_COST)
            unit = DwarfUnit()
            unit.owner = self
            unit.skeleton = skeleton
            unit.encoding.offset_size = offset_size
            unit.dies = split(&cursor, length)
            unit.dies.start = seek(self.info, offset).at
            if unit.read_header(offset):
                unit.read_root()
                self.units.append(unit)
                (<uint64_t*>push(self.unit_starts))[0] = offset
        return 0

    cdef Abbreviations abbreviations_at(self, uint64_t offset, Encoding encoding):
        key = (offset, encoding.version, encoding.address_size, encoding.offset_size)
        cdef Abbreviations table = self.abbreviations.get(key)
        cdef Cursor cursor = seek(self.abbrev, offset)
        if table is None:
            table = self.abbreviations[key] = Abbreviations()
            table.read(&cursor, encoding)
            spend(self, ABBREVIATION_COST * (position(&cursor) - offset))
        return table

    cdef DwarfUnit unit_at(self, uint64_t offset):
        """Return the last unit that starts at or before an offset, or None."""
        cdef size_t count = count_up_to(self.unit_starts, 0, len(self.units), offset)
        return self.units[count - 1] if count else None


@cython.final
cdef class DwarfUnit:
    """A unit's header, and what its first DIE says of it. An absent string is empty."""

    cdef bint read_header(self, uint64_t offset) except -1:
        """Return False for a kind of unit that describes no code."""
        cdef Cursor* cursor = &self.dies
        cdef uint8_t kind = UT_COMPILE
        self.encoding.version = read_uint(cursor, 2)
        if cursor.overrun:
            raise DamagedError(f"the unit at {offset:#x} runs past the end of .debug_info")
        if not 2 <= self.encoding.version <= 5:
            raise version_error("unit", offset, self.encoding.version)
        if self.encoding.version == 5:
            kind = read_byte(cursor)
            self.encoding.address_size = read_byte(cursor)
        if kind not in (UT_COMPILE, UT_PARTIAL, UT_SKELETON, UT_SPLIT_COMPILE):
            return False
        cdef uint64_t abbreviations = read_uint(cursor, self.encoding.offset_size)
        if self.encoding.version < 5:
            self.encoding.address_size = read_byte(cursor)
        if kind in (UT_SKELETON, UT_SPLIT_COMPILE):
            self.dwo_id = read_uint(cursor, 8)
        if cursor.overrun or self.encoding.address_size not in (1, 2, 4, 8):
            raise DamagedError(f"the unit at {offset:#x} has an invalid header")
        self.abbreviations = self.owner.abbreviations_at(abbreviations, self.encoding)
        return True

    cdef int read_root(self) except -1:
        cdef Cursor cursor = self.dies
        cdef const Abbreviation* shape = read_shape(self, &cursor)
        cdef Die root
        self.name = self.directory = self.producer = self.dwo_name = b""
        if shape == NULL:
            return 0
        read_die(self, &cursor, shape, &root)
        self.read_bases(&root)
        self.has_code = shape.tag in (TAG_COMPILE_UNIT, TAG_SKELETON_UNIT)
        self.name = self.root_string(&root, NAME)
        self.directory = self.root_string(&root, COMP_DIR)
        self.producer = self.root_string(&root, PRODUCER)
        self.dwo_name = self.root_string(&root, DWO_NAME)
        if has(shape, STMT_LIST):
            self.line_offset = root.values[<int>STMT_LIST].number
        if has(shape, DWO_ID):
            self.dwo_id = root.values[<int>DWO_ID].number
        return 0

    cdef int read_bases(self, const Die* root) except -1:
        self.addresses_base = number_of(root, ADDR_BASE)
        self.string_offsets_base = number_of(root, STR_OFFSETS_BASE)
        self.range_lists_base = number_of(root, RNGLISTS_BASE)
        self.location_lists_base = number_of(root, LOCLISTS_BASE)
        self.split_ranges_base = number_of(root, GNU_RANGES_BASE)
        if self.skeleton is None:
            if has(root.shape, LOW_PC):
                address_of(self, &root.values[<int>LOW_PC], &self.base_address)
            return 0
        self.base_address = self.skeleton.base_address
        if self.encoding.version == 5:
            # A split unit states no bases: each of its tables starts after its section's header.
            self.string_offsets_base = 16 if self.encoding.offset_size == 8 else 8
            self.range_lists_base = self.location_lists_base = self.string_offsets_base + 4
        return 0

    cdef bytes root_string(self, const Die* root, int slot):
        cdef const char* string = NULL
        if has(root.shape, <Slot>slot):
            string = string_of(self, &root.values[slot])
        cdef bytes found = b"" if string == NULL else <bytes>string
        spend(self.owner, len(found))
        return found


cdef Cursor terminated(Cursor strings) noexcept:
    """Cut a string section after its last NUL, so that any offset in it starts a C string."""
    while strings.end > strings.start and (strings.end - 1)[0] != 0:
        strings.end -= 1
    return strings


cdef inline uint64_t number_of(const Die* die, Slot slot) noexcept:
    return die.values[<int>slot].number if has(die.shape, slot) else 0


cdef int spend(DebugInfo info, uint64_t size) except -1:
    """Count work that references can multiply, so that time stays linear in the file's size."""
    info.allowed -= size
    if info.allowed < 0:
        raise DamagedError("its DIEs refer to the same data more often than the limit allows")
    return 0


cdef int unknown_abbreviation(uint64_t code) except -1:
    raise DamagedError(f"a DIE uses abbreviation {code}, which its unit does not define")


cdef int read_die(DwarfUnit unit, Cursor* cursor, const Abbreviation* shape, Die* out) except -1:
    cdef const Attribute* attribute
    cdef Value* value
    cdef size_t index
    out.shape = shape
    for index in range(shape.first_attribute, shape.first_attribute + shape.attribute_count):
        attribute = <Attribute*>item(unit.abbreviations.attributes, index)
        value = &out.values[attribute.slot]
        if attribute.size < 0:
            if not read_value(cursor, attribute.form, unit.encoding, value):
                raise DamagedError(f"a DIE uses the unknown form {value.form:#x}")
        elif attribute.slot == IGNORED:
            take(cursor, attribute.size)
        else:
            value.form = attribute.form
            value.number = attribute.constant + read_uint(cursor, attribute.size)
    if cursor.overrun:
        raise DamagedError("a DIE runs past the end of its unit")
    return 0


cdef const char* string_of(DwarfUnit unit, const Value* value) except? NULL:
    """Return a string, or NULL if the value is none or lies in a file that is missing."""
    cdef uint64_t form = value.form, offset = value.number
    cdef Cursor cursor = unit.owner.strings, offsets
    if form == FORM_STRING:
        return <const char*>value.data
    elif form == FORM_LINE_STRP:
        cursor = unit.owner.line_strings
    elif form in (FORM_STRP_SUP, FORM_GNU_STRP_ALT):
        if unit.owner.supplement is None:
            return NULL
        cursor = unit.owner.supplement.strings
    elif form in (FORM_STRX, FORM_STRX1, FORM_STRX2, FORM_STRX3, FORM_STRX4, FORM_GNU_STR_INDEX):
        offset = unit.string_offsets_base + offset * unit.encoding.offset_size
        offsets = seek(unit.owner.string_offsets, offset)
        offset = read_uint(&offsets, unit.encoding.offset_size)
        if offsets.overrun:
            raise DamagedError(f"string {value.number} is outside .debug_str_offsets")
    elif form != FORM_STRP:
        return NULL
    cursor = seek(cursor, offset)
    if remaining(&cursor) == 0:
        raise DamagedError(f"the string at {offset:#x} is outside its section")
    return <const char*>cursor.at


cdef str name_of(DwarfUnit unit, const char* name):
    cdef str found = "" if name == NULL else text(name)
    spend(unit.owner, len(found) // 8)
    return found


cdef int indexed_address(DwarfUnit unit, uint64_t index, uint64_t* out) except -1:
    cdef DwarfUnit holder = unit if unit.skeleton is None else unit.skeleton
    cdef uint64_t offset = holder.addresses_base + index * unit.encoding.address_size
    cdef Cursor cursor = seek(holder.owner.addresses, offset)
    out[0] = read_uint(&cursor, unit.encoding.address_size)
    if cursor.overrun:
        raise DamagedError(f"address {index} is outside .debug_addr")
    return 0


cdef bint address_of(DwarfUnit unit, const Value* value, uint64_t* out) except -1:
    """Resolve an address. Return False for a value of another class."""
    cdef uint64_t form = value.form
    if form == FORM_ADDR:
        out[0] = value.number
    elif form in (FORM_ADDRX, FORM_ADDRX1, FORM_ADDRX2, FORM_ADDRX3, FORM_ADDRX4):
        indexed_address(unit, value.number, out)
    elif form == FORM_GNU_ADDR_INDEX:
        indexed_address(unit, value.number, out)
    elif form == FORM_LLVM_ADDRX_OFFSET:
        indexed_address(unit, value.number, out)
        out[0] += value.addend
    else:
        return False
    return True


cdef DwarfUnit follow(DwarfUnit unit, const Value* reference, Cursor* out):
    """Point a cursor at the DIE that a reference names. Return its unit, or None if it is lost."""
    cdef uint64_t form = reference.form, offset = reference.number
    cdef DebugInfo info = unit.owner
    if form in (FORM_GNU_REF_ALT, FORM_REF_SUP4, FORM_REF_SUP8, FORM_REF_ADDR):
        if form != FORM_REF_ADDR:
            info = info.supplement
        unit = None if info is None else info.unit_at(offset)
        if unit is None:
            return None
        offset -= unit.dies.start - info.info.start
    elif form not in (FORM_REF1, FORM_REF2, FORM_REF4, FORM_REF8, FORM_REF_UDATA):
        return None
    out[0] = seek(unit.dies, offset)
    return unit if offset >= position(&unit.dies) and remaining(out) else None


cdef DwarfUnit describe(DwarfUnit unit, const Die* die, Declaration* out):
    """Gather a DIE's names and position from it and from the DIEs that it completes.

    Return the unit whose line table numbers the file, or None if no file is given.
    """
    cdef DwarfUnit file_unit = None
    cdef const Abbreviation* shape
    cdef Cursor cursor
    cdef Die next_die
    cdef Slot link
    out[0] = Declaration(NULL, NULL, 0, 0)
    for _ in range(MAX_HOPS):
        if out.name == NULL and has(die.shape, NAME):
            out.name = string_of(unit, &die.values[<int>NAME])
        if out.linkage_name == NULL and has(die.shape, LINKAGE_NAME):
            out.linkage_name = string_of(unit, &die.values[<int>LINKAGE_NAME])
        if file_unit is None and has(die.shape, DECL_FILE):
            file_unit, out.file = unit, number_of(die, DECL_FILE)
        if out.line == 0:
            out.line = number_of(die, DECL_LINE)
        link = ABSTRACT_ORIGIN if has(die.shape, ABSTRACT_ORIGIN) else SPECIFICATION
        unit = follow(unit, &die.values[<int>link], &cursor) if has(die.shape, link) else None
        if unit is None:
            break
        shape = read_shape(unit, &cursor)
        if shape == NULL:
            break
        spend(unit.owner, shape.attribute_count)
        read_die(unit, &cursor, shape, &next_die)
        die = &next_die
    return file_unit
