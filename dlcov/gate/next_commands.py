"""The words of the commands that a result tells the user to run next."""

import os
from collections.abc import Callable
from pathlib import Path

from dlcov.text import path_text


def bisect_command_for(source: Path, build: Path | None) -> Callable[[int], list[str]]:
    """Return what gives the command for a line of that source. A trace asks for thousands."""
    file, where = as_argument(source), "BUILD" if build is None else as_argument(build)
    return lambda line: ["dlcov", "bisect", f"{file}:{line}", "-p", where]


def as_argument(path: Path) -> str:
    relative = os.path.relpath(path)
    text = path_text(path.absolute() if relative.startswith("../..") else relative)
    return f"./{text}" if text.startswith("-") else text
