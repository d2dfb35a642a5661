"""Telling COFF and PE by their first bytes."""

import re
import struct

PROCESSORS = {
    0x14C: "i386",
    0x1C4: "arm",
    0x8664: "x86_64",
    0xA641: "aarch64",
    0xA64E: "aarch64",
    0xAA64: "aarch64",
}
#: How the usual linkers start a DOS header. With these, even a file that is cut short is known.
_USUAL_PE_PREFIXES = (b"MZ\x90\0", b"MZx\0")
_SIGNATURE_OFFSETS = range(64, 4096, 8)
_BIG_OBJECT_PREFIX = b"\0\0\xff\xff\x02\0"
_BIG_OBJECT_CLASS = bytes.fromhex("c7a1bad1eebaa94baf20faf66aa4dcb8")
_HEADER = struct.Struct("<HH12xH2x")
_SECTION_NAME = re.compile(rb"[ -~]|\Z")


def recognizes(head: bytes) -> bool:
    return is_image(head) or is_big_object(head) or _is_object(head)


def is_image(head: bytes) -> bool:
    """Two letters alone would match text files, so ask also where the PE signature is."""
    signature_at = int.from_bytes(head[60:64], "little")
    is_dos = head.startswith(b"MZ") and signature_at in _SIGNATURE_OFFSETS
    return is_dos or head.startswith(_USUAL_PE_PREFIXES)


def is_big_object(head: bytes) -> bool:
    """Objects of other classes, such as those of MSVC's /GL, have the same prefix."""
    return head.startswith(_BIG_OBJECT_PREFIX) and _BIG_OBJECT_CLASS.startswith(head[12:28])


def _is_object(head: bytes) -> bool:
    """An object has no magic number. Its header must be sound, as far as the file has one."""
    machine, sections, optional_header_size = _HEADER.unpack_from(head.ljust(_HEADER.size, b"\0"))
    has_name = _SECTION_NAME.match(head[_HEADER.size :]) is not None
    return machine in PROCESSORS and sections > 0 and optional_header_size == 0 and has_name
