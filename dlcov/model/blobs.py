"""Values stored by content: JSON, compressed with zstd, named by a hash of the JSON."""

import hashlib
import threading
from collections.abc import Callable, Iterable
from typing import TypeVar

import msgspec
import zstandard

from dlcov.errors import StoreError

T = TypeVar("T")

#: The most that one value may inflate to. The unit of a 250,000-line file takes about 5 MiB.
MAX_BLOB_BYTES = 512 * 2**20


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


class _Codecs(threading.local):
    """Setting one up costs more than packing a small value. Threads cannot share them."""

    def __init__(self) -> None:
        self.compressor = zstandard.ZstdCompressor(level=1)
        self.decompressor = zstandard.ZstdDecompressor()


_codecs = _Codecs()


def deflate(data: bytes) -> bytes:
    return _codecs.compressor.compress(data)


def inflated_size(packed: bytes) -> int:
    """Return the size that a packed value states. `inflate` holds it to that."""
    try:
        size = zstandard.frame_content_size(packed)
    except zstandard.ZstdError as error:
        raise StoreError(f"a stored value is damaged: {error}") from error
    if not 0 <= size <= MAX_BLOB_BYTES:
        raise StoreError(f"a stored value is larger than {MAX_BLOB_BYTES >> 20} MiB")
    return size


def inflate(packed: bytes) -> bytes:
    """Return the JSON of a packed value."""
    inflated_size(packed)
    try:
        return _codecs.decompressor.decompress(packed)
    except zstandard.ZstdError as error:
        raise StoreError(f"a stored value is damaged: {error}") from error


class Blobs:
    """Packed values by digest. Those not held are fetched on first use, if there is a source."""

    def __init__(
        self,
        fetch: Callable[[str], bytes] | None = None,
        fetch_many: Callable[["Blobs", set[str]], None] | None = None,
    ) -> None:
        self.held: dict[str, bytes] = {}
        self.fetch = fetch
        self.fetch_many = fetch_many

    def preload(self, digests: Iterable[str | None]) -> None:
        """Fetch values that will soon be needed, if the source can fetch many at once."""
        missing = {digest for digest in digests if digest is not None} - self.held.keys()
        if missing and self.fetch_many is not None:
            self.fetch_many(self, missing)

    def add(self, value: object) -> str:
        """Pack a value and return its digest."""
        return self.add_json(msgspec.json.encode(value))

    def add_json(self, data: bytes) -> str:
        digest = digest_of(data)
        if digest not in self.held:
            self.held[digest] = deflate(data)
        return digest

    def packed(self, digest: str) -> bytes:
        if digest not in self.held:
            if self.fetch is None:
                raise StoreError(f"the stored value {digest} is missing")
            self.held[digest] = self.fetch(digest)
        return self.held[digest]

    def get(self, digest: str, kind: type[T]) -> T:
        try:
            return msgspec.json.decode(inflate(self.packed(digest)), type=kind)
        except msgspec.DecodeError as error:
            raise StoreError(f"the stored value {digest} is damaged: {error}") from error
