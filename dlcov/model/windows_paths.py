r"""Paths that were recorded on Windows, where either slash separates and case does not count.

`C:\proj\src\a.c` is spelled `/C:/proj/src/a.c`, as in a file URL, so that it is absolute here too.
`\\server\share\a.c` is `/UNC/server/share/a.c`.
"""

import os
import re
from contextlib import suppress

#: What precedes a drive or a server's name: nothing, or a directory that the path was joined to.
_ABSOLUTE = re.compile(
    r"(?:.*/|^)(?:\\\\\?\\)?(?=[A-Za-z]:(?:[\\/]|$))|(?:.*/|^)(?=\\\\([^\\?]|\?\\UNC\\))", re.S
)
_DRIVE = re.compile(r"/([A-Z]:|UNC)(/|$)")


def is_absolute(path: str) -> bool:
    return (":" in path or "\\\\" in path) and _ABSOLUTE.match(path) is not None


def has_drive(key: str) -> bool:
    """Tell whether a key starts with a drive, or with a server that stands for one."""
    return _DRIVE.match(key) is not None


def as_posix(path: str) -> str:
    start = _ABSOLUTE.match(path)
    if start is None:
        return path.replace("\\", "/")
    path = path[start.end() :].replace("\\", "/")
    if path.startswith("//"):
        return f"/UNC/{path[2:].removeprefix('?/UNC/')}"
    return f"/{path[0].upper()}{path[1:]}"


def spelled_on_disk(root: str, key: str) -> str | None:
    """Return a relative path in the letter case that it has under a root, if it is there."""
    found: list[str] = []
    for part in key.split("/"):
        if part != "..":
            part = _namesake(os.path.join(root, *found), part)
        if not part:
            return None
        found.append(part)
    return "/".join(found)


def _namesake(directory: str, name: str) -> str:
    with suppress(OSError, ValueError):
        names = [other for other in os.listdir(directory) if other.lower() == name.lower()]
        return name if name in names else min(names, default="")
    return ""
