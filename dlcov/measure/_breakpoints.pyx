"""Where gdb puts the breakpoints of one unit's lines. docs/breakpoints.md gives the rule."""

cimport cython
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t

from dlcov.binary._buffers cimport IntMap, Vector, item, lookup, push, sort_from
from dlcov.binary.dwarf._lines cimport (
    END_SEQUENCE, IS_STMT, PROLOGUE_END, LineTable, Row, Sequence,
)
from dlcov.measure._blocks cimport NO_BLOCK, Block, Blocks
from dlcov.measure._code cimport Claim, Part, first_part_after
from dlcov.measure._tally cimport UnitTally

from dlcov.measure.locations import Location, Prologues
from dlcov.model.unit import FileLandings


cdef enum:
    NONE = -1


# A row that gdb has in its own table, unless it is `dropped`.
cdef struct Entry:
    uint64_t address
    int64_t file
    int64_t earlier  # the entry before it in its file
    int64_t block
    int64_t function
    uint32_t line
    uint8_t flags
    bint dropped
    bint owned  # no earlier sequence covers its address


# An emitted function, and the place after its prologue.
cdef struct Function:
    uint64_t entry
    uint64_t entry_end
    int64_t opener  # its first entry, if that is at its address
    uint64_t body
    int64_t body_file
    uint32_t body_line


cdef struct Landing:
    uint64_t line_key
    uint32_t reported


@cython.final
cdef class BreakpointTable:
    """A unit's rows as gdb reads them.

    `frame_setup` returns how many bytes at an address set up a frame pointer, for
    Prologues.BY_CODE.
    """

    cdef UnitTally tally
    cdef Blocks blocks
    cdef object prologues, frame_setup
    cdef Vector entries, functions
    cdef IntMap functions_by_entry
    #: The lines, as `file << 32 | line`, of which gdb drops or moves a statement.
    cdef IntMap doubtful

    def __init__(
        self,
        LineTable table not None,
        UnitTally tally not None,
        Blocks blocks not None,
        prologues,
        frame_setup,
    ):
        self.tally, self.blocks = tally, blocks
        self.prologues, self.frame_setup = prologues, frame_setup
        self.entries, self.functions = Vector(sizeof(Entry)), Vector(sizeof(Function))
        self.functions_by_entry, self.doubtful = IntMap(), IntMap()
        cdef size_t index, first_claim = tally.code.first_claims[tally.unit]
        cdef Claim* claim
        cdef IntMap latest = IntMap()
        for index in range(table.sequences.count):
            claim = <Claim*>item(tally.code.claims, first_claim + index)
            if claim.live:
                self.add_sequence(table, <Sequence*>item(table.sequences, index), claim, latest)
        blocks.settle()
        self.place_entries()
        if prologues is not Prologues.NOT_MOVED:
            for index in range(self.functions.count):
                self.skip_prologue(<Function*>item(self.functions, index))

    cdef int add_sequence(
        self, LineTable table, const Sequence* rows, const Claim* claim, IntMap latest
    ) except -1:
        """`latest` has the last entry of each file but the open one, plus 1."""
        cdef const Row* row
        cdef int64_t file, current_file = NONE, last_file = NONE, previous_file = NONE
        cdef int64_t newest = NONE  # of current_file
        cdef uint32_t last_line = 0, previous_line = 0
        cdef uint64_t previous_address = 0
        cdef bint statement_here = False, discriminated = False, is_stmt, ignored
        cdef Entry* entry
        for index in range(rows.first_row, rows.first_row + rows.row_count):
            row = <Row*>item(table.rows, index)
            file = NONE
            if row.file < self.tally.table_files.count:
                file = (<int64_t*>item(self.tally.table_files, row.file))[0]
            if file != previous_file:
                last_file = previous_file
            if file != previous_file or row.line != previous_line:
                discriminated = False
            discriminated |= row.has_discriminator
            statement_here &= row.address == previous_address
            previous_file, previous_line, previous_address = file, row.line, row.address
            is_stmt = row.flags & IS_STMT
            ignored = row.line == 0 or file != last_file and statement_here and not is_stmt
            statement_here |= is_stmt
            if row.flags & END_SEQUENCE or file != last_file and not ignored:
                # When gdb leaves a file, it forgets that file's rows of zero length.
                if last_file == current_file:
                    newest = self.drop_at(row.address, newest)
                elif last_file != NONE:
                    latest.put(
                        last_file,
                        self.drop_at(row.address, max(lookup(latest, last_file), 0) - 1) + 1,
                    )
            if row.flags & END_SEQUENCE or ignored or file == NONE:
                continue
            if file != current_file:
                if current_file != NONE:
                    latest.put(current_file, newest + 1)
                current_file, newest = file, max(lookup(latest, file), 0) - 1
            entry = <Entry*>push(self.entries)
            entry.address, entry.file, entry.line = row.address, file, row.line
            entry.flags, entry.earlier = row.flags, newest
            entry.owned = row.address >= claim.owned_from
            # It merges the consecutive rows of a line that has had a discriminator.
            entry.dropped = discriminated and file == last_file and row.line == last_line
            if not entry.dropped:
                newest = self.entries.count - 1
            last_file, last_line = file, row.line
        return 0

    cdef int64_t drop_at(self, uint64_t address, int64_t newest) except -2:
        """Drop a file's last entries if they are at an address. Return the last that is left."""
        cdef Entry* entry
        while newest != NONE:
            entry = <Entry*>item(self.entries, newest)
            if entry.address != address:
                break
            entry.dropped, newest = True, entry.earlier
        return newest

    cdef int place_entries(self) except -1:
        """Give each entry its block and its function."""
        cdef Entry* entry
        cdef const Block* block
        cdef const Part* part
        cdef Function* function
        cdef size_t hint = 0, number
        cdef int64_t previous_block = NO_BLOCK, current = NONE
        for index in range(self.entries.count):
            entry = <Entry*>item(self.entries, index)
            entry.block = self.blocks.block_at(entry.address, &hint)
            if entry.block == NO_BLOCK:
                # Without a DIE, gdb goes by the function's symbol.
                current, number = NONE, first_part_after(self.tally.code, entry.address)
                if number < self.tally.code.parts.count:
                    part = <Part*>item(self.tally.code.parts, number)
                    if part.start <= entry.address:
                        current = self.function_at(part.start, part.end)
            elif entry.block != previous_block:
                block = <Block*>item(self.blocks.blocks, entry.block)
                current = self.function_at(block.entry, block.entry_end)
            entry.function, previous_block = current, entry.block
            if current != NONE and not entry.dropped:
                function = <Function*>item(self.functions, current)
                if function.opener == NONE and entry.address == function.entry:
                    function.opener = index
        return 0

    cdef int64_t function_at(self, uint64_t entry, uint64_t end) except -1:
        cdef int64_t index = lookup(self.functions_by_entry, entry)
        if index < 0:
            index = self.functions.count
            self.functions_by_entry.put(entry, index)
            (<Function*>push(self.functions))[0] = Function(entry, end, NONE, 0, NONE, 0)
        return index

    cdef int skip_prologue(self, Function* function) except -1:
        if function.opener == NONE:
            return 0
        cdef int64_t first = self.marked_end(function)
        cdef uint64_t size = 0
        if first == NONE:
            first = function.opener
            if self.prologues is Prologues.BY_CODE:
                size = self.frame_setup(function.entry)
                first = self.first_from(function, first, function.entry + size)
            elif self.prologues is Prologues.BY_ROWS:
                first = self.second_line(function)
        if first == NONE:
            first, function.body = function.opener, function.entry + size
        else:
            function.body = (<Entry*>item(self.entries, first)).address
        cdef const Entry* shown = self.shown_at(first)
        function.body_file, function.body_line = shown.file, shown.line
        cdef const Block* block
        if shown.block != NO_BLOCK:
            block = <Block*>item(self.blocks.blocks, shown.block)
            if block.call_line:
                function.body_file, function.body_line = block.call_file, block.call_line
        return 0

    cdef int64_t marked_end(self, const Function* function) except -2:
        """Return the first prologue_end entry in the file that the function opens in, or NONE."""
        cdef const Entry* entry
        cdef int64_t file = self.shown_at(function.opener).file
        for index in range(<size_t>function.opener, self.entries.count):
            entry = <Entry*>item(self.entries, index)
            if not function.entry <= entry.address < function.entry_end:
                break
            if entry.flags & PROLOGUE_END and entry.file == file and not entry.dropped:
                return index
        return NONE

    cdef int64_t first_from(self, const Function* function, size_t start, uint64_t low) except -2:
        """Return a function's first entry from an index and an address on, or NONE."""
        cdef const Entry* entry
        for index in range(start, self.entries.count):
            entry = <Entry*>item(self.entries, index)
            if not function.entry <= entry.address < function.entry_end:
                break
            if entry.address >= low and not entry.dropped:
                return index
        return NONE

    cdef int64_t second_line(self, const Function* function) except -2:
        """Return the entry after the opening one, and after any that step back from it."""
        cdef int64_t index = self.first_from(function, function.opener + 1, function.entry)
        cdef const Entry* shown = self.shown_at(function.opener)
        cdef const Entry* following
        if index == NONE or (<Entry*>item(self.entries, index)).address == function.entry:
            return function.opener
        while index != NONE:
            following = self.shown_at(index)
            if following.line >= shown.line or following.file != shown.file:
                return index
            if following.block != NO_BLOCK:
                if (<Block*>item(self.blocks.blocks, following.block)).call_line:
                    return index
            shown, previous = following, index
            index = self.first_from(function, index, following.address + 1)
        return previous

    cdef const Entry* shown_at(self, size_t first) except NULL:
        """Of the entries at one address, return the last statement, or else the last."""
        cdef const Entry* shown = <Entry*>item(self.entries, first)
        cdef const Entry* entry
        for index in range(first + 1, self.entries.count):
            entry = <Entry*>item(self.entries, index)
            if entry.address != shown.address:
                break
            if not entry.dropped and (entry.flags & IS_STMT or not shown.flags & IS_STMT):
                shown = entry
        return shown

    cdef const Function* mover_of(self, const Entry* entry) except? NULL:
        """Return the function to whose body a breakpoint at an entry is moved, if it is."""
        if entry.function == NONE:
            return NULL
        cdef const Function* function = <Function*>item(self.functions, entry.function)
        if function.body_line and self.rank(entry) < function.body:
            return function
        return NULL

    cdef uint64_t rank(self, const Entry* entry) except? 0:
        """Return an entry's address, or 0 in an object's cold code, which a linker puts first."""
        cdef const Function* function
        if entry.function == NONE or self.tally.code.linked:
            return entry.address
        function = <Function*>item(self.functions, entry.function)
        return entry.address if function.entry <= entry.address < function.entry_end else 0

    cdef Vector chosen(self, bint only_doubtful):
        """Return the index of the lowest statement of each line in each block."""
        cdef Vector chosen = Vector(sizeof(size_t))
        cdef IntMap line_ids = IntMap(), places = IntMap()
        cdef const Entry* entry
        cdef size_t* best
        cdef int64_t line_id, place
        for index in range(self.entries.count):
            entry = <Entry*>item(self.entries, index)
            if entry.dropped or not entry.flags & IS_STMT:
                continue
            if only_doubtful and lookup(self.doubtful, line_key(entry)) < 0:
                continue
            # Of code that several units describe, such as an inline function, only the first
            # has the blocks that tell where a breakpoint is moved to.
            if not entry.owned and entry.block == NO_BLOCK and self.mover_of(entry) != NULL:
                continue
            line_id = lookup(line_ids, line_key(entry))
            if line_id < 0:
                line_id = line_ids.count
                line_ids.put(line_key(entry), line_id)
            place = lookup(places, line_id << 32 | entry.block + 1)
            if place < 0:
                places.put(line_id << 32 | entry.block + 1, chosen.count)
                (<size_t*>push(chosen))[0] = index
                continue
            best = <size_t*>item(chosen, place)
            if self.rank(entry) < self.rank(<Entry*>item(self.entries, best[0])):
                best[0] = index
        return chosen

    def locations(self):
        """Return the locations of a breakpoint on each line that has one of its own."""
        cdef Vector chosen = self.chosen(False)
        cdef const Entry* entry
        cdef const Function* mover
        found = []
        for index in range(chosen.count):
            entry = <Entry*>item(self.entries, (<size_t*>item(chosen, index))[0])
            mover = self.mover_of(entry)
            address = entry.address if mover == NULL else mover.body
            found.append(Location(entry.file, entry.line, address))
        return found

    def exceptions(self):
        """Return the FileLandings, by ascending file and line.

        They have the lines with a statement whose breakpoint gdb reports elsewhere. Each maps to
        the lowest line reported, or to 0 if gdb ignores all of its statements.
        """
        cdef const Entry* entry
        cdef const Function* mover
        cdef Vector landings = Vector(sizeof(Landing))
        cdef Landing* landing
        cdef uint32_t line
        self.doubtful = IntMap()
        for index in range(self.entries.count):
            entry = <Entry*>item(self.entries, index)
            if entry.flags & IS_STMT and (entry.dropped or self.mover_of(entry) != NULL):
                if lookup(self.doubtful, line_key(entry)) < 0:
                    self.doubtful.put(line_key(entry), landings.count)
                    (<Landing*>push(landings)).line_key = line_key(entry)
        if landings.count == 0:
            return []
        cdef Vector chosen = self.chosen(True)
        for index in range(chosen.count):
            entry = <Entry*>item(self.entries, (<size_t*>item(chosen, index))[0])
            mover = self.mover_of(entry)
            line = entry.line if mover == NULL else mover.body_line
            landing = <Landing*>item(landings, lookup(self.doubtful, line_key(entry)))
            if landing.reported == 0 or line < landing.reported:
                landing.reported = line
        return by_file(landings)

    def last_lines(self, list origins):
        """Return, for each origin, the last line of its file that its own code has, or 0."""
        cdef Vector files = Vector(sizeof(int64_t)), lasts = Vector(sizeof(uint32_t))
        cdef const Entry* entry
        cdef uint32_t* last
        cdef int64_t origin
        for declared in origins:
            (<int64_t*>push(files))[0] = declared.file
            push(lasts)
        for index in range(self.entries.count):
            entry = <Entry*>item(self.entries, index)
            if entry.block == NO_BLOCK:
                continue
            # A row of zero length may be that of an inlined call that has no code left.
            if index + 1 < self.entries.count:
                if (<Entry*>item(self.entries, index + 1)).address == entry.address:
                    continue
            origin = (<Block*>item(self.blocks.blocks, entry.block)).origin
            if (<int64_t*>item(files, origin))[0] == entry.file:
                last = <uint32_t*>item(lasts, origin)
                last[0] = max(last[0], entry.line)
        return {origins[index]: (<uint32_t*>item(lasts, index))[0] for index in range(lasts.count)}


cdef list by_file(Vector landings):
    cdef const Landing* landing
    cdef int64_t file = NONE
    cdef dict lines = {}
    found = []
    sort_from(landings, 0)
    for index in range(landings.count):
        landing = <Landing*>item(landings, index)
        if landing.reported == <uint32_t>landing.line_key:
            continue
        if <int64_t>(landing.line_key >> 32) != file:
            file, lines = landing.line_key >> 32, {}
            found.append(FileLandings(file, lines))
        lines[<uint32_t>landing.line_key] = landing.reported
    return found


cdef inline uint64_t line_key(const Entry* entry) noexcept:
    return <uint64_t>entry.file << 32 | entry.line
