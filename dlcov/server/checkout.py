"""The sources in the server's own source root, found by their content.

A run names its sources by path, and a client wrote those paths, so none of them is trusted.
The server lists its source root by itself, and a page asks for a text by its digest.
"""

import itertools
import os
import stat
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from dlcov.source.files import read_file, text_digests

_SUFFIXES = (".c", ".cc", ".cpp", ".cxx", ".h", ".hh", ".hpp", ".hxx", ".inc", ".def", ".rs")
#: A server that was started in a home directory must not spend minutes on it.
_MAX_DIRECTORIES = 20_000
_RESCAN_SECONDS = 10


class SourceIndex:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._lock = threading.Lock()
        self._digests: dict[tuple[Path, int], list[str]] = {}  # by file and modification time
        self._files: dict[str, Path] = {}
        self._scan_again = 0.0

    def read(self, digest: str) -> bytes | None:
        """Return the text that has these line hashes, if one of the files does."""
        with self._lock:
            if digest not in self._files and time.monotonic() >= self._scan_again:
                self._scan()
            file = self._files.get(digest)
        source = None if file is None else read_file(file)
        return source.data if source and digest in text_digests(source.data, str(file)) else None

    def lists(self, path: str) -> bool:
        """Tell whether the last listing had a file at this path below the root."""
        wanted = self._root / path
        with self._lock:
            return any(file == wanted for file, _ in self._digests)

    def _scan(self) -> None:
        digests = {}
        for version in self._listing():
            if version in self._digests:
                digests[version] = self._digests[version]
            elif (source := read_file(version[0])) is not None:
                digests[version] = text_digests(source.data, version[0].name)
        self._digests = digests
        self._files = {digest: file for (file, _), known in digests.items() for digest in known}
        self._scan_again = time.monotonic() + _RESCAN_SECONDS

    def _listing(self) -> Iterator[tuple[Path, int]]:
        """Yield each regular source file, with its time. No link is followed."""
        for directory, below, names in itertools.islice(os.walk(self._root), _MAX_DIRECTORIES):
            below[:] = [name for name in below if not name.startswith(".")]
            for file in (Path(directory, name) for name in names if name.endswith(_SUFFIXES)):
                try:
                    status = file.lstat()
                except OSError:
                    continue
                if stat.S_ISREG(status.st_mode):
                    yield file, status.st_mtime_ns
