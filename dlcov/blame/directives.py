"""`#line` directives, by which generated and preprocessed sources name other files."""

import os
import re
from pathlib import Path

from dlcov.source.files import read_file

_DIRECTIVE = re.compile(rb'^[ \t]*#[ \t]*(?:line[ \t]+)?(\d{1,9})[ \t]+"([^"\n\0]+)"', re.MULTILINE)


def named_files(source: Path) -> list[str]:
    """Return the files that a source's directives name, as they are written."""
    found = read_file(source)
    text = b"" if found is None else found.data
    return list(dict.fromkeys(os.fsdecode(name) for _, name in _DIRECTIVE.findall(text)))


def renamed(lines: list[bytes], number: int) -> tuple[str, int] | None:
    """Return the file and line that the nearest directive above a line gives it."""
    for distance, text in enumerate(reversed(lines[: number - 1])):
        if directive := _DIRECTIVE.match(text):
            return os.fsdecode(directive[2]), int(directive[1]) + distance
    return None
