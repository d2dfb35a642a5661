"""Mach-O: objects, programs, dylibs, their debug maps and dSYM bundles, and fat files."""

from dlcov.binary.facts import Slice
from dlcov.binary.macho.bundles import dsym_places
from dlcov.binary.macho.magic import is_fat, recognizes
from dlcov.binary.objectfile import Container, FileSet, ObjectFile


def _slices(data: memoryview) -> list[Slice]:
    from dlcov.binary.macho.file import architectures

    return architectures(data)


def _open(files: FileSet) -> ObjectFile:
    from dlcov.binary.macho.file import MachOFile
    from dlcov.binary.macho.image import MachOImage

    dsym = None if files.debug_file is None else MachOFile(files.debug_file)
    return MachOImage(MachOFile(files.data), dsym, files.objects)


CONTAINER = Container(
    "Mach-O",
    recognizes,
    _open,
    is_sliced=is_fat,
    slices=_slices,
    debug_places=dsym_places,
    bundle_suffixes=(".dSYM",),
)
