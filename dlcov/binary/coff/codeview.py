"""Recognizing CodeView, Microsoft's debug format, and the identity that an image keeps in it."""

import struct
from typing import NamedTuple

from dlcov.binary.coff.file import CoffFile
from dlcov.text import text_of

_DEBUG_DIRECTORY = 6
_DEBUG_ENTRY = struct.Struct("<12xIII4x")
_TYPE_CODEVIEW = 2
_SUBSECTION = struct.Struct("<II")
_DEBUG_S_LINES = 0xF2
_MAX_ENTRIES = 64
_MAX_PATH_BYTES = 4096


class PdbLink(NamedTuple):
    guid: str = ""  # in hex. MinGW's linkers put the build id here.
    name: str = ""  # empty if the linker wrote no PDB


def pdb_link(file: CoffFile) -> PdbLink:
    directory = file.directory(_DEBUG_DIRECTORY)
    count = min(len(directory) // _DEBUG_ENTRY.size, _MAX_ENTRIES)
    for kind, size, offset in _DEBUG_ENTRY.iter_unpack(directory[: count * _DEBUG_ENTRY.size]):
        record = bytes(file.at(offset)[: min(size, _MAX_PATH_BYTES)])
        # A signature, the GUID, an age and the path.
        if kind == _TYPE_CODEVIEW and record.startswith(b"RSDS"):
            path = record[24:].partition(b"\0")[0].replace(b"\\", b"/")
            return PdbLink(record[4:20].hex(), text_of(path.rpartition(b"/")[2]))
    return PdbLink()


def has_codeview_lines(file: CoffFile) -> bool:
    """clang gives every object a .debug$S that names the compiler, so look for lines in it."""
    for section in file.by_name.get(".debug$S", []):
        position = 4
        while position + _SUBSECTION.size <= len(section.data):
            kind, size = _SUBSECTION.unpack_from(section.data, position)
            if kind == _DEBUG_S_LINES:
                return True
            position += _SUBSECTION.size + size + -size % 4
    return False
