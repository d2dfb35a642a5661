"""A link's command line: the bitcode that it reads, and a form of it that writes nothing."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from dlcov.binary.archive import members
from dlcov.blame import flags
from dlcov.blame.commands import absolute
from dlcov.blame.option_values import grouped
from dlcov.errors import MeasureError

_BITCODE = (b"BC\xc0\xde", b"\xde\xc0\x17\x0b")
_ARCHIVE = (b"!<arch>\n", b"!<thin>\n")
# Linker options that write a file. These name it in the next word, or after "=".
_NAMES_A_FILE = re.compile(
    r"--?(o|output|Map|dependency-file|reproduce|out-implib|why-extract|print-archive-stats"
    r"|print-symbol-order|opt-remarks-filename|thinlto-cache-dir|lto-obj-path|time-trace-file)"
)
_WRITES = re.compile(
    r"--?(save-temps|time-trace|thinlto-emit-|print-map|cref).*|--?plugin-opt="
    r"(cache-dir|obj-path|save-temps|dwo_dir|stats-file|opt-remarks-filename|time-trace).*"
)


@dataclass(frozen=True)
class BitcodeInput:
    word: str  # of the command: the file, or the library that holds it
    path: Path
    member: str | None  # its name in that library
    data: bytes

    def is_among(self, loaded: set[str]) -> bool:
        """Tell whether the linker, which printed these names for -t, took this from its library."""
        if self.member is None:
            return True
        endings = (f"/{self.path.name}({self.member})", f"/{self.member.rpartition('/')[2]}")
        return any(f"/{name}".endswith(endings) for name in loaded)


def quiet_words(arguments: Sequence[str]) -> list[str]:
    """Return a link's arguments in their order, without its output and its side files."""
    words: list[str] = []
    awaits_name = False
    for group in grouped(arguments):
        for_linker = group[1:] if group[0] == "-Xlinker" else None
        for_linker = group[0].split(",")[1:] if group[0].startswith("-Wl,") else for_linker
        if for_linker is None and not flags.writes_a_file(group[0]) and group[0][:2] != "-x":
            words += group
        for word in for_linker or ():
            if words[-1:] in (["-plugin-opt"], ["--plugin-opt"]):
                words, word = words[:-2], f"{words[-1]}={word}"
            name, equals, _ = word.partition("=")
            names_a_file = _NAMES_A_FILE.fullmatch(name) is not None
            if not (awaits_name or names_a_file or _WRITES.fullmatch(word)):
                words += ["-Xlinker", word]
            awaits_name = not awaits_name and names_a_file and not equals
    return words


def bitcode_inputs(words: Sequence[str], directory: Path) -> Iterator[BitcodeInput]:
    for word, path in _files(words, directory):
        with path.open("rb") as file:
            start = file.read(8)
        if start.startswith(_BITCODE):
            yield BitcodeInput(word, path, None, path.read_bytes())
        elif start in _ARCHIVE:
            yield from _bitcode_members(word, path)


def _files(words: Sequence[str], directory: Path) -> Iterator[tuple[str, Path]]:
    groups = list(grouped(words))
    folders = ["".join(group)[2:] for group in groups if group[0].startswith("-L")]
    for group in groups:
        names = [group[-1]] if group[0] == "-Xlinker" or not group[0].startswith("-") else []
        if group[0].startswith("-l"):
            library = "".join(group)[2:]
            file_name = library[1:] if library.startswith(":") else f"lib{library}.a"
            names = [os.path.join(folder, file_name) for folder in folders]
        paths = [path for name in names if os.path.isfile(path := absolute(directory, name))]
        if paths:
            yield group[0] if group[0].startswith("-l") else group[-1], paths[0]


def _bitcode_members(word: str, path: Path) -> Iterator[BitcodeInput]:
    archive = path.read_bytes()
    try:
        for member in members(memoryview(archive)):
            name = os.fsdecode(member.name)
            if member.offset is None:
                data = (path.parent / name).read_bytes()
            else:
                data = archive[member.offset : member.offset + member.size]
            if data.startswith(_BITCODE):
                yield BitcodeInput(word, path, name, data)
    except (MeasureError, OSError):  # the linker will say what is wrong with it
        return
