"""The table of container formats. A new format is one folder, and one entry here."""

from collections.abc import Iterator
from pathlib import Path

from dlcov.binary import bitcode, coff, elf, macho, wasm
from dlcov.binary.companions import Companions
from dlcov.binary.errors import DamagedError, UnsupportedError
from dlcov.binary.extent import Extent
from dlcov.binary.magic import HEAD_BYTES, unsupported_format
from dlcov.binary.objectfile import Container, FileSet, ObjectFile

CONTAINERS = (elf.CONTAINER, macho.CONTAINER, wasm.CONTAINER, bitcode.CONTAINER, coff.CONTAINER)


def container_of(head: bytes) -> Container | None:
    """Return the format of a file with these first bytes, or None for a file that holds no code.

    Raise UnsupportedError for code in a format that we cannot read.
    """
    for container in CONTAINERS:
        if container.recognizes(head) or container.is_sliced(head):
            return container
    name = unsupported_format(head)
    if name is not None:
        raise UnsupportedError(f"{name} is not supported")
    return None


def is_plain_directory(path: Path) -> bool:
    """Tell a directory from a file, and from a bundle that stands for one."""
    is_bundle = any(path.suffix in container.bundle_suffixes for container in CONTAINERS)
    return path.is_dir() and not is_bundle


def container_named(name: str) -> Container:
    return next(container for container in CONTAINERS if container.name == name)


def open_object(extent: Extent, companions: Companions | None = None) -> ObjectFile:
    """Open a file, together with the files that were found to hold its debug info."""
    found = companions or Companions()
    debug_file = None if found.debug_file is None else found.debug_file.map()

    def objects(name: bytes) -> Iterator[memoryview]:
        return (candidate.map() for candidate in found.objects.get(name, []))

    return open_files(FileSet(extent.map(), debug_file, objects))


def open_files(files: FileSet) -> ObjectFile:
    head = bytes(files.data[:HEAD_BYTES])
    container = container_of(head)
    if container is None:
        raise DamagedError("its header is not that of a program, a library or an object")
    if container.is_sliced(head):
        raise UnsupportedError("it holds several files, such as one for each architecture")
    return container.open(files)
