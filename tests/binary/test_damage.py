"""Damaged and hostile files are refused with their cause, before any large allocation."""

import os
import struct
import zlib

import pytest
import zstandard

from dlcov.binary import limits
from dlcov.binary.dwarf.split import read_index
from dlcov.binary.errors import DamagedError
from dlcov.model.snapshot import Status
from tests.binary.writer import (
    TEXT,
    Die,
    Section,
    archive_member,
    line_table,
    location_list,
    program,
    row,
    sequence,
    uleb,
    with_length,
)
from tests.measure.support import measure, measure_bytes

ROWS = sequence(row(TEXT, 1), end=TEXT + 32)
TABLE = line_table(ROWS)
COMPRESSED = 0x800
HUGE = 2**60


def with_sections(**sections):
    return program(ROWS, sections={f".debug_{name}": data for name, data in sections.items()})


def compressed(method, claimed_size, packed):
    return Section(struct.pack("<IIQQ", method, 0, claimed_size, 1) + packed, flags=COMPRESSED)


def patched(data, offset, layout, *values):
    data = bytearray(bytes(data))
    struct.pack_into(layout, data, offset % len(data), *values)
    return data


def claiming_sections(count):
    data = bytes(program(ROWS))
    (table,) = struct.unpack_from("<Q", data, 0x28)
    return patched(patched(data, 0x3C, "<H", 0), table + 32, "<Q", count)


def claiming_code(size):
    """As in a separate debug file, .text has a size and no bytes."""
    data = bytes(program(ROWS))
    text = struct.unpack_from("<Q", data, 0x28)[0] + 64
    return patched(patched(data, text + 4, "<I", 8), text + 32, "<Q", size)


def claiming_files(count):
    header = struct.pack("<BBBbBB", 1, 1, 1, -5, 14, 1) + b"\0\0" + b"\0" + uleb(count)
    return with_sections(line=with_length(struct.pack("<HBB", 5, 8, 0) + with_length(header)))


def nested(depth):
    die = Die("block")
    for _ in range(depth):
        die = Die("block", die)
    return program(ROWS, dies=[die])


def with_variables(count, locations):
    variables = [Die("variable", locations=0) for _ in range(count)]
    function = Die("subprogram", *variables, low_pc=TEXT, size=32)
    return program(ROWS, dies=[function], sections={".debug_loc": locations})


def relocated(kind, offset=0, symbol=1, machine=62):
    elf = program(ROWS)
    elf.kind, elf.machine = 1, machine
    entry = struct.pack("<QQq", offset, symbol << 32 | kind, 0)
    elf.sections[".rela.debug_line"] = Section(entry, kind=4, link=2, info=4)
    return elf


def zeros(compress):
    return compress(bytes(40 * 2**20))


DAMAGED = {
    "section table should end at byte": lambda: bytes(program(ROWS))[:-1],
    "ELF header should end": lambda: bytes(program(ROWS))[:40],
    "runs past the file's": lambda: patched(program(ROWS), -32, "<Q", HUGE),
    "it claims 1,152,921,504,606,846,976 sections": lambda: claiming_sections(HUGE),
    "claims 1,152,921,504,606,846,976 names": lambda: claiming_files(HUGE),
    "the limit is 16 GiB": lambda: with_sections(line=compressed(1, HUGE, b"")),
    "over the limit for a file of": lambda: with_sections(
        line=compressed(1, 40 * 2**20, zeros(zlib.compress))
    ),
    "cannot be inflated": lambda: with_sections(line=compressed(1, 99, zeros(zlib.compress))),
    "does not inflate to the 99 bytes": lambda: with_sections(
        line=compressed(2, 99, zeros(zstandard.compress))
    ),
    "runs past the end of .debug_line": lambda: with_sections(line=TABLE[:-1]),
    "ends in the middle of an opcode": lambda: with_sections(line=with_length(TABLE[4:-1])),
    "invalid version 77": lambda: with_sections(line=patched(TABLE, 4, "<H", 77)),
    "has an invalid header": lambda: with_sections(line=patched(TABLE, 14, "B", 0)),
    "which its unit does not define": lambda: with_sections(abbrev=b"\0"),
    "nest more than 4,096 deep": lambda: nested(limits.MAX_DIE_DEPTH + 1),
    "claims over 64 GiB of code": lambda: claiming_code(2**63),
    "a scope claims over 2 GiB": lambda: program(
        ROWS, dies=[Die("subprogram", Die("variable"), low_pc=TEXT, size=2**31 + 1)]
    ),
    "location list runs past": lambda: with_variables(1, b"\x01" * 16),
    "refer to the same data more often": lambda: with_variables(
        5000, location_list(*[(1, 2, b"\x55")] * 5000)
    ),
    "outside its section": lambda: relocated(1, offset=len(TABLE) - 7),
    "names symbol 9": lambda: relocated(1, symbol=9),
    "runs past the archive's end": lambda: b"!<arch>\n" + archive_member("a.o/", bytes(9))[:-4],
    "no member header": lambda: b"!<arch>\n" + bytes(60),
    "outside the archive's table": lambda: b"!<arch>\n" + archive_member("/99", b""),
    "the file is empty": lambda: b"",
    "starts with zeros": lambda: bytes(4096),
    "ends in its magic number": lambda: b"\x7fE",
}
UNSUPPORTED = {
    "DWARF 6": lambda: with_sections(line=patched(TABLE, 4, "<H", 6)),
    "compression method 9": lambda: with_sections(line=compressed(9, 1, b"")),
    "relocation type 200": lambda: relocated(200),
    "relocation type 1 ": lambda: relocated(1, machine=0x4321),
    "not a program, a library": lambda: b"int main() {}\n",
}


@pytest.mark.parametrize("cause", [*DAMAGED, *UNSUPPORTED])
def test_the_cause_is_named(tmp_path, cause):
    snapshot = measure_bytes(tmp_path, (DAMAGED | UNSUPPORTED)[cause](), name="a.o")
    (artifact,) = snapshot.artifacts
    assert artifact.status is (Status.DAMAGED if cause in DAMAGED else Status.UNSUPPORTED)
    assert cause in artifact.detail
    assert snapshot.totals.code_bytes == 0


def test_a_package_index_that_claims_more_slots_than_it_has():
    with pytest.raises(DamagedError, match="cut short"):
        read_index(struct.pack("<4I", 5, 1, 1, 1024), "<")


def test_nesting_up_to_the_limit_is_read(tmp_path):
    assert measure_bytes(tmp_path, nested(limits.MAX_DIE_DEPTH - 1)).totals.lines == 1


def test_the_limit_on_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ROWS_PER_TABLE", 1)
    assert "more than 1 rows" in measure_bytes(tmp_path, program(ROWS)).artifacts[0].detail


def test_the_limit_on_members(tmp_path):
    data = b"!<arch>\n" + archive_member("/", b"") * (limits.MAX_ARCHIVE_MEMBERS + 1)
    assert "more than 262,144 members" in measure_bytes(tmp_path, data).artifacts[0].detail


def test_references_that_form_a_cycle_end(tmp_path):
    first_child = 4 + 7 + 1 + len("a.c\0/src\0") + 4 + 8
    looped = Die("subprogram", origin=first_child, low_pc=TEXT, size=32)
    elf = program(ROWS, dies=[looped])
    assert looped.offset == first_child
    assert measure_bytes(tmp_path, elf).totals.located_bytes == 32


def test_the_limit_on_a_files_size(tmp_path):
    (tmp_path / "sparse").write_bytes(bytes(program(ROWS)))
    os.truncate(tmp_path / "sparse", limits.MAX_FILE_BYTES + 1)
    assert "limit of 64 GiB" in measure(tmp_path).artifacts[0].detail


def test_the_limits_hold_for_pyelftools_too(tmp_path):
    elf = claiming_files(HUGE)
    assert measure_bytes(tmp_path, elf, reader="pyelftools").artifacts[0].status is Status.DAMAGED
