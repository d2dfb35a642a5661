"""Mach-O: objects, programs, dylibs, their debug maps and dSYM bundles, and fat files."""

from dlcov.binary.facts import Slice
from dlcov.binary.macho.bundles import dsym_places
from dlcov.binary.objectfile import Container, FileSet, ObjectFile

_MAGICS = (b"\xfe\xed\xfa\xce", b"\xfe\xed\xfa\xcf", b"\xce\xfa\xed\xfe", b"\xcf\xfa\xed\xfe")
_FAT_MAGICS = (b"\xca\xfe\xba\xbe", b"\xca\xfe\xba\xbf")
_CORE_TYPES = (b"\x04\0\0\0", b"\0\0\0\x04")
#: A Java class opens as a fat file does, with a version of 45 or more for the count.
_FIRST_JAVA_VERSION = 45


def _recognizes(head: bytes) -> bool:
    return head.startswith(_MAGICS) and head[12:16] not in _CORE_TYPES


def _is_fat(head: bytes) -> bool:
    return head.startswith(_FAT_MAGICS) and int.from_bytes(head[4:8]) < _FIRST_JAVA_VERSION


def _slices(data: memoryview) -> list[Slice]:
    from dlcov.binary.macho.file import architectures

    return architectures(data)


def _open(files: FileSet) -> ObjectFile:
    from dlcov.binary.macho.file import MachOFile
    from dlcov.binary.macho.image import MachOImage

    dsym = None if files.debug_file is None else MachOFile(files.debug_file)
    return MachOImage(MachOFile(files.data), dsym, files.objects)


CONTAINER = Container(
    "Mach-O", _recognizes, _open, is_sliced=_is_fat, slices=_slices, debug_places=dsym_places
)
