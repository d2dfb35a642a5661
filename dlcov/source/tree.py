"""The project's files by name, for code whose debug info does not say where its source is."""

import os
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from pathlib import Path

from dlcov.model.paths import is_project
from dlcov.source.git import list_files
from dlcov.text import path_text

#: Outside git the root is only the working directory, which may be a whole disk.
MAX_WALKED_FILES = 200_000


@lru_cache(maxsize=1)
def files_by_name(root: str) -> dict[str, list[str]]:
    """Return the keys of the files under a root by their last component, but those git ignores.

    The answer is remembered. Call `files_by_name.cache_clear()` before measuring a build.
    """
    found: dict[str, list[str]] = {}
    listed = list_files(Path(root)) or islice(_walk(root), MAX_WALKED_FILES)
    for key in sorted(map(path_text, listed)):
        if is_project(key):
            found.setdefault(key.rpartition("/")[2], []).append(key)
    return found


def _walk(root: str) -> Iterator[str]:
    for directory, below, names in os.walk(root):
        below[:] = sorted(name for name in below if not name.startswith("."))
        prefix = os.path.relpath(directory, root)
        yield from (names if prefix == "." else (f"{prefix}/{name}" for name in names))
