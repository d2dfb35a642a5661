"""Starting inputs for each target, taken from real files."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from dlcov.binary.annotations import SECTION
from dlcov.binary.containers import open_files
from dlcov.binary.magic import ARCHIVE_PREFIXES
from dlcov.binary.objectfile import FileSet
from dlcov.errors import MeasureError
from fuzz.targets import (
    CONTAINERS,
    DIE_SECTIONS,
    LINE_SECTIONS,
    PADDING,
    PADDING_MARK,
    SEPARATOR,
    files_in,
)

MAX_SEED_BYTES = 24_000
_SECTIONS = {"lines": LINE_SECTIONS, "dies": DIE_SECTIONS, "annotations": (SECTION,)}


def seeds(target: str, files: Iterable[Path]) -> list[bytes]:
    found = {seed for file in files if file.is_file() for seed in _seeds_in(target, file)}
    return sorted(seed for seed in found if len(seed) <= MAX_SEED_BYTES)


def _seeds_in(target: str, file: Path) -> Iterator[bytes]:
    data = file.read_bytes()
    container = CONTAINERS.get(target)
    if container is not None:
        if any(files_in(container, memoryview(data))):
            for seed in _with_companions(file, data):
                yield seed.replace(PADDING, PADDING_MARK)
    elif {"archive": data.startswith(ARCHIVE_PREFIXES), "ir": file.suffix == ".ll"}.get(target):
        yield data
    elif target in _SECTIONS and CONTAINERS["elf"].recognizes(data):
        with suppress(MeasureError):
            image = open_files(FileSet(memoryview(data)))
            sections = [image.load(name) for name in _SECTIONS[target]]
            if sections[0]:
                yield SEPARATOR.join(sections)


def _with_companions(file: Path, data: bytes) -> Iterator[bytes]:
    """A linked file also goes with the object or the debug file that may hold its DWARF."""
    yield data
    if file.suffix not in (".o", ".a", ".debug") and not CONTAINERS["elf"].recognizes(data):
        for companion in map(file.with_name, ("m.o", "m.debug")):
            if companion.exists():
                yield data + SEPARATOR + companion.read_bytes()
