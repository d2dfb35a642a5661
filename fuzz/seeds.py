"""Starting inputs for each target, taken from real files."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from dlcov.binary import elf
from dlcov.binary.annotations import SECTION
from dlcov.binary.containers import open_files
from dlcov.binary.magic import ARCHIVE_PREFIXES
from dlcov.binary.objectfile import FileSet
from dlcov.errors import MeasureError
from fuzz.targets import DIE_SECTIONS, LINE_SECTIONS, SEPARATOR

MAX_SEED_BYTES = 24_000
_SECTIONS = {"lines": LINE_SECTIONS, "dies": DIE_SECTIONS, "annotations": (SECTION,)}


def seeds(target: str, files: Iterable[Path]) -> list[bytes]:
    found = {seed for file in files if file.is_file() for seed in _seeds_in(target, file)}
    return sorted(seed for seed in found if len(seed) <= MAX_SEED_BYTES)


def _seeds_in(target: str, file: Path) -> Iterator[bytes]:
    data = file.read_bytes()
    is_elf = elf.CONTAINER.recognizes(data)
    whole = {"elf": is_elf, "archive": data.startswith(ARCHIVE_PREFIXES)}
    if whole.get(target) or (target == "ir" and file.suffix == ".ll"):
        yield data
    elif target in _SECTIONS and is_elf:
        with suppress(MeasureError):
            image = open_files(FileSet(memoryview(data)))
            sections = [image.load(name) for name in _SECTIONS[target]]
            if sections[0]:
                yield SEPARATOR.join(sections)
