"""Reading a source's text for display. A run holds only the hashes of its lines."""

import msgspec

from dlcov.model.blobs import digest_of
from dlcov.model.paths import SourcePaths
from dlcov.model.snapshot import SourceFile
from dlcov.source.capture import MAX_SOURCE_BYTES
from dlcov.source.text import hash_source


def text_digest(data: bytes) -> str:
    """Return the digest that a run which read this text has in `SourceFile.text`."""
    return digest_of(msgspec.json.encode(hash_source(data)))


def read_source(paths: SourcePaths, key: str) -> bytes | None:
    path = paths.on_disk(key)
    try:
        if path.is_file() and path.stat().st_size <= MAX_SOURCE_BYTES:
            return path.read_bytes()
    except (OSError, ValueError):
        pass
    return None


def read_recorded_source(paths: SourcePaths, file: SourceFile) -> bytes | None:
    """Return a source's text only if it has the code that the run saw.

    A run may come from elsewhere and name any path, so nothing else may be published with it.
    """
    data = None if file.text is None else read_source(paths, file.path)
    return data if data is not None and text_digest(data) == file.text else None
