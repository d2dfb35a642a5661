"""Telling formats apart by their first bytes. Names say too little: libc.so is a text file."""

import struct
from enum import StrEnum

HEAD_BYTES = 64


class Format(StrEnum):
    ELF = "ELF"
    ARCHIVE = "archive"
    MACH_O = "Mach-O"
    COFF = "COFF"
    PE = "PE/COFF"
    XCOFF = "XCOFF"
    WASM = "WebAssembly (wasm)"
    BITCODE = "LLVM bitcode"


_PREFIXES = {
    Format.ELF: (b"\x7fELF",),
    Format.ARCHIVE: (b"!<arch>\n", b"!<thin>\n"),
    Format.MACH_O: (
        b"\xfe\xed\xfa\xce",
        b"\xfe\xed\xfa\xcf",
        b"\xce\xfa\xed\xfe",
        b"\xcf\xfa\xed\xfe",
    ),
    Format.WASM: (b"\0asm",),
    Format.BITCODE: (b"BC\xc0\xde", b"\xde\xc0\x17\x0b"),
    Format.PE: (b"MZ\x90\0", b"MZx\0"),
    Format.COFF: (b"\0\0\xff\xff\x02\0",),  # /bigobj
    Format.XCOFF: (b"<bigaf>\n", b"\x01\xdf\0", b"\x01\xf7\0"),
}
_COFF_MACHINES = (0x14C, 0x1C4, 0x8664, 0xA641, 0xAA64)
_COFF_HEADER = struct.Struct("<HH12xH")
_ELF_CORE_TYPES = (b"\x04\0", b"\0\x04")
#: A Java class opens as a universal Mach-O does, with a version of 45 or more for the count.
_FIRST_JAVA_VERSION = 45


def format_of(head: bytes) -> Format | None:
    """Return the format of a file that can hold code, or None for any other file."""
    if head.startswith(b"\x7fELF") and head[16:18] in _ELF_CORE_TYPES:
        return None
    for found, prefixes in _PREFIXES.items():
        if head.startswith(prefixes):
            return found
    if len(head) < _COFF_HEADER.size:
        return None
    if head.startswith(b"\xca\xfe\xba\xbe") and int.from_bytes(head[4:8]) < _FIRST_JAVA_VERSION:
        return Format.MACH_O
    machine, sections, optional_header_size = _COFF_HEADER.unpack_from(head)
    if machine in _COFF_MACHINES and sections > 0 and optional_header_size == 0:
        return Format.COFF
    return None
