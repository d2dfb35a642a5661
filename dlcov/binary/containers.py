"""The table of container formats. A new format is one folder, and one entry here."""

from dlcov.binary import bitcode, elf
from dlcov.binary.companions import Companions
from dlcov.binary.errors import DamagedError, UnsupportedError
from dlcov.binary.extent import Extent
from dlcov.binary.magic import HEAD_BYTES, unsupported_format
from dlcov.binary.objectfile import Container, ObjectFile

CONTAINERS = (elf.CONTAINER, bitcode.CONTAINER)


def container_of(head: bytes) -> Container | None:
    """Return the format of a file with these first bytes, or None for a file that holds no code.

    Raise UnsupportedError for code in a format that we cannot read.
    """
    for container in CONTAINERS:
        if container.recognizes(head):
            return container
    name = unsupported_format(head)
    if name is not None:
        raise UnsupportedError(f"{name} is not supported")
    return None


def open_object(extent: Extent, companions: Companions | None = None) -> ObjectFile:
    """Open a file, together with the debug file that was found for it."""
    debug_file = None if companions is None else companions.debug_file
    return open_bytes(extent.map(), None if debug_file is None else debug_file.map())


def open_bytes(data: memoryview, debug_file: memoryview | None = None) -> ObjectFile:
    container = container_of(bytes(data[:HEAD_BYTES]))
    if container is None:
        raise DamagedError("its header is not that of a program, a library or an object")
    return container.open(data, debug_file)
