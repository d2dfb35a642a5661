"""Counts. Percentages are derived from them as late as possible."""

from enum import StrEnum
from typing import Self

from msgspec import Struct, structs

#: The version of docs/metrics.md. Raise it when the same build would give other counts.
DEFINITIONS = 2


class Totals(Struct, frozen=True, gc=False):
    """The figures of a source file, a unit, an artifact or a build."""

    code_bytes: int = 0
    located_bytes: int = 0
    line_zero_bytes: int = 0
    unmapped_bytes: int = 0
    lines: int = 0
    variable_scope_bytes: int = 0
    variable_covered_bytes: int = 0
    #: The part of the covered bytes that rests on entry values.
    variable_entry_value_bytes: int = 0

    def __add__(self, other: Self) -> Self:
        """Add field by field. The sum of `lines` is right only for disjoint sources."""
        pairs = zip(structs.astuple(self), structs.astuple(other), strict=True)
        return type(self)(*(mine + theirs for mine, theirs in pairs))


class Reason(StrEnum):
    """Why code has no line, as its compiler recorded it."""

    COMPILER_GENERATED = "compiler_generated"
    DROPPED = "dropped"
    UNKNOWN = "unknown"
    MERGED = "merged"
    UNEXPLAINED = "unexplained"


class AnnotatedBytes(Struct, frozen=True, array_like=True, gc=False):
    """Code bytes without a line that share a reason and a pass."""

    reason: Reason
    pass_name: str
    size: int


def percent(part: int, whole: int) -> float | None:
    """Return the share in percent, or None for 0 of 0, which is not 100%."""
    return 100 * part / whole if whole else None
