"""Dates, times and ages, as users type them."""

import re
from datetime import UTC, date, datetime, time, timedelta

from dlcov.errors import UsageError

_AGE = re.compile(r"(\d{1,4})([hdwy])")

_HOURS = {"h": 1, "d": 24, "w": 7 * 24, "y": 365 * 24}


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
