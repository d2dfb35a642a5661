"""The project's headers that a source includes.

The DWARF leaves out a header that holds only macros, though an edit of it can change any function.
The include path is not known, so a header is looked for beside the project's other sources.
"""

import os
import posixpath
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from dlcov.model.paths import SourcePaths, is_project

_USUAL_DIRECTORIES = ("", "include", "inc", "src", "build")
_MOST_CANDIDATES = 8


class HeaderFinder:
    def __init__(self, paths: SourcePaths, sources: Iterable[str]) -> None:
        self._paths = paths
        self._sources = list(sources)
        self._elsewhere: dict[str, list[str]] = {}

    def find(self, includer: str, name: str) -> list[str]:
        """Return the keys of the headers that an #include may mean."""
        beside = self._existing([posixpath.dirname(includer)], name)
        if not beside and name not in self._elsewhere:
            directories = self._directories_holding.get(name.partition("/")[0], [])
            self._elsewhere[name] = self._existing(directories, name)[:_MOST_CANDIDATES]
        return beside or self._elsewhere[name]

    def _existing(self, directories: list[str], name: str) -> list[str]:
        keys = (posixpath.normpath(posixpath.join(directory, name)) for directory in directories)
        return [key for key in keys if is_project(key) and os.path.isfile(self._paths.on_disk(key))]

    @cached_property
    def _directories_holding(self) -> dict[str, list[str]]:
        """By the name of a file or directory, the likely include directories that hold it."""
        above = {""}
        for key in filter(is_project, self._sources):
            while (key := posixpath.dirname(key)) not in above:
                above.add(key)
        likely = {posixpath.join(top, name) for top in above for name in _USUAL_DIRECTORIES}
        holding = defaultdict(list)
        for directory in sorted({name.rstrip("/") for name in likely}):
            try:
                names = os.listdir(self._paths.on_disk(directory))
            except (OSError, ValueError):
                continue
            for name in names:
                holding[name].append(directory)
        return holding
