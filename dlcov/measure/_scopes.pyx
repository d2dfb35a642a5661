"""One unit's DIEs: which functions they describe, what is inlined, and how variables are covered.

The rules for scope and covered bytes are llvm-dwarfdump's; docs/metrics.md lists the differences.
"""

cimport cython
from libc.stdint cimport int64_t, uint32_t, uint64_t

from dlcov.binary.dwarf._abbreviations cimport *
from dlcov.binary._buffers cimport (
    Cursor, IntMap, Vector, count_up_to, item, lookup, push, remaining, sort_from,
)
from dlcov.binary.dwarf._dies cimport (
    Declaration, Die, DwarfUnit, describe, follow, name_of, read_die, read_shape, skip_die, spend,
)
from dlcov.binary.dwarf._ranges cimport Range, read_locations, read_ranges
from dlcov.measure._blocks cimport NO_BLOCK, Blocks
from dlcov.measure._tally cimport FileCounts, UnitTally

from dlcov.binary.errors import DamagedError
from dlcov.binary.limits import MAX_DIE_DEPTH, MAX_SCOPE_BYTES
from dlcov.model.unit import Origin, Variable


cdef size_t depth_limit = MAX_DIE_DEPTH
cdef uint64_t scope_limit = MAX_SCOPE_BYTES

cdef enum:
    NONE = -1
    BUCKETS = 12


# One range of a scope. They ascend and do not overlap.
cdef struct Stretch:
    uint64_t start
    uint64_t end
    uint64_t bytes_below


# What the children of a DIE inherit.
cdef struct Frame:
    int64_t home  # or NONE outside live code
    bint with_variables
    size_t first_stretch
    size_t stretch_count
    uint64_t size
    size_t instance  # the depth of the frame of the function or inlined call
    uint64_t unlocated  # its abstract variables for which no location has been seen
    int64_t block
    bint in_subprogram


# The code that one source function has inside one emitted function.
cdef struct Home:
    int64_t slot
    int64_t origin
    int64_t file


cdef struct Coverage:
    int64_t home
    int64_t name
    bint is_parameter
    uint64_t scope
    uint64_t covered
    uint64_t entry_value


@cython.final
cdef class ScopeWalker:
    """Adds origins, inlined functions, callees and variables to the functions of a tally.

    `file_index` turns a DWARF unit and one of its file numbers into the measured unit's index.
    """

    cdef readonly list origins
    cdef readonly Blocks blocks
    cdef readonly set local_starts  # the file and line of each subprogram inside another
    cdef readonly uint64_t inlined_calls
    cdef UnitTally tally
    cdef object file_index
    cdef bint with_variables
    cdef DwarfUnit unit
    cdef list names
    cdef dict name_ids, origin_ids
    cdef Vector frames, stretches, ranges, homes, coverages
    cdef IntMap home_ids, coverage_ids, known_calls
    # These are keyed by where a DIE or a string is in memory.
    cdef IntMap origins_by_die, names_by_place, names_by_string, variable_counts
    cdef uint64_t[<int>BUCKETS] histogram

    def __init__(self, UnitTally tally not None, file_index, bint with_variables):
        self.tally = tally
        self.file_index = file_index
        self.blocks = Blocks(file_index)
        self.local_starts = set()
        self.with_variables = with_variables
        self.origins, self.names = [], []
        self.origin_ids, self.name_ids = {}, {}
        self.frames = Vector(sizeof(Frame))
        self.stretches = Vector(sizeof(Stretch))
        self.ranges = Vector(sizeof(Range))
        self.homes = Vector(sizeof(Home))
        self.coverages = Vector(sizeof(Coverage))
        self.home_ids, self.coverage_ids, self.known_calls = IntMap(), IntMap(), IntMap()

    def walk(self, DwarfUnit unit not None):
        cdef Cursor cursor = unit.dies
        cdef const Abbreviation* shape
        cdef Frame frame
        self.unit = unit
        self.origins_by_die, self.names_by_place = IntMap(), IntMap()
        self.names_by_string, self.variable_counts = IntMap(), IntMap()
        self.frames.count = 0
        frame = Frame(NONE, self.with_variables, 0, 0, 0, 0, 0, NO_BLOCK, False)
        (<Frame*>push(self.frames))[0] = frame
        while remaining(&cursor):
            shape = read_shape(unit, &cursor)
            if shape == NULL:
                if self.frames.count > 1:
                    self.frames.count -= 1
                continue
            frame = (<Frame*>item(self.frames, self.frames.count - 1))[0]
            self.visit(&cursor, shape, &frame)
            if shape.has_children:
                if self.frames.count > depth_limit:
                    raise DamagedError(f"its DIEs nest more than {depth_limit:,} deep")
                (<Frame*>push(self.frames))[0] = frame

    cdef inline int visit(self, Cursor* cursor, const Abbreviation* shape, Frame* frame) except -1:
        """Read or skip one DIE, and turn its parent's frame into its children's."""
        cdef uint64_t tag = shape.tag
        cdef bint is_scope = tag in (TAG_SUBPROGRAM, TAG_INLINED_SUBROUTINE, TAG_LEXICAL_BLOCK)
        cdef bint has_code = has(shape, LOW_PC) or has(shape, RANGES)
        cdef Die die
        cdef bint is_abstract = has(shape, DECLARATION) or has(shape, INLINE) and not has_code
        if has(shape, LOCATION) and not self.blocks.has_location_lists:
            self.blocks.note_variable(self.unit, shape)
        if tag == TAG_SUBPROGRAM:
            if frame.in_subprogram and has(shape, DECL_LINE) and has(shape, DECL_FILE):
                self.add_local_start(cursor[0], shape)
            frame.in_subprogram = True
        if tag == TAG_SUBROUTINE_TYPE or is_scope and is_abstract:
            frame.home = NONE
            # GCC can put a lambda's code in here. llvm-dwarfdump does not count its variables.
            frame.with_variables = False
        elif is_scope and (frame.home != NONE or tag == TAG_SUBPROGRAM and has_code):
            read_die(self.unit, cursor, shape, &die)
            return self.enter_scope(&die, frame)
        elif frame.home == NONE:
            pass
        elif tag == TAG_CALL_SITE or tag == TAG_GNU_CALL_SITE:
            read_die(self.unit, cursor, shape, &die)
            return self.add_call(&die, frame)
        elif frame.with_variables and is_variable(shape):
            read_die(self.unit, cursor, shape, &die)
            return self.add_variable(&die, frame)
        else:
            # To llvm-dwarfdump a DIE such as GCC's parameter pack is a scope without ranges.
            self.ranges.count = 0
            self.set_stretches(frame)
        return skip_die(self.unit, cursor, shape)

    cdef int add_local_start(self, Cursor cursor, const Abbreviation* shape) except -1:
        cdef Die die
        read_die(self.unit, &cursor, shape, &die)
        file = self.file_index(self.unit, die.values[<int>DECL_FILE].number)
        self.local_starts.add((file, die.values[<int>DECL_LINE].number))
        return 0

    cdef int enter_scope(self, const Die* die, Frame* frame) except -1:
        cdef uint64_t tag = die.shape.tag
        cdef int64_t slot, origin
        self.ranges.count = 0
        read_ranges(self.unit, die, self.ranges)
        if tag == TAG_SUBPROGRAM and self.ranges.count:
            slot = self.claim(die, (<Range*>item(self.ranges, 0)).start)
            frame.home = NONE if slot < 0 else self.home_of(slot, self.origin_of(die), False)
            if slot >= 0 and has(die.shape, ALL_CALLS):
                self.tally.functions[slot].lists_all_calls = True
        elif tag == TAG_SUBPROGRAM:
            frame.home = NONE
        elif tag == TAG_INLINED_SUBROUTINE:
            self.inlined_calls += 1
            slot = (<Home*>item(self.homes, frame.home)).slot
            frame.home = self.home_of(slot, self.origin_of(die), True)
        if frame.home == NONE:
            return 0
        origin = (<Home*>item(self.homes, frame.home)).origin
        frame.block = self.blocks.add(self.unit, die, frame.block, origin, self.ranges)
        if not frame.with_variables:
            return 0
        self.set_stretches(frame)
        if tag != TAG_LEXICAL_BLOCK:
            frame.instance = self.frames.count
            frame.unlocated = self.count_abstract_variables(die)
            self.histogram[0] += frame.unlocated
        return 0

    cdef int64_t claim(self, const Die* die, uint64_t address) except -2:
        """Return a subprogram's slot, or NONE. At address 0, only its name shows it to be live."""
        cdef Declaration declared
        if address == 0 and self.tally.code.name_at_zero is not None:
            describe(self.unit, die, &declared)
            if name_of(self.unit, linkage_name(&declared)) != self.tally.code.name_at_zero:
                return NONE
        return self.tally.claim_subprogram(address)

    cdef int set_stretches(self, Frame* frame) except -1:
        cdef Stretch* stretch
        cdef Range* found
        cdef uint64_t reached = 0
        frame.first_stretch += frame.stretch_count
        self.stretches.count = frame.first_stretch
        # A scope without ranges has its parent's size, though no location list can cover it.
        if self.ranges.count:
            frame.size = 0
        sort_from(self.ranges, 0)
        for index in range(self.ranges.count):
            found = <Range*>item(self.ranges, index)
            if found.end > reached:
                stretch = <Stretch*>push(self.stretches)
                stretch[0] = Stretch(max(found.start, reached), found.end, frame.size)
                frame.size += stretch.end - stretch.start
                reached = found.end
        if frame.size > scope_limit:
            raise DamagedError(f"a scope claims over {scope_limit >> 30} GiB of code")
        frame.stretch_count = self.stretches.count - frame.first_stretch
        return 0

    cdef uint64_t scope_bytes_below(self, const Frame* frame, uint64_t address) except? 0:
        cdef size_t first = frame.first_stretch
        cdef size_t count = count_up_to(self.stretches, first, frame.stretch_count, address)
        if count == 0:
            return 0
        cdef Stretch* stretch = <Stretch*>item(self.stretches, first + count - 1)
        return stretch.bytes_below + min(address, stretch.end) - stretch.start

    cdef int64_t origin_of(self, const Die* die) except -1:
        cdef Declaration declared
        cdef uint64_t place = 0
        cdef int64_t index
        if not has(die.shape, DECL_LINE):
            place = self.place_of(die, ABSTRACT_ORIGIN)
        index = lookup(self.origins_by_die, place)
        if index >= 0:
            return index
        cdef DwarfUnit file_unit = describe(self.unit, die, &declared)
        name = name_of(self.unit, linkage_name(&declared))
        file = NONE if file_unit is None else self.file_index(file_unit, declared.file)
        # Without a file a line means nothing. File 0 is the unit's own source.
        origin = Origin(name, 0, 0) if file < 0 else Origin(name, file, <uint32_t>declared.line)
        index = self.origin_ids.setdefault(origin, len(self.origins))
        if index == len(self.origins):
            self.origins.append(origin)
        if place:
            self.origins_by_die.put(place, index)
        return index

    cdef uint64_t place_of(self, const Die* die, Slot link) except? 0:
        """Return a key for the DIE that an attribute refers to, or 0 if there is none."""
        cdef Cursor target
        if has(die.shape, link) and follow(self.unit, &die.values[<int>link], &target) is not None:
            return <size_t>target.at
        return 0

    cdef int64_t home_of(self, int64_t slot, int64_t origin, bint inlined) except -1:
        cdef int64_t home = lookup(self.home_ids, slot << 32 | origin)
        if home >= 0:
            return home
        home = self.homes.count
        self.home_ids.put(slot << 32 | origin, home)
        (<Home*>push(self.homes))[0] = Home(slot, origin, self.origins[origin].file)
        function = self.tally.functions[slot]
        if inlined or function.origin >= 0:
            function.inlined.append(origin)
        else:
            function.origin = origin
        return home

    cdef int64_t name_id(self, const Die* die, Slot link) except -1:
        """Return the index in `names` of a variable's name, or of a call site's callee's."""
        cdef uint64_t place = self.place_of(die, link)
        cdef int64_t index = lookup(self.names_by_place, place)
        cdef Declaration declared
        cdef Abbreviation shape
        cdef Die stand_in
        if index >= 0:
            return index
        if link == CALL_ORIGIN:
            shape.slots = 1u << ABSTRACT_ORIGIN
            stand_in.shape = &shape
            stand_in.values[<int>ABSTRACT_ORIGIN] = die.values[<int>CALL_ORIGIN]
            describe(self.unit, &stand_in, &declared)
        else:
            describe(self.unit, die, &declared)
        if not is_variable(die.shape):
            declared.name = linkage_name(&declared)
        index = lookup(self.names_by_string, <size_t>declared.name)
        if index < 0:
            name = name_of(self.unit, declared.name)
            index = self.name_ids.setdefault(name, len(self.names))
            if index == len(self.names):
                self.names.append(name)
            self.names_by_string.put(<size_t>declared.name, index)
        if place:
            self.names_by_place.put(place, index)
        return index

    cdef int add_call(self, const Die* die, const Frame* frame) except -1:
        cdef Slot link = CALL_ORIGIN if has(die.shape, CALL_ORIGIN) else ABSTRACT_ORIGIN
        if not has(die.shape, link):
            return 0
        cdef int64_t name = self.name_id(die, link)
        cdef int64_t slot = (<Home*>item(self.homes, frame.home)).slot
        if lookup(self.known_calls, slot << 32 | name) < 0 and self.names[name]:
            self.known_calls.put(slot << 32 | name, 0)
            self.tally.functions[slot].calls.append(self.names[name])
        return 0

    cdef int add_variable(self, const Die* die, const Frame* frame) except -1:
        cdef uint64_t covered = 0, entry_value = 0, size
        cdef Range* found
        self.ranges.count = 0
        if has(die.shape, CONST_VALUE):
            covered = frame.size
        elif has(die.shape, LOCATION):
            if read_locations(self.unit, &die.values[<int>LOCATION], self.ranges):
                covered, self.ranges.count = frame.size, 0
        for index in range(self.ranges.count):
            found = <Range*>item(self.ranges, index)
            size = self.scope_bytes_below(frame, found.end)
            size -= self.scope_bytes_below(frame, found.start)
            size = min(size, frame.size - covered)
            covered += size
            if found.is_entry_value:
                entry_value += size
        cdef Coverage* coverage = self.coverage_of(die, frame.home)
        coverage.scope += frame.size
        coverage.covered += covered
        coverage.entry_value += entry_value
        return self.add_to_histogram(die.shape, frame, covered)

    cdef Coverage* coverage_of(self, const Die* die, int64_t home) except NULL:
        cdef int64_t name = self.name_id(die, ABSTRACT_ORIGIN)
        cdef bint is_parameter = die.shape.tag == TAG_FORMAL_PARAMETER
        cdef uint64_t key = home << 32 | name << 1 | is_parameter
        cdef int64_t index = lookup(self.coverage_ids, key)
        if index < 0:
            index = self.coverages.count
            self.coverage_ids.put(key, index)
            (<Coverage*>push(self.coverages))[0] = Coverage(home, name, is_parameter, 0, 0, 0)
        return <Coverage*>item(self.coverages, index)

    cdef int add_to_histogram(
        self, const Abbreviation* shape, const Frame* frame, uint64_t covered
    ) except -1:
        """Each abstract variable starts at 0%, since an instance may leave it out altogether."""
        cdef Frame* instance = <Frame*>item(self.frames, frame.instance)
        if has(shape, ABSTRACT_ORIGIN):
            if not has(shape, LOCATION) and not has(shape, CONST_VALUE):
                return 0
            if instance.unlocated:
                instance.unlocated -= 1
                self.histogram[0] -= 1
        if covered == 0:
            self.histogram[0] += 1
        elif covered == frame.size:
            self.histogram[BUCKETS - 1] += 1
        else:
            self.histogram[1 + min(<int>(10.0 * covered / frame.size), 9)] += 1
        return 0

    cdef int64_t count_abstract_variables(self, const Die* die) except -1:
        cdef Cursor cursor
        cdef DwarfUnit unit = None
        if has(die.shape, ABSTRACT_ORIGIN):
            unit = follow(self.unit, &die.values[<int>ABSTRACT_ORIGIN], &cursor)
        if unit is None:
            return 0
        cdef int64_t count = lookup(self.variable_counts, <size_t>cursor.at)
        if count < 0:
            count = count_variables(unit, cursor)
            self.variable_counts.put(<size_t>cursor.at, count)
        return count

    def finish(self):
        """Give the functions their variables, and return how many fall in each bucket."""
        cdef Coverage* coverage
        cdef FileCounts* file
        cdef Home* home
        cdef list by_slot = [function.variables for function in self.tally.functions]
        for index in range(self.coverages.count):
            coverage = <Coverage*>item(self.coverages, index)
            home = <Home*>item(self.homes, coverage.home)
            (<list>by_slot[home.slot]).append(
                Variable(
                    self.names[coverage.name],
                    home.origin,
                    coverage.scope,
                    coverage.covered,
                    coverage.entry_value,
                    coverage.is_parameter,
                )
            )
            file = self.tally.counts_of_file(home.file)
            file.scope += coverage.scope
            file.covered += coverage.covered
            file.entry_value += coverage.entry_value
        return [self.histogram[index] for index in range(BUCKETS)]


cdef inline bint is_variable(const Abbreviation* shape) noexcept:
    if shape.tag == TAG_VARIABLE:
        return not has(shape, DECLARATION)
    return shape.tag == TAG_FORMAL_PARAMETER or shape.tag == TAG_MEMBER and has(shape, CONST_VALUE)


cdef inline const char* linkage_name(const Declaration* declared) noexcept:
    return declared.name if declared.linkage_name == NULL else declared.linkage_name


cdef int64_t count_variables(DwarfUnit unit, Cursor cursor) except -1:
    """Count the variables and parameters below the DIE at a cursor, nested functions' aside."""
    cdef const Abbreviation* shape
    cdef int64_t count = 0, depth = 0, nested_at = 0
    while remaining(&cursor):
        shape = read_shape(unit, &cursor)
        if shape == NULL:
            depth -= 1
            if depth == nested_at:
                nested_at = 0
        else:
            spend(unit.owner, 1 + shape.attribute_count)
            skip_die(unit, &cursor, shape)
            if nested_at == 0:
                count += shape.tag != TAG_MEMBER and is_variable(shape)
                if shape.has_children and shape.tag in (TAG_SUBPROGRAM, TAG_SUBROUTINE_TYPE):
                    nested_at = depth
            depth += shape.has_children
        if depth <= 0:
            break
    return count
