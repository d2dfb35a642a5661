"""Small pieces of plain text: counts, shares, lists, and users' names made safe to show."""

import difflib
import os
import re
from collections.abc import Iterable

PathLike = str | os.PathLike[str]

# C0 and C1 controls, lone surrogates, and the marks that reorder or break a line.
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def safe(text: str) -> str:
    """Spell out control characters, so that a path or a symbol cannot drive a terminal."""
    text = _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)
    # CI runners take "##[" anywhere in a line of the log for a command.
    return text.replace("##[", "##\\x5b")


def plural(count: int, noun: str, nouns: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else nouns or noun + 's'}"


def share(part: int, whole: int) -> str:
    """Return a percentage that reads 0% or 100% only when it is exactly that."""
    if whole == 0:
        return "n/a"
    value = 100 * part / whole
    if 0 < part < whole:
        value = min(max(value, 0.1), 99.9)
    return f"{value:.1f}%"


def some(names: Iterable[str], most: int = 3) -> str:
    """List the first few names, and count the rest."""
    listed = list(names)
    shown = ", ".join(listed[:most])
    return shown if len(listed) <= most else f"{shown} and {len(listed) - most:,} more"


def shorten(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 3] + "..."


def text_of(name: bytes) -> str:
    """Return a path or a symbol as text. A byte that is not UTF-8 is spelled \\xNN."""
    return name.decode("utf-8", "backslashreplace")


def path_text(path: PathLike) -> str:
    return text_of(os.fsencode(path))


def suggestion(name: str, known: Iterable[str]) -> str:
    close = difflib.get_close_matches(name, list(known), 1)
    return f"; did you mean {close[0]}?" if close else ""
