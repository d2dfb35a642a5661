"""One unit's rows, counted by function and by source file."""

cimport cython
from libc.stdint cimport UINT32_MAX

from dlcov.binary._buffers cimport count_up_to, item, lookup, push, sort_from
from dlcov.binary.dwarf._lines cimport END_SEQUENCE, IS_STMT
from dlcov.measure._code cimport NO_UNIT, Part, first_part_after
from dlcov.measure._line_sets cimport pack_lines

from dlcov.binary.facts import Span
from dlcov.measure._line_sets import LINE_BYTES
from dlcov.measure.results import FileShare
from dlcov.model.counts import Totals
from dlcov.model.unit import FileLines, Function, Origin


cdef enum:
    NO_FILE = -1
    NO_SLOT = -1


#: Millions of lines are listed, nearly all of them low. Sharing their objects spares making each.
cdef tuple low_numbers = tuple(range(2**14))


cdef inline object number_object(uint32_t number):
    return low_numbers[number] if number < <size_t>len(low_numbers) else number


cdef struct Counts:
    uint64_t located
    uint64_t line_zero
    uint64_t unmapped
    uint64_t backward_steps
    int64_t entry_file
    uint32_t entry_line
    # The last row, and the last statement, that the function had.
    int64_t group_file
    int64_t group
    int64_t statement_file
    uint32_t statement_line


# The lines that one function has in one file.
cdef struct Group:
    int64_t slot
    int64_t file


cdef struct Run:
    uint64_t start
    uint64_t end
    int64_t slot


@cython.final
cdef class UnitTally:
    """Gathers a unit's Functions. A function's *slot* is its index in `functions`."""

    def __init__(self, CodeMap code not None, unit):
        self.code = code
        self.unit = NO_UNIT if unit is None else unit
        self.functions = []
        self.slots_by_name = {}
        self.slots_by_part = IntMap()
        self.groups_by_key = IntMap()
        self.described = IntMap()
        self.counts = Vector(sizeof(Counts))
        self.file_counts = Vector(sizeof(FileCounts))
        self.groups = Vector(sizeof(Group))
        self.marks = Vector(sizeof(uint64_t))
        self.line_zero_runs = Vector(sizeof(Run))
        self.table_files = Vector(sizeof(int64_t))

    cdef int64_t slot_named(self, str name) except -1:
        cdef Counts* counts
        slot = self.slots_by_name.get(name)
        if slot is None:
            slot = self.slots_by_name[name] = len(self.functions)
            self.functions.append(Function(name, False, -1, 0, 0, 0))
            counts = <Counts*>push(self.counts)
            counts.group_file = counts.statement_file = NO_FILE
        return slot

    cdef int64_t slot_of(self, size_t part) except -1:
        cdef int64_t slot = lookup(self.slots_by_part, part)
        if slot < 0:
            piece = self.code.pieces[part]
            slot = self.slot_named(piece.name)
            self.slots_by_part.put(part, slot)
            if piece.local:
                self.functions[slot].local = True
        return slot

    cdef int64_t claim_subprogram(self, uint64_t address) except -2:
        """Return the slot of a subprogram that starts here, or -1 if it is dead or a duplicate."""
        cdef size_t index = first_part_after(self.code, address)
        cdef Part* part = NULL
        if lookup(self.described, address) >= 0 or not self.code.holds_code(address, address + 1):
            return NO_SLOT
        if index < self.code.parts.count:
            part = <Part*>item(self.code.parts, index)
        # gold puts a discarded subprogram at its offset in its section, which can be inside code.
        if self.has_dead_code and self.code.unit_at(address) != self.unit:
            if part == NULL or part.start != address or part.unit != self.unit:
                return NO_SLOT
        if part == NULL or part.start > address:
            # Its symbol was stripped, unless it was discarded and put at 0.
            return self.slot_named("") if address else NO_SLOT
        if part.start != address and self.code.linked:
            return NO_SLOT
        if part.unit != self.unit and (part.unit != NO_UNIT or address == 0):
            return NO_SLOT
        self.described.put(address, 0)
        return self.slot_of(index)

    cdef FileCounts* counts_of_file(self, size_t file) except NULL:
        while self.file_counts.count <= file:
            push(self.file_counts)
        return <FileCounts*>item(self.file_counts, file)

    def add_pieces(self, list indices):
        """Take the pieces that belong to this unit, with their bytes that no row covers."""
        cdef Part* part
        cdef int64_t slot
        for index in indices:
            slot = self.slot_of(index)
            part = <Part*>item(self.code.parts, index)
            (<Counts*>item(self.counts, slot)).unmapped += part.end - part.start - part.mapped

    def add_rows(self, LineTable table not None, list files):
        """Count the live rows. `files` gives the unit's index for each of the table's, or -1."""
        cdef size_t index, first_claim = self.code.first_claims[self.unit]
        cdef Claim* claim
        for file in files:
            (<int64_t*>push(self.table_files))[0] = file
        for index in range(table.sequences.count):
            claim = <Claim*>item(self.code.claims, first_claim + index)
            if claim.live:
                self.add_sequence(table, <Sequence*>item(table.sequences, index), claim)
            else:
                self.has_dead_code = True

    cdef int add_sequence(
        self, LineTable table, const Sequence* rows, const Claim* claim
    ) except -1:
        cdef Vector parts = self.code.parts
        cdef size_t index, last = rows.first_row + rows.row_count - 1
        cdef size_t part = first_part_after(self.code, rows.start)
        cdef uint64_t start = rows.start, end, part_end = 0
        cdef int64_t file, slot = NO_SLOT
        cdef const Row* row
        for index in range(rows.first_row, last + 1):
            row = <Row*>item(table.rows, index)
            if row.flags & END_SEQUENCE:
                break
            # A row owns the bytes up to the next. Clamping keeps a disordered table's sum right.
            end = (<Row*>item(table.rows, min(index + 1, last))).address
            self.backward_addresses += end < row.address
            end = min(max(end, start), rows.end)
            if start >= part_end:
                while part < parts.count and (<Part*>item(parts, part)).end <= start:
                    part += 1
                if part < parts.count and (<Part*>item(parts, part)).start <= start < rows.end:
                    slot, part_end = self.slot_of(part), (<Part*>item(parts, part)).end
                elif slot == NO_SLOT or start > part_end:
                    # A row just past a function's last byte, as after a call that never returns,
                    # is still that function's. Any other is no function's.
                    slot = self.slot_named("")
            file = NO_FILE
            if row.file < self.table_files.count:
                file = (<int64_t*>item(self.table_files, row.file))[0]
            if file == NO_FILE:
                self.bad_file_rows += 1
            elif row.line:
                self.add_line(slot, file, row, start >= claim.owned_from)
            if end > max(start, claim.owned_from):
                self.add_bytes(part, max(start, claim.owned_from), end, file, row.line)
            start = end
        return 0

    cdef int add_line(self, int64_t slot, int64_t file, const Row* row, bint owned) except -1:
        cdef Counts* counts = <Counts*>item(self.counts, slot)
        if counts.entry_line == 0:
            counts.entry_file, counts.entry_line = file, row.line
        if counts.group_file != file:
            counts.group_file = file
            counts.group = lookup(self.groups_by_key, slot << 32 | file)
            if counts.group < 0:
                counts.group = self.groups.count
                self.groups_by_key.put(slot << 32 | file, counts.group)
                (<Group*>push(self.groups))[0] = Group(slot, file)
        # Marks sort by group, then by line, with a statement first.
        cdef uint64_t mark = <uint64_t>counts.group << 33 | <uint64_t>row.line << 1
        if not row.flags & IS_STMT:
            mark |= 1
        elif owned:
            if counts.statement_file == file and row.line < counts.statement_line:
                counts.backward_steps += 1
            counts.statement_file, counts.statement_line = file, row.line
        # Most rows repeat a line that was just seen. finish_lines drops the other repeats.
        if self.recent_marks[mark % RECENT_MARKS] != mark:
            self.recent_marks[mark % RECENT_MARKS] = mark
            (<uint64_t*>push(self.marks))[0] = mark
        return 0

    cdef int add_bytes(
        self, size_t part, uint64_t start, uint64_t end, int64_t file, uint32_t line
    ) except -1:
        """Count the bytes of a row that lie in functions, from a given part on."""
        cdef const Part* current
        cdef Run run
        for index in range(part, self.code.parts.count):
            current = <Part*>item(self.code.parts, index)
            if current.start >= end:
                break
            if current.end <= start:
                continue
            run = Run(max(start, current.start), min(end, current.end), self.slot_of(index))
            if line:
                (<Counts*>item(self.counts, run.slot)).located += run.end - run.start
            else:
                (<Counts*>item(self.counts, run.slot)).line_zero += run.end - run.start
                (<Run*>push(self.line_zero_runs))[0] = run
            if file != NO_FILE and line:
                self.counts_of_file(file).located += run.end - run.start
            elif file != NO_FILE:
                self.counts_of_file(file).line_zero += run.end - run.start
        return 0

    def line_zero_spans(self):
        """Return the bytes at line 0 of each function that has any, by slot."""
        cdef Run* run
        found = {}
        for index in range(self.line_zero_runs.count):
            run = <Run*>item(self.line_zero_runs, index)
            found.setdefault(run.slot, []).append(Span(run.start, run.end))
        return found

    def origin_from_rows(self, size_t slot):
        """Return where a function's first located row is, or None if it has none."""
        cdef Counts* counts = <Counts*>item(self.counts, slot)
        if counts.entry_line == 0:
            return None
        return Origin(self.functions[slot].name, counts.entry_file, counts.entry_line)

    def finish(self):
        """Complete the functions. Return the share of each file that has one, by its index."""
        cdef Counts* counts
        cdef FileCounts* file
        for slot, function in enumerate(self.functions):
            counts = <Counts*>item(self.counts, slot)
            function.located_bytes = counts.located
            function.line_zero_bytes = counts.line_zero
            function.unmapped_bytes = counts.unmapped
            function.backward_steps = counts.backward_steps
        lines = self.finish_lines()
        shares = {}
        for index in range(self.file_counts.count):
            file = <FileCounts*>item(self.file_counts, index)
            if file.located or file.line_zero or file.scope or index in lines:
                packed = lines.get(index, b"")
                totals = Totals(
                    code_bytes=file.located + file.line_zero,
                    located_bytes=file.located,
                    line_zero_bytes=file.line_zero,
                    lines=len(packed) // LINE_BYTES,
                    variable_scope_bytes=file.scope,
                    variable_covered_bytes=file.covered,
                    variable_entry_value_bytes=file.entry_value,
                )
                shares[index] = FileShare(totals, packed)
        return shares

    cdef dict finish_lines(self):
        """Give each function its lines. Return each file's statement lines, packed."""
        cdef uint64_t mark, previous = ~(<uint64_t>0)
        cdef Group* group = NULL
        cdef list statements = [], others = []
        cdef Vector by_file = Vector(sizeof(uint64_t))  # each is `file << 32 | line`
        cdef dict packed = {}
        sort_from(self.marks, 0)
        for index in range(self.marks.count):
            mark = (<uint64_t*>item(self.marks, index))[0]
            if mark >> 33 != previous >> 33:
                group = <Group*>item(self.groups, mark >> 33)
                statements, others = [], []
                self.functions[group.slot].lines.append(FileLines(group.file, statements, others))
                self.counts_of_file(group.file)
                packed[group.file] = b""
            elif mark >> 1 == previous >> 1:
                continue
            previous = mark
            if mark & 1:
                others.append(number_object(<uint32_t>(mark >> 1)))
            else:
                statements.append(number_object(<uint32_t>(mark >> 1)))
                (<uint64_t*>push(by_file))[0] = group.file << 32 | <uint32_t>(mark >> 1)
        sort_from(by_file, 0)
        cdef size_t first = 0, end
        cdef uint64_t file
        while first < by_file.count:
            file = (<uint64_t*>item(by_file, first))[0] >> 32
            end = count_up_to(by_file, 0, by_file.count, file << 32 | UINT32_MAX)
            packed[file], first = pack_lines(by_file, first, end), end
        return packed
