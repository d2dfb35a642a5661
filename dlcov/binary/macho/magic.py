"""Telling Mach-O by its first bytes."""

MAGICS = (b"\xfe\xed\xfa\xce", b"\xfe\xed\xfa\xcf", b"\xce\xfa\xed\xfe", b"\xcf\xfa\xed\xfe")
_FAT_MAGICS = (b"\xca\xfe\xba\xbe", b"\xca\xfe\xba\xbf")
_CORE_TYPES = (b"\x04\0\0\0", b"\0\0\0\x04")
#: A Java class opens as a fat file does, with a version of 45 or more for the count.
_FIRST_JAVA_VERSION = 45


def recognizes(head: bytes) -> bool:
    return head.startswith(MAGICS) and head[12:16] not in _CORE_TYPES


def is_fat(head: bytes) -> bool:
    return head.startswith(_FAT_MAGICS) and int.from_bytes(head[4:8]) < _FIRST_JAVA_VERSION
