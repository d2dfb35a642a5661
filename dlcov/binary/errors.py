"""Why one file cannot be measured. The message gives the cause; the caller names the file."""

from dlcov.errors import MeasureError


class DamagedError(MeasureError):
    """The file breaks its format's rules, or one of our limits."""


class UnsupportedError(MeasureError):
    """The file may be sound, but uses something that dlcov does not read."""


#: A version up to this one may be a DWARF that is newer than we are. A higher one is garbage.
_PLAUSIBLE_VERSION = 9


def version_error(what: str, offset: int, version: int) -> MeasureError:
    if 5 < version <= _PLAUSIBLE_VERSION:
        return UnsupportedError(f"DWARF {version} is not supported")
    return DamagedError(f"the {what} at {offset:#x} has the invalid version {version}")
