"""Reading source files. Nothing else in dlcov opens one, or decides where its lines end."""

import hashlib
import stat
from dataclasses import dataclass
from pathlib import Path

import msgspec

from dlcov.model.blobs import digest_of
from dlcov.model.paths import SourcePaths
from dlcov.model.snapshot import SourceFile
from dlcov.source.released import hash_as_released
from dlcov.source.text import hash_source
from dlcov.source.text import source_lines as source_lines
from dlcov.text import text_of

#: A larger source is treated as missing.
MAX_SOURCE_BYTES = 64 * 2**20


@dataclass(frozen=True)
class SourceOnDisk:
    data: bytes
    modified: int  # in nanoseconds

    @property
    def md5(self) -> str:
        """The checksum that a DWARF 5 line table has for this file."""
        return _md5(self.data)

    def has_checksum(self, md5: str) -> bool:
        """git checks a file out with CRLF on Windows, so a build from there has another one."""
        if md5 == self.md5:
            return True
        plain = self.data.replace(b"\r\n", b"\n")
        return md5 in (_md5(plain), _md5(plain.replace(b"\n", b"\r\n")))


def _md5(data: bytes) -> str:
    return hashlib.md5(data, usedforsecurity=False).hexdigest()


def read_file(path: Path) -> SourceOnDisk | None:
    """Return None for what is missing, unreadable, too large or no regular file."""
    try:
        status = path.stat()
        if stat.S_ISREG(status.st_mode) and status.st_size <= MAX_SOURCE_BYTES:
            return SourceOnDisk(path.read_bytes(), status.st_mtime_ns)
    except (OSError, ValueError):
        pass
    return None


def read_source(paths: SourcePaths, key: str) -> bytes | None:
    source = read_file(paths.on_disk(key))
    return None if source is None else source.data


def display_lines(data: bytes) -> list[str]:
    return [text_of(line) for line in source_lines(data)]


def text_digests(data: bytes, path: str | None = None) -> list[str]:
    """Return each digest that a run which read this text may have in `SourceFile.text`.

    Without a path, the text may be in any language.
    """
    texts = [hash_source(data, name) for name in ([path] if path else [".c", ".rs"])]
    texts.append(hash_as_released(data))
    return list(dict.fromkeys(digest_of(msgspec.json.encode(text)) for text in texts))


def read_recorded_source(paths: SourcePaths, file: SourceFile) -> bytes | None:
    """Return a source's text only if it has the code that the run saw.

    A run may come from elsewhere and name any path, so nothing else may be published with it.
    """
    data = None if file.text is None else read_source(paths, file.path)
    return data if data is not None and file.text in text_digests(data, file.path) else None
