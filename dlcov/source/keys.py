"""From a path that a user types to the source key that it means."""

import os
from collections.abc import Iterable

from dlcov.errors import UsageError
from dlcov.model.paths import SourcePaths
from dlcov.text import some, suggestion, text_of


def source_key(typed: str, known: Iterable[str], paths: SourcePaths | None, where: str) -> str:
    """Find a source by its path from here, by its key, or by an ending that only it has.

    Without `paths`, the file system is not consulted.
    """
    keys = list(known)
    candidates = spellings(typed, paths)
    name = candidates[-1]
    for spelling in candidates:
        if spelling in keys:
            return spelling
    endings = [key for key in keys if key.endswith("/" + name)]
    if len(endings) > 1:
        raise UsageError(f"{name} could be {some(endings, 5)}; give more of its path")
    if not endings:
        raise UsageError(f"{where} has no lines of {name}{suggestion(name, keys)}")
    return endings[0]


def spellings(typed: str, paths: SourcePaths | None) -> list[str]:
    """Return the keys that a path may mean: from the working directory, and as it stands."""
    name = text_of(os.fsencode(os.path.normpath(typed)))
    if paths is None:
        return [name]
    return [paths.key(text_of(os.fsencode(os.path.abspath(typed)))), name]
