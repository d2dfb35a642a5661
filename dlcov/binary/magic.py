"""Telling formats apart by their first bytes. Names say too little: libc.so is a text file."""

import struct

HEAD_BYTES = 64


ARCHIVE_PREFIXES = (b"!<arch>\n", b"!<thin>\n")
_UNSUPPORTED = {
    "Mach-O": (b"\xfe\xed\xfa\xce", b"\xfe\xed\xfa\xcf", b"\xce\xfa\xed\xfe", b"\xcf\xfa\xed\xfe"),
    "WebAssembly (wasm)": (b"\0asm",),
    "PE/COFF": (b"MZ\x90\0", b"MZx\0"),
    "COFF": (b"\0\0\xff\xff\x02\0",),  # /bigobj
    "XCOFF": (b"<bigaf>\n", b"\x01\xdf\0", b"\x01\xf7\0"),
}
_COFF_MACHINES = (0x14C, 0x1C4, 0x8664, 0xA641, 0xAA64)
_COFF_HEADER = struct.Struct("<HH12xH")
#: A Java class opens as a universal Mach-O does, with a version of 45 or more for the count.
_FIRST_JAVA_VERSION = 45


def unsupported_format(head: bytes) -> str | None:
    """Name the format of a file that holds code, but in no container that we read."""
    for name, prefixes in _UNSUPPORTED.items():
        if head.startswith(prefixes):
            return name
    if len(head) < _COFF_HEADER.size:
        return None
    if head.startswith(b"\xca\xfe\xba\xbe") and int.from_bytes(head[4:8]) < _FIRST_JAVA_VERSION:
        return "Mach-O"
    machine, sections, optional_header_size = _COFF_HEADER.unpack_from(head)
    if machine in _COFF_MACHINES and sections > 0 and optional_header_size == 0:
        return "COFF"
    return None
