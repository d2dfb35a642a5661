"""Source keys for the paths in DWARF, remembered: a kernel names each header thousands of times."""

import posixpath
from functools import lru_cache

from dlcov.model.paths import SourcePaths
from dlcov.text import text_of

#: rustc names a unit after the crate's main file and then, unstably, after its codegen unit.
_CODEGEN_UNIT = "/@/"


class SourceKeys(dict[bytes | None, str | None]):
    """Maps a path that is joined to its directory to its key, and None to None."""

    def __init__(self, paths: SourcePaths) -> None:
        super().__init__({None: None})
        self._paths = paths

    @staticmethod
    @lru_cache(maxsize=1)
    def under(paths: SourcePaths) -> "SourceKeys":
        return SourceKeys(paths)

    def __missing__(self, path: bytes) -> str:
        key = self[path] = self.of("", text_of(path))
        return key

    def of(self, directory: str, name: str) -> str:
        """Return the key of a name that is relative to a directory, or absolute."""
        last = name.rpartition("/")[2]
        # <built-in>, <stdin> and their like are in no directory.
        if last.startswith("<") and last.endswith(">"):
            return last
        return self._paths.key(posixpath.join(directory, name))

    def of_unit(self, directory: bytes, name: bytes) -> str:
        return self.of(text_of(directory), text_of(name).partition(_CODEGEN_UNIT)[0])
