"""Source keys for the paths in DWARF, remembered: a kernel names each header thousands of times."""

import os
import posixpath
import re
from collections.abc import Container
from functools import lru_cache

from dlcov.model.paths import SourcePaths, is_project, is_users
from dlcov.model.windows_paths import has_drive, is_absolute, spelled_on_disk
from dlcov.text import text_of

#: rustc names a unit after the crate's main file and then, unstably, after its codegen unit.
_CODEGEN_UNIT = re.compile(r"[\\/]@[\\/]")

#: Pairs of a key's prefix and what the build had before it mapped it. Each is empty or ends in "/".
PrefixMaps = tuple[tuple[str, str], ...]


class SourceKeys(dict[bytes | None, str | None]):
    """Maps a path that is joined to its directory to its key, and None to None."""

    def __init__(self, paths: SourcePaths, maps: PrefixMaps = ()) -> None:
        super().__init__({None: None})
        self._paths = paths
        self._maps = maps
        self._misleading: dict[bytes, tuple[str, str]] = {}  # each with its key, and as text

    @staticmethod
    @lru_cache(maxsize=4)
    def under(paths: SourcePaths, maps: PrefixMaps = ()) -> "SourceKeys":
        return SourceKeys(paths, maps)

    def __missing__(self, path: bytes) -> str:
        key = self[path] = self.of("", text_of(path))
        is_found = path.startswith(b"/") and os.path.isfile(path)
        # A path from Windows is for a debugger there.
        is_lost = not is_found and not is_absolute(text_of(path))
        if is_lost and is_project(key) and self._paths.is_file(key):
            self._misleading[path] = key, text_of(path)
        return key

    def of(self, directory: str, name: str) -> str:
        """Return the key of a name that is relative to a directory, or absolute."""
        last = name.rpartition("/")[2]
        # <built-in>, <stdin> and their like are in no directory.
        if last.startswith("<") and last.endswith(">"):
            return last
        return self.restored(self._paths.key(posixpath.join(directory, name)))

    def restored(self, key: str) -> str:
        """Undo a prefix map, if the key names no file and then does."""
        if not self._maps or not is_users(key) or self._paths.is_file(key):
            return key
        if has_drive(key):
            return self._restored_in_any_case(key)
        tried = (
            posixpath.normpath(real + key.removeprefix(mapped))
            for mapped, real in self._maps
            if key.startswith(mapped)
        )
        return next((other for other in tried if self._paths.is_file(other)), key)

    def _restored_in_any_case(self, key: str) -> str:
        tried = (
            spelled_on_disk(self._paths.root, real + key[len(mapped) :])
            for mapped, real in self._maps
            if mapped and key.lower().startswith(mapped.lower())
        )
        return next(filter(None, tried), key)

    def remapped(self, paths: list[bytes | None], keys: Container[str]) -> dict[str, str]:
        """Return, by key, the paths that would not lead a debugger to the project's files."""
        found = (self._misleading[path] for path in sorted(self._misleading.keys() & paths))
        return {key: written for key, written in found if key in keys}

    def of_unit(self, directory: bytes, name: bytes) -> str:
        return self.of(text_of(directory), _CODEGEN_UNIT.split(text_of(name))[0])
