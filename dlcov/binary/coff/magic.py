"""Telling COFF and PE by their first bytes."""

import struct

PROCESSORS = {
    0x14C: "i386",
    0x1C4: "arm",
    0x8664: "x86_64",
    0xA641: "aarch64",
    0xA64E: "aarch64",
    0xAA64: "aarch64",
}
#: The DOS headers that linkers write. Two letters alone would match text files.
PE_PREFIXES = (b"MZ\x90\0", b"MZx\0")
BIG_OBJECT_PREFIX = b"\0\0\xff\xff\x02\0"
_HEADER = struct.Struct("<HH12xH")


def recognizes(head: bytes) -> bool:
    if head.startswith((*PE_PREFIXES, BIG_OBJECT_PREFIX)):
        return True
    if len(head) < _HEADER.size:
        return False
    # An object has no magic number.
    machine, sections, optional_header_size = _HEADER.unpack_from(head)
    return machine in PROCESSORS and sections > 0 and optional_header_size == 0
