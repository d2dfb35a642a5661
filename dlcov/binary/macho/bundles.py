"""Where a linked file's dSYM bundle may be."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from dlcov.binary.objectfile import DebugPlace
from dlcov.text import path_text

_INSIDE = "Contents/Resources/DWARF"


def dsym_places(file: str, directories: Sequence[str]) -> Iterator[DebugPlace]:
    """Look beside the file, beside each bundle that it is in, and in the debug directories."""
    for path in dict.fromkeys((Path(file), Path(os.path.realpath(file)))):
        # Foo.app/Contents/MacOS/Foo has its DWARF in Foo.app.dSYM, under the name Foo.
        for owner in (path, *(parent for parent in path.parents if parent.suffix)):
            for directory in (str(owner.parent), *directories):
                bundle = Path(directory, f"{owner.name}.dSYM")
                # A file that was renamed along with its bundle has its old name inside.
                names = _listing(bundle / _INSIDE) if owner is path else [path.name]
                for name in names:
                    yield DebugPlace(str(bundle / _INSIDE / name), f"dSYM {path_text(bundle.name)}")
        # dsymutil --flat writes a plain file.
        yield DebugPlace(f"{path}.dwarf", f"dSYM {path_text(path.name)}.dwarf")


def _listing(directory: Path) -> list[str]:
    with suppress(OSError):
        return sorted(os.listdir(directory))
    return []
