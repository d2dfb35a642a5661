"""Where an artifact's bytes are: a whole file, or a member of an archive."""

import mmap
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

import xxhash
from msgspec import Struct

from dlcov.binary._mapping import MappedFile
from dlcov.binary.errors import DamagedError
from dlcov.text import path_text

_CHUNK_BYTES = 2**17


class Extent(Struct, frozen=True, gc=False):
    file: str  # absolute
    offset: int
    size: int
    #: When the file was last written, in nanoseconds, as of when it was found.
    modified: int | None = None

    @classmethod
    def of_file(cls, path: str | Path) -> Self:
        status = os.stat(path)
        return cls(os.path.abspath(path), 0, status.st_size, status.st_mtime_ns)

    def part(self, offset: int, size: int) -> Self:
        return type(self)(self.file, self.offset + offset, size, self.modified)

    def require_unchanged(self) -> None:
        """Raise if the file was written since it was found, as by a build that is still running."""
        status = os.stat(self.file)
        if status.st_size < self.offset + self.size:
            raise DamagedError(f"{path_text(self.file)} was cut short while it was being read")
        if self.modified not in (None, status.st_mtime_ns):
            raise DamagedError(f"{path_text(self.file)} was written while it was being read")

    def head(self, size: int) -> bytes:
        with open(self.file, "rb", buffering=0) as stream:
            return os.pread(stream.fileno(), min(size, self.size), self.offset)

    def map(self) -> memoryview:
        """Map the bytes. They stay mapped as long as any slice of them is alive.

        If the file is truncated meanwhile they turn to zeros, so read them under `unchanged`.
        """
        if self.size == 0:
            return memoryview(b"")
        self.require_unchanged()
        slack = self.offset % mmap.ALLOCATIONGRANULARITY
        with open(self.file, "rb", buffering=0) as stream:
            mapped = MappedFile(stream.fileno(), slack + self.size, self.offset - slack)
        return memoryview(mapped)[slack:]

    def digest(self) -> str:
        """Return a hash of the bytes, read in pieces so that a large file costs no memory."""
        hasher = xxhash.xxh3_128()
        chunk = memoryview(bytearray(min(_CHUNK_BYTES, self.size)))
        with open(self.file, "rb", buffering=0) as stream:
            stream.seek(self.offset)
            for done in range(0, self.size, _CHUNK_BYTES):
                size = stream.readinto(chunk[: self.size - done])
                hasher.update(chunk[:size])
        return hasher.hexdigest()


@contextmanager
def unchanged(extents: Iterable[Extent | None]) -> Iterator[None]:
    """Raise at the end if one of the files changed. That explains any other error, so it wins."""
    try:
        yield
    finally:
        for extent in extents:
            if extent is not None:
                extent.require_unchanged()
