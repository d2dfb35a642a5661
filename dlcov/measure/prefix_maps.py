"""Undoing -ffile-prefix-map and its like, so that a source has the same key with and without it.

A unit may name its source "../src/a.c" from the directory ".", or "/usr/src/app/src/a.c", where no
file is. If the project has that very source as src/a.c, what differs between the two paths is the
mapped prefix, and it holds for the unit's headers too. The same finds the sources of a build that
was made on Windows.
"""

import hashlib
import os
import posixpath
from collections.abc import Iterator
from itertools import takewhile

from dlcov.binary.demangle import plain_name
from dlcov.binary.dwarf.units import CompilationUnit, Dwarf
from dlcov.measure.sources import PrefixMaps, SourceKeys
from dlcov.model.paths import SourcePaths, is_project, is_users
from dlcov.model.windows_paths import has_drive
from dlcov.source.files import read_source
from dlcov.source.tree import files_by_name
from dlcov.text import path_text

#: A project can have hundreds of files named lib.rs. Only the likeliest are read.
_MOST_TRIED = 8
#: A key of this many components at the end of a path is no coincidence.
_TELLING_DEPTH = 3


def find_prefix_maps(dwarf: Dwarf, paths: SourcePaths, artifact: str | None) -> PrefixMaps:
    """Return the prefixes of keys that name no file, each with the directory that it stands for."""
    if paths.path_map:
        return ()  # the user has said how paths map
    plain = SourceKeys.under(paths)
    maps: PrefixMaps = ()
    for unit in dwarf.units:
        key = _main_source(dwarf, unit, plain)
        if key is None or paths.is_file(SourceKeys(paths, maps).restored(key) if maps else key):
            continue
        ranked = sorted(_namesakes(key, paths), key=lambda other: -_common_end(key, other))
        source = next(_compiled_from(dwarf, unit, key, ranked[:_MOST_TRIED], paths), None)
        if source is not None:
            depth = _common_end(key, source)
            maps += ((_prefix(key, depth), _prefix(source, depth)),)
    if maps and artifact is not None:
        # A header that the build generated is named from the directory that the compiler ran in.
        maps += tuple(("", directory) for directory in _directories_above(artifact, paths))
    return maps


def _namesakes(key: str, paths: SourcePaths) -> list[str]:
    files, name = files_by_name(paths.root), posixpath.basename(key)
    if name in files or not has_drive(key):
        return files.get(name, [])
    return [key for other, keys in files.items() if other.lower() == name.lower() for key in keys]


def _main_source(dwarf: Dwarf, unit: CompilationUnit, keys: SourceKeys) -> str | None:
    if not unit.roots:
        return None
    root = unit.roots[0]
    name = root.name
    if not name and not (root.directory.startswith(b"/") and os.path.isdir(root.directory)):
        name = dwarf.complete(root).name
        dwarf.release(root)
    key = keys.of_unit(root.directory, name)
    return key if name and is_users(key) else None


def _compiled_from(
    dwarf: Dwarf, unit: CompilationUnit, key: str, candidates: list[str], paths: SourcePaths
) -> Iterator[str]:
    """Yield the candidates that the unit shows to be its source. A library may have a namesake."""
    if not candidates:
        return
    checksums = set(dwarf.table(unit).checksums.values())
    subprograms = dwarf.subprograms(unit)
    for candidate in candidates:
        data = read_source(paths, candidate) or b""
        lines = data.splitlines()
        declared = (
            plain_name(function.name).encode() in lines[function.line - 1]
            for function in subprograms
            if function.name and 0 < function.line <= len(lines)
        )
        if (
            candidate.count("/") + 1 == _common_end(key, candidate) >= _TELLING_DEPTH
            or hashlib.md5(data, usedforsecurity=False).hexdigest() in checksums
            or any(declared)
        ):
            yield candidate


def _common_end(first: str, second: str) -> int:
    """Return how many components two paths end with."""
    if has_drive(first):
        first, second = first.lower(), second.lower()
    pairs = zip(first.split("/")[::-1], second.split("/")[::-1], strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))


def _prefix(path: str, without: int) -> str:
    return "".join(f"{part}/" for part in path.split("/")[:-without])


def _directories_above(artifact: str, paths: SourcePaths) -> Iterator[str]:
    key = paths.key(path_text(artifact))
    if is_project(key):
        yield from (_prefix(key, depth) for depth in range(1, key.count("/") + 1))
