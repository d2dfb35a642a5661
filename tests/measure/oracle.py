"""Holds dlcov's reading of one ELF file to llvm-dwarfdump's and llvm-readelf's."""

import json
import re
import subprocess
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path

from dlcov.binary.companions import Companions
from dlcov.binary.containers import open_object
from dlcov.binary.discover import discover
from dlcov.binary.dwarf.units import Dwarf
from dlcov.binary.extent import Extent
from dlcov.binary.facts import RowFlag
from tests.tools import need

ROW = re.compile(r"^0x([0-9a-f]+) +(\d+) +(\d+) +(\d+) +\d+ +\d+ +\d+ +(.*)$", re.MULTILINE)
FILE = re.compile(r'^file_names\[ *(\d+)\]:\n +name: "(.*)"$', re.MULTILINE)
READELF_ROW = re.compile(r"^(?:\S*/)?([^/\s]+) +(\d+) +(0x[0-9a-f]+|0)\b", re.MULTILINE)
FUNCTION = re.compile(r"^ *\d+: ([0-9a-f]+) +(\d+) I?FUNC .* \d+ \S+$", re.MULTILINE)
CODE_SECTION = re.compile(r"(?:PROGBITS|NOBITS) +([0-9a-f]+) \w+ ([0-9a-f]+) \w+ +\w*AX")
SCOPE = "sum_all_variables(#bytes in parent scope)"
COVERED = "sum_all_variables(#bytes in parent scope covered by DW_AT_location)"
ENTRY_VALUE = "sum_all_variables(#bytes in parent scope covered by DW_OP_entry_value)"


def output_of(tool, *arguments, cwd=None):
    done = subprocess.run([need(tool), *arguments], capture_output=True, check=False, cwd=cwd)
    # llvm-dwarfdump exits 1 over relocations in sections that it was not even asked for.
    assert done.returncode == 0 or done.stdout, done.stderr
    return done.stdout.decode("latin-1")


@dataclass(frozen=True, order=True)
class Row:
    address: int
    line: int
    column: int
    file: int
    is_stmt: bool
    end: bool


class Llvm:
    """What LLVM's tools say of a file."""

    def __init__(self, path):
        self.path = Path(path)

    @cached_property
    def tables(self):
        return output_of("llvm-dwarfdump-22", "--debug-line", self.path).split("debug_line[")[1:]

    @cached_property
    def sequences_by_table(self):
        """For the tables that have rows."""
        return [sequences_in(table) for table in self.tables if ROW.search(table)]

    @property
    def sequences(self):
        return [rows for table in self.sequences_by_table for rows in table]

    def file_names(self):
        """The last part of each file's name, table by table, for tables that have rows."""
        with_rows = (table for table in self.tables if ROW.search(table))
        return [
            {
                int(number): unescape(name).rpartition(b"/")[2]
                for number, name in FILE.findall(table)
            }
            for table in with_rows
        ]

    @cached_property
    def statistics(self):
        command = ("llvm-dwarfdump-22", "--statistics", self.path)
        return json.loads(output_of(*command, cwd=self.path.parent), strict=False)

    def variables(self):
        return tuple(self.statistics[key] for key in (SCOPE, COVERED, ENTRY_VALUE))

    def histogram(self):
        prefix = "#variables with "
        suffix = " of parent scope covered by DW_AT_location"
        items = self.statistics.items()
        return [count for key, count in items if key.startswith(prefix) and key.endswith(suffix)]

    def byte_counts(self, mask=-1):
        """Code, located and line-zero bytes of a linked file, worked out one byte at a time."""
        listing = output_of("llvm-readelf-22", "-SsW", self.path)
        symbols = listing.partition("Symbol table '.symtab'")[2]
        code = set()
        for address, size in FUNCTION.findall(symbols):
            start = int(address, 16) & mask
            code.update(range(start, start + int(size)))
        sections = [
            range(int(start, 16), int(start, 16) + int(size, 16))
            for start, size in CODE_SECTION.findall(listing)
        ]
        lines = {}
        for rows in self.sequences:
            start = rows[0].address & mask
            if start and any(start in section for section in sections):
                for row, following in pairwise(rows):
                    for address in range(row.address & mask, following.address & mask):
                        lines.setdefault(address, row.line)
        located = sum(1 for address in code if lines.get(address))
        return len(code), located, sum(1 for address in code if lines.get(address) == 0)


def sequences_in(table):
    found, current = [], []
    for address, line, column, file, flags in ROW.findall(table):
        end = "end_sequence" in flags
        is_stmt = "is_stmt" in flags and not end
        current.append(Row(int(address, 16), int(line), int(column), int(file), is_stmt, end))
        if end:
            found.append(current)
            current = []
    return found


def unescape(name):
    return name.encode("latin-1").decode("unicode_escape").encode("latin-1")


class Ours:
    """The same from dlcov's parsers, dead rows included, with an object's addresses as offsets."""

    def __init__(self, path):
        self.image = open_object(Extent.of_file(path))
        dwarf = Dwarf(self.image, Companions(), open_object)
        self.tables = [dwarf.table(unit) for unit in dwarf.units]

    @property
    def sequences(self):
        return [
            self.rows(table.list_rows(number))
            for table in self.tables
            for number in range(len(table.list_sequences()))
        ]

    def rows(self, rows):
        region = None if self.image.linked else self.image.region_at(rows[0].address)
        base = 0 if region is None else region.span.start
        return [
            Row(
                row.address - base,
                row.line,
                row.column & 0xFFFF,  # all that LLVM keeps
                row.file,
                bool(row.flags & RowFlag.IS_STMT.value),
                bool(row.flags & RowFlag.END_SEQUENCE.value),
            )
            for row in rows
        ]

    def file_names(self):
        return [
            {number: path.rpartition(b"/")[2] for number, path in enumerate(table.paths) if path}
            for table in self.tables
            if table.list_sequences()
        ]


def comparable(sequences, mask):
    """LLVM prints nothing for a sequence at -1, and leaves the tag in a microMIPS address."""
    live = (rows for rows in sequences if rows[0].address < 2**64 - 2)
    return [[(row.address & mask, *list(vars(row).values())[1:]) for row in rows] for rows in live]


def elf_files(directory, scratch):
    """Yield the ELF files under a directory. Archive members are copied out to `scratch`."""
    for number, candidate in enumerate(discover([Path(directory)])):
        if candidate.problem is not None or candidate.extent.head(4) != b"\x7fELF":
            continue
        if candidate.extent.offset == 0:
            yield Path(candidate.extent.file)
        else:
            member = Path(scratch, f"member-{number}.o")
            member.write_bytes(candidate.extent.map())
            yield member


def disagreements(path, scratch):
    """Return how a file's rows and file names differ from LLVM's, as a list of sentences."""
    ours = Ours(path)
    elf = ours.image.elf
    if ".debug_line" not in elf.by_name:
        return []
    readable = Path(scratch, "readable.o")
    if elf.machine == "EM_X86_64" and elf.bits == 32 and elf.relocatable:
        return x32_disagreements(path, ours)
    if any(elf.name_of(section).startswith(".zdebug") for section in elf.sections):
        # llvm-dwarfdump reads nothing from these, so binutils inflates them for it.
        output_of("objcopy", "--decompress-debug-sections", path, readable)
        path = readable
    llvm = Llvm(path)
    mask = ours.image.processor.address_mask
    problems = []
    if comparable(ours.sequences, mask) != comparable(llvm.sequences, mask):
        problems.append("the rows differ")
    if ours.file_names() != llvm.file_names():
        problems.append("the file names differ")
    return problems


def x32_disagreements(path, ours):
    """llvm-dwarfdump misapplies an x32 object's relocations, so readelf is the reference."""
    listing = output_of("readelf", "-W", "--debug-dump=decodedline", path)
    expected = [(name, int(line), int(at, 16)) for name, line, at in READELF_ROW.findall(listing)]
    (names,) = ours.file_names()
    rows = (row for rows in ours.sequences for row in rows if not row.end)
    found = [(names[row.file].decode(), row.line, row.address) for row in rows]
    return [] if found == expected else ["the rows differ from readelf's"]
