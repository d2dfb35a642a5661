"""Telling formats apart by their first bytes. Names say too little: libc.so is a text file."""

HEAD_BYTES = 64
ARCHIVE_PREFIXES = (b"!<arch>\n", b"!<thin>\n")
_UNSUPPORTED = {
    "XCOFF": (b"<bigaf>\n", b"\x01\xdf\0", b"\x01\xf7\0"),
    "a PDB, which holds CodeView and not DWARF,": (b"Microsoft C/C++ MSF 7.00\r\n",),
}


def unsupported_format(head: bytes) -> str | None:
    """Name the format of a file that holds code or debug info, but that we do not read."""
    return next((name for name, starts in _UNSUPPORTED.items() if head.startswith(starts)), None)
