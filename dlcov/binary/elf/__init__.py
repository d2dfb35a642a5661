"""ELF: programs, shared libraries, objects and debug files."""

from dlcov.binary.objectfile import Container, FileSet, ObjectFile

_CORE_TYPES = (b"\x04\0", b"\0\x04")


def _recognizes(head: bytes) -> bool:
    return head.startswith(b"\x7fELF") and head[16:18] not in _CORE_TYPES


def _open(files: FileSet) -> ObjectFile:
    from dlcov.binary.elf.file import ElfFile
    from dlcov.binary.elf.image import ElfImage

    program = ElfFile(files.data)
    return ElfImage(program if files.debug_file is None else ElfFile(files.debug_file), program)


CONTAINER = Container("ELF", _recognizes, _open)
