"""Line tables as pyelftools decodes them: the reference that the compiled decoder is held to.

pyelftools is given one table at a time, already inflated and relocated. Its usual way in, by unit,
misses tables and misreads many objects. This module alone depends on its parts below that.
"""

import io
from collections.abc import Callable
from functools import cache
from typing import Any

from elftools.dwarf.constants import DW_LNE
from elftools.dwarf.lineprogram import LineProgram
from elftools.dwarf.structs import DWARFStructs

from dlcov.binary.dwarf._lines import LineSection, LineTable
from dlcov.binary.errors import DamagedError, UnsupportedError
from dlcov.binary.facts import Bytes, Row, RowFlag
from dlcov.binary.objectfile import Processor
from dlcov.errors import MeasureError

_STRING_SECTIONS = {"DW_FORM_strp": ".debug_str", "DW_FORM_line_strp": ".debug_line_str"}
_MAX_PATH_BYTES = 2**16
_WORD = 2**32 - 1


@cache
def _structs(little_endian: bool, dwarf_format: int) -> Any:
    return DWARFStructs(little_endian, dwarf_format, address_size=8)


class _ProgramStructs:
    """pyelftools's structs, but taking an address's width from its opcode's length."""

    def __init__(self, structs: Any) -> None:
        self._structs = structs
        self.the_Dwarf_target_addr = self

    def __getattr__(self, name: str) -> Any:
        return getattr(self._structs, name)

    def parse_stream(self, stream: io.BytesIO) -> int:
        # The stream stands after the length, of one byte, and the opcode.
        stream.seek(-2, io.SEEK_CUR)
        length, _ = stream.read(2)
        order = "little" if self._structs.little_endian else "big"
        return int.from_bytes(stream.read(length - 1), order)  # type: ignore[arg-type]


class ReferenceDecoder:
    """pyelftools has no limits, so it sees only tables that `guard` has found to be sound."""

    def __init__(
        self, load: Callable[[str], Bytes], processor: Processor, guard: LineSection
    ) -> None:
        self._load = load
        self._processor = processor
        self._guard = guard
        self._data = bytes(load(".debug_line"))
        self._tables: dict[tuple[int, bytes], LineTable] = {}

    def read(
        self, offset: int, directory: bytes, files: bool = True, rows: bool = True
    ) -> LineTable:
        """Return the whole table, whatever is asked for: decoding is too slow to do twice."""
        if (offset, directory) not in self._tables:
            self._guard.read(offset, directory)
            try:
                self._tables[offset, directory] = self._decode(offset, directory)
            except MeasureError:
                raise
            except Exception as error:
                # On bad input pyelftools raises nearly any built-in exception.
                message = f"pyelftools cannot read the line table at {offset:#x}: {error}"
                raise DamagedError(message) from error
        return self._tables[offset, directory]

    def _decode(self, offset: int, directory: bytes) -> LineTable:
        is_64_bit = self._data.startswith(b"\xff\xff\xff\xff", offset)
        structs = _structs(not self._processor.big_endian, 64 if is_64_bit else 32)
        stream = io.BytesIO(self._data)
        stream.seek(offset)
        header = structs.Dwarf_lineprog_header.parse_stream(stream)
        after_length = offset + structs.initial_length_field_size()
        after_header_length = after_length + (4 if header.version >= 5 else 2) + 4 + 4 * is_64_bit
        program_structs: Any = _ProgramStructs(structs)
        start = after_header_length + header.header_length
        end = after_length + header.unit_length
        entries = LineProgram(header, stream, program_structs, start, end).get_entries()
        table = LineTable(header.version, directory, self._processor.address_mask)
        self._add_names(header, table)
        base = 0
        for entry in entries:
            if entry.is_extended and entry.command == DW_LNE.set_address:
                base = entry.args[0]
            if entry.state is not None:
                table.add_row(_row(entry.state), base)
                base = 0 if entry.state.end_sequence else base
        return table

    def _add_names(self, header: Any, table: LineTable) -> None:
        if header.version < 5:
            for name in header.include_directory:
                table.add_directory(name)
            for entry in header.file_entry:
                table.add_file(entry.name, entry.dir_index, None)
            return
        for entry in header.directories:
            table.add_directory(self._path(entry, header.directory_entry_format))
        for entry in header.file_names:
            md5 = entry.get("DW_LNCT_MD5")
            table.add_file(
                self._path(entry, header.file_name_entry_format),
                entry.get("DW_LNCT_directory_index", 0),
                None if md5 is None else bytes(md5),
            )

    def _path(self, entry: Any, fields: Any) -> bytes:
        form = next(field.form for field in fields if field.content_type == "DW_LNCT_path")
        value = entry["DW_LNCT_path"]
        if form == "DW_FORM_string":
            return bytes(value)
        if form not in _STRING_SECTIONS:
            raise UnsupportedError(f"file names of form {form} are not supported")
        strings = self._load(_STRING_SECTIONS[form])
        path, end, _ = bytes(strings[value : value + _MAX_PATH_BYTES]).partition(b"\0")
        if not end:
            raise DamagedError("a line table's file name is outside its string section")
        return path


def _row(state: Any) -> Row:
    flags = (
        RowFlag.IS_STMT.value * bool(state.is_stmt)
        | RowFlag.PROLOGUE_END.value * state.prologue_end
        | RowFlag.EPILOGUE_BEGIN.value * state.epilogue_begin
        | RowFlag.BASIC_BLOCK.value * state.basic_block
    )
    return Row(
        address=state.address % 2**64,
        file=min(state.file, _WORD),
        line=state.line & _WORD,
        column=state.column & _WORD,
        flags=RowFlag.END_SEQUENCE if state.end_sequence else flags,
        has_discriminator=bool(state.discriminator),
    )
