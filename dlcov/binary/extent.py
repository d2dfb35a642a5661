"""Where an artifact's bytes are: a whole file, or a member of an archive."""

import mmap
import os
from pathlib import Path
from typing import Self

import xxhash
from msgspec import Struct

from dlcov.binary.errors import DamagedError

_CHUNK_BYTES = 2**17


class Extent(Struct, frozen=True, gc=False):
    file: str  # absolute
    offset: int
    size: int

    @classmethod
    def of_file(cls, path: str | Path) -> Self:
        return cls(os.path.abspath(path), 0, os.stat(path).st_size)

    def head(self, size: int) -> bytes:
        with open(self.file, "rb", buffering=0) as stream:
            return os.pread(stream.fileno(), min(size, self.size), self.offset)

    def map(self) -> memoryview:
        """Map the bytes. They stay mapped as long as any slice of them is alive."""
        if self.size == 0:
            return memoryview(b"")
        slack = self.offset % mmap.ALLOCATIONGRANULARITY
        with open(self.file, "rb", buffering=0) as stream:
            if os.fstat(stream.fileno()).st_size < self.offset + self.size:
                raise DamagedError("it was cut short while it was being read")
            mapped = mmap.mmap(
                stream.fileno(),
                slack + self.size,
                access=mmap.ACCESS_READ,
                offset=self.offset - slack,
            )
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
