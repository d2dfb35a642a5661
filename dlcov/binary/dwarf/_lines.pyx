"""Line tables: their headers and their programs (DWARF 5, section 6.2)."""

cimport cython
from libc.stdint cimport UINT32_MAX, int8_t, int64_t

from dlcov.binary._buffers cimport (
    Cursor, View, item, position, push, read_byte, read_initial_length, read_sleb, read_string,
    read_uint, read_uleb, remaining, seek, split, take,
)
from dlcov.binary.dwarf._forms cimport (
    FORM_DATA16, FORM_LINE_STRP, FORM_STRING, FORM_STRP, Encoding, Value, read_value,
)

from dlcov.binary import facts, limits
from dlcov.binary.errors import DamagedError, UnsupportedError, version_error


cdef enum:
    LNS_EXTENDED = 0
    LNS_COPY = 1
    LNS_ADVANCE_PC = 2
    LNS_ADVANCE_LINE = 3
    LNS_SET_FILE = 4
    LNS_SET_COLUMN = 5
    LNS_NEGATE_STMT = 6
    LNS_SET_BASIC_BLOCK = 7
    LNS_CONST_ADD_PC = 8
    LNS_FIXED_ADVANCE_PC = 9
    LNS_SET_PROLOGUE_END = 10
    LNS_SET_EPILOGUE_BEGIN = 11
    LNE_END_SEQUENCE = 1
    LNE_SET_ADDRESS = 2
    LNE_DEFINE_FILE = 3
    LNE_SET_DISCRIMINATOR = 4
    LNCT_PATH = 1
    LNCT_DIRECTORY_INDEX = 2
    LNCT_MD5 = 5
    # What a file costs beside its path, so that a run of empty entries meets the limit too.
    ENTRY_COST = 64


cdef struct Header:
    Encoding encoding
    uint8_t instruction_length
    uint8_t initial_flags
    int8_t line_base
    uint8_t line_range
    uint8_t opcode_base
    const uint8_t* operand_counts
    Cursor names
    Cursor program


@cython.final
cdef class LineTable:
    """The files and rows of one table. Either decoder fills it in through the `add_` methods.

    `paths` is indexed as rows index it, and holds None where the table has no file.
    """

    def __init__(self, int version, bytes compilation_directory, uint64_t address_mask):
        self.version = version
        self.compilation_directory = compilation_directory
        self.address_mask = address_mask
        self.row_limit = limits.MAX_ROWS_PER_TABLE
        # Before version 5, index 0 is implied: the compilation directory, and no file.
        self.directories = [] if version >= 5 else [compilation_directory]
        self.paths = [] if version >= 5 else [None]
        self.checksums = {}
        self.rows = Vector(sizeof(Row))
        self.sequences = Vector(sizeof(Sequence))

    cpdef int add_directory(self, bytes name) except -1:
        if self.directories:
            name = join(self.compilation_directory or self.directories[0], name)
        self.directories.append(name or self.compilation_directory)
        return 0

    cpdef int add_file(self, bytes name, uint64_t directory, bytes md5) except -1:
        if md5 is not None and any(md5):
            self.checksums[len(self.paths)] = md5.hex()
        if directory < <size_t>len(self.directories):
            self.paths.append(join(self.directories[directory], name))
        else:
            self.paths.append(name if name.startswith(b"/") else None)
        return 0

    def add_row(self, row, uint64_t base):
        cdef Row packed = Row(
            row.address, row.file, row.line, row.column, row.flags, row.has_discriminator
        )
        self.append(&packed, base)

    cdef int append(self, const Row* row, uint64_t base) except -1:
        if self.rows.count == self.row_limit:
            raise DamagedError(f"a line table has more than {self.row_limit:,} rows")
        cdef uint64_t address = row.address & self.address_mask
        if not self.unterminated:
            (<Sequence*>push(self.sequences))[0] = Sequence(
                base & self.address_mask, address, address, self.rows.count, 0
            )
        cdef Sequence* sequence = <Sequence*>item(self.sequences, self.sequences.count - 1)
        sequence.end = max(sequence.start, address)
        sequence.row_count += 1
        cdef Row* last = <Row*>push(self.rows)
        last[0] = row[0]
        last.address = address
        self.unterminated = not row.flags & END_SEQUENCE
        return 0

    def list_sequences(self):
        cdef Sequence* sequence
        found = []
        for index in range(self.sequences.count):
            sequence = <Sequence*>item(self.sequences, index)
            line = (<Row*>item(self.rows, sequence.first_row)).line
            found.append(facts.LineSequence(sequence.base, sequence.start, sequence.end, line))
        return found

    def list_rows(self, size_t sequence_index):
        """Return one sequence's rows as Python objects, for display."""
        cdef Sequence* sequence = <Sequence*>item(self.sequences, sequence_index)
        cdef Row* row
        found = []
        for index in range(sequence.first_row, sequence.first_row + sequence.row_count):
            row = <Row*>item(self.rows, index)
            found.append(
                facts.Row(
                    row.address, row.file, row.line, row.column, row.flags,
                    row.has_discriminator != 0,
                )
            )
        return found

    def fingerprint(self):
        """Return a hash of the rows without their addresses, which linking leaves as it is."""
        cdef uint64_t value = 0
        cdef Row* row
        for index in range(self.rows.count):
            row = <Row*>item(self.rows, index)
            value = (value ^ (<uint64_t>row.line << 32 | row.column)) * 0x9E3779B97F4A7C15ULL
            value = (value ^ value >> 29) + (<uint64_t>row.file << 8 | row.flags)
        return value


cdef bytes join(bytes directory, bytes name):
    if not directory or name.startswith(b"/"):
        return name
    return directory + b"/" + name


@cython.final
cdef class LineSection:
    """The compiled decoder of .debug_line. Each table's own header says how it is encoded."""

    cdef View data, strings, line_strings
    cdef uint64_t address_mask
    cdef int64_t allowed

    def __init__(self, data, strings, line_strings, bint big_endian, uint64_t address_mask):
        self.data = View(data, big_endian)
        self.strings = View(strings, big_endian)
        self.line_strings = View(line_strings, big_endian)
        self.address_mask = address_mask
        # A header is read up to three times, and four bytes in it can name a long path.
        self.allowed = 8 * limits.expansion_limit(len(data) + len(line_strings))

    def offsets(self):
        """Return where each table starts, whether or not a unit points to it."""
        cdef Cursor cursor = self.data.whole
        cdef uint8_t offset_size = 0
        cdef uint64_t offset, length
        cdef Header header
        found = []
        while remaining(&cursor):
            offset = position(&cursor)
            length = read_initial_length(&cursor, &offset_size)
            # Zeros between tables are a linker's padding.
            if length:
                self.read_header(offset, &header)
                take(&cursor, length)
                found.append(offset)
        return found

    def read(self, uint64_t offset, bytes directory, bint files=True, bint rows=True):
        """Decode a table's files, its rows or both. `directory` is its unit's DW_AT_comp_dir."""
        cdef Header header
        self.read_header(offset, &header)
        cdef LineTable table = LineTable(header.encoding.version, directory, self.address_mask)
        if files and header.encoding.version >= 5:
            self.read_entries(&header, table, False)
            self.read_entries(&header, table, True)
        elif files:
            self.read_legacy_entries(&header.names, table)
        if header.names.overrun:
            raise DamagedError(f"the file names of the line table at {offset:#x} are cut short")
        if rows:
            self.run(&header, table)
        if header.program.overrun:
            raise DamagedError(f"the line table at {offset:#x} ends in the middle of an opcode")
        return table

    cdef int read_header(self, uint64_t offset, Header* out) except -1:
        cdef Cursor cursor = seek(self.data.whole, offset)
        cdef uint64_t length = read_initial_length(&cursor, &out.encoding.offset_size)
        out.program = split(&cursor, length)
        cdef uint16_t version = read_uint(&out.program, 2)
        if out.program.overrun:
            raise DamagedError(f"the line table at {offset:#x} runs past the end of .debug_line")
        if not 2 <= version <= 5:
            raise version_error("line table", offset, version)
        out.encoding.version = version
        out.encoding.address_size = read_byte(&out.program) if version >= 5 else 0
        take(&out.program, version >= 5)  # the segment selector's size
        length = read_uint(&out.program, out.encoding.offset_size)
        out.names = split(&out.program, length)
        out.instruction_length = read_byte(&out.names)
        if version >= 4 and read_byte(&out.names) > 1:
            raise UnsupportedError("line tables for VLIW bundles are not supported")
        out.initial_flags = IS_STMT if read_byte(&out.names) else 0
        out.line_base = <int8_t>read_byte(&out.names)
        out.line_range = read_byte(&out.names)
        out.opcode_base = read_byte(&out.names)
        out.operand_counts = take(&out.names, <uint64_t>out.opcode_base - 1)
        if out.names.overrun or out.line_range == 0:
            raise DamagedError(f"the line table at {offset:#x} has an invalid header")
        return 0

    cdef int spend(self, list paths) except -1:
        """Count the newest path against the limit."""
        self.allowed -= ENTRY_COST + len(paths[-1] or b"")
        if self.allowed < 0:
            raise DamagedError("the line tables' file names add up to more than the limit")
        return 0

    cdef int read_legacy_entries(self, Cursor* cursor, LineTable table) except -1:
        cdef const char* name = read_string(cursor)
        while name[0]:
            table.add_directory(name)
            self.spend(table.directories)
            name = read_string(cursor)
        while self.read_legacy_file(cursor, table):
            pass
        return 0

    cdef bint read_legacy_file(self, Cursor* cursor, LineTable table) except -1:
        cdef const char* name = read_string(cursor)
        if not name[0]:
            return False
        table.add_file(name, read_uleb(cursor), None)
        self.spend(table.paths)
        read_uleb(cursor)  # the time
        read_uleb(cursor)  # the size
        return True

    cdef int read_entries(self, Header* header, LineTable table, bint are_files) except -1:
        """Read a version 5 list of directories or of files."""
        cdef Cursor* cursor = &header.names
        cdef uint8_t field_count = read_byte(cursor)
        cdef Cursor formats = cursor[0], fields
        cdef uint64_t count, content, directory
        cdef Value value
        for _ in range(2u * field_count):
            read_uleb(cursor)
        count = read_uleb(cursor)
        if count > remaining(cursor):
            raise DamagedError(f"a line table claims {count:,} names, more than it has bytes")
        for _ in range(count):
            name, directory, md5 = b"", 0, None
            fields = formats
            for _ in range(field_count):
                content = read_uleb(&fields)
                if not read_value(cursor, read_uleb(&fields), header.encoding, &value):
                    raise DamagedError(f"a line table uses the unknown form {value.form:#x}")
                if cursor.overrun:
                    return 0
                if content == LNCT_PATH:
                    name = self.path_of(&value)
                    self.allowed -= len(name)
                elif content == LNCT_DIRECTORY_INDEX:
                    directory = value.number
                elif content == LNCT_MD5 and value.form == FORM_DATA16:
                    md5 = value.data[:16]
            if are_files:
                table.add_file(name, directory, md5)
            else:
                table.add_directory(name)
            self.spend(table.paths if are_files else table.directories)
        return 0

    cdef bytes path_of(self, const Value* value):
        if value.form == FORM_STRING:
            return <const char*>value.data
        if value.form != FORM_LINE_STRP and value.form != FORM_STRP:
            raise UnsupportedError(f"file names of form {value.form:#x} are not supported")
        cdef View strings = self.strings if value.form == FORM_STRP else self.line_strings
        cdef Cursor cursor = seek(strings.whole, value.number)
        cdef const char* path = read_string(&cursor)
        if cursor.overrun:
            raise DamagedError("a line table's file name is outside its string section")
        return path

    cdef int run(self, Header* header, LineTable table) except -1:
        cdef Cursor* cursor = &header.program
        cdef Row row = Row(0, 1, 1, 0, header.initial_flags, False)
        cdef uint64_t base = 0
        cdef uint8_t opcode
        while remaining(cursor):
            opcode = read_byte(cursor)
            if opcode >= header.opcode_base:
                opcode -= header.opcode_base
                row.address += header.instruction_length * (opcode // header.line_range)
                row.line += header.line_base + opcode % header.line_range
            elif opcode == LNS_EXTENDED:
                self.run_extended(header, table, &row, &base)
                continue
            elif opcode != LNS_COPY:
                run_standard(header, opcode, &row)
                continue
            table.append(&row, base)
            row.flags &= IS_STMT
            row.has_discriminator = False
        return 0

    cdef int run_extended(
        self, Header* header, LineTable table, Row* row, uint64_t* base
    ) except -1:
        cdef uint64_t length = read_uleb(&header.program)
        cdef Cursor operands = split(&header.program, length)
        cdef uint8_t opcode = read_byte(&operands)
        if opcode == LNE_END_SEQUENCE:
            row.flags = END_SEQUENCE
            table.append(row, base[0])
            row[0] = Row(0, 1, 1, 0, header.initial_flags, False)
            base[0] = 0
        elif opcode == LNE_SET_ADDRESS:
            # Only version 5 states the width in its header.
            row.address = base[0] = read_uint(&operands, remaining(&operands))
        elif opcode == LNE_SET_DISCRIMINATOR:
            row.has_discriminator = read_uleb(&operands) != 0
        elif opcode == LNE_DEFINE_FILE and header.encoding.version < 5:
            self.read_legacy_file(&operands, table)
        return 0


cdef inline void run_standard(Header* header, uint8_t opcode, Row* row) noexcept:
    """Carry out a standard opcode that adds no row."""
    cdef Cursor* cursor = &header.program
    cdef uint64_t operand
    if opcode == LNS_ADVANCE_PC:
        row.address += header.instruction_length * read_uleb(cursor)
    elif opcode == LNS_ADVANCE_LINE:
        row.line += <uint32_t>read_sleb(cursor)
    elif opcode == LNS_SET_FILE:
        operand = read_uleb(cursor)
        row.file = min(operand, <uint64_t>UINT32_MAX)
    elif opcode == LNS_SET_COLUMN:
        row.column = <uint32_t>read_uleb(cursor)
    elif opcode == LNS_NEGATE_STMT:
        row.flags ^= IS_STMT
    elif opcode == LNS_SET_BASIC_BLOCK:
        row.flags |= BASIC_BLOCK
    elif opcode == LNS_CONST_ADD_PC:
        operand = (255 - header.opcode_base) // header.line_range
        row.address += header.instruction_length * operand
    elif opcode == LNS_FIXED_ADVANCE_PC:
        row.address += read_uint(cursor, 2)
    elif opcode == LNS_SET_PROLOGUE_END:
        row.flags |= PROLOGUE_END
    elif opcode == LNS_SET_EPILOGUE_BEGIN:
        row.flags |= EPILOGUE_BEGIN
    else:
        for _ in range(header.operand_counts[opcode - 1]):
            read_uleb(cursor)
