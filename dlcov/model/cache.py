"""The cache that spares work on unchanged input."""

from collections.abc import Iterable
from typing import Protocol


class Cache(Protocol):
    """Results by a key that covers all of their input. Used from the main process only.

    An entry may name digests in the Blobs of the snapshot being made; the cache keeps those too.
    """

    def load(self, keys: Iterable[str]) -> dict[str, bytes]:
        """Return the entries that exist."""

    def save(self, key: str, entry: bytes) -> None: ...
