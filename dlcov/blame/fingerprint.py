"""What a compile depends on besides its sources: the compiler's own files, and its plugins."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path

_LIBRARY = re.compile(rb"(?:=> |^\s+)(/.+) \(0x[0-9a-f]+\)$", re.MULTILINE)
_SHARED_OBJECT = re.compile(r".*\.so(\.[\d.]+)?")
#: What the dynamic loader takes from the environment.
LOADER_VARIABLES = ("LD_LIBRARY_PATH", "LD_PRELOAD")


def stamp(path: Path) -> str:
    """Return a text that changes when a file is rewritten. Hashing libLLVM would be too slow."""
    try:
        status = path.stat()
    except OSError:
        return f"{path} is missing"
    return f"{os.path.realpath(path)} {status.st_size} {status.st_mtime_ns}"


def with_libraries(programs: Iterable[Path], environment: Mapping[str, str]) -> list[Path]:
    """Return some programs or plugins, and the shared libraries that they load."""
    loader = tuple((name, environment[name]) for name in LOADER_VARIABLES if name in environment)
    found = [
        path
        for program in programs
        for path in (program, *_needed(program, stamp(program), loader))
    ]
    return list(dict.fromkeys(found))


@cache
def _needed(program: Path, _stamp: str, loader: tuple[tuple[str, str], ...]) -> list[Path]:
    ldd = shutil.which("ldd")
    if ldd is None:
        return []
    listing = subprocess.run([ldd, program], capture_output=True, env=dict(loader)).stdout
    return [Path(os.fsdecode(name)) for name in _LIBRARY.findall(listing)]


def files_in_options(
    options: Sequence[str], directory: Path, environment: Mapping[str, str]
) -> list[Path]:
    """Return the files that options name, such as plugins, profiles and lists of functions.

    No dependency file lists these, and there are too many such options to know them all.
    """
    names = dict.fromkeys(name for option in options for name in _possible_paths(option))
    # A plugin that is named without a directory is loaded as any library is.
    folders = [directory / name for name in environment.get("LD_LIBRARY_PATH", "").split(":")]
    places = (
        folder / name
        for name in names
        for folder in [directory, *(folders if _SHARED_OBJECT.fullmatch(name) else ())]
    )
    files = [path for path in dict.fromkeys(places) if os.path.isfile(path)]
    plugins = [path for path in files if _SHARED_OBJECT.fullmatch(path.name)]
    return list(dict.fromkeys([*files, *with_libraries(plugins, environment)]))


def _possible_paths(option: str) -> Iterator[str]:
    for piece in (option, *re.split(r"[, ]", option)):
        yield piece
        while "=" in piece:
            piece = piece.partition("=")[2]
            yield piece
