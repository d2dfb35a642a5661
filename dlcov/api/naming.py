"""From what a user types to what a history calls it."""

import difflib
import os
import re
from collections.abc import Iterable
from datetime import UTC, date, datetime, time, timedelta

from dlcov.errors import UsageError
from dlcov.report.plain import some
from dlcov.source.paths import SourcePaths, text_of

_AGE = re.compile(r"(\d{1,4})([hdwy])")
_HOURS = {"h": 1, "d": 24, "w": 7 * 24, "y": 365 * 24}


def source_key(typed: str, known: Iterable[str], paths: SourcePaths | None, where: str) -> str:
    """Find a source by its path from here, by its key, or by an ending that only it has.

    Without `paths`, the file system is not consulted.
    """
    keys = list(known)
    candidates = spellings(typed, paths)
    name = candidates[-1]
    for spelling in candidates:
        if spelling in keys:
            return spelling
    endings = [key for key in keys if key.endswith("/" + name)]
    if len(endings) > 1:
        raise UsageError(f"{name} could be {some(endings, 5)}; give more of its path")
    if not endings:
        raise UsageError(f"{where} has no lines of {name}{suggestion(name, keys)}")
    return endings[0]


def spellings(typed: str, paths: SourcePaths | None) -> list[str]:
    """Return the keys that a path may mean: from the working directory, and as it stands."""
    name = text_of(os.fsencode(os.path.normpath(typed)))
    if paths is None:
        return [name]
    return [paths.key(text_of(os.fsencode(os.path.abspath(typed)))), name]


def suggestion(name: str, known: Iterable[str]) -> str:
    close = difflib.get_close_matches(name, list(known), 1)
    return f"; did you mean {close[0]}?" if close else ""


def parse_moment(text: str, *, end_of_day: bool = False) -> datetime:
    """Read a date, a time (UTC unless it has a zone), or an age such as 30d."""
    try:
        if age := _AGE.fullmatch(text):
            return datetime.now(UTC) - timedelta(hours=int(age[1]) * _HOURS[age[2]])
        if len(text) <= len("2000-01-01"):
            day = date.fromisoformat(text)
            return datetime.combine(day, time.max if end_of_day else time.min, UTC)
        moment = datetime.fromisoformat(text)
        return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
    except (ValueError, OverflowError) as error:
        raise UsageError(
            f"{text!r} is not a date (2026-03-01), a time (2026-03-01T12:00) or an age (30d)"
        ) from error
