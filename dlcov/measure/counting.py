"""Totals count code once: which artifact stands for which."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from dlcov.binary.discover import Candidate
from dlcov.binary.facts import Survey
from dlcov.measure.results import Measurement
from dlcov.model.snapshot import Kind, Status


@dataclass(eq=False)
class BuildEntry:
    """An artifact that could be read."""

    candidate: Candidate
    digest: str
    survey: Survey
    measurement: Measurement
    counted_in: "BuildEntry | None" = None

    @property
    def path(self) -> str:
        return self.candidate.path

    def counted_entry(self) -> "BuildEntry":
        return self if self.counted_in is None else self.counted_in.counted_entry()


def count_once(entries: list[BuildEntry]) -> None:
    """Set `counted_in` on each copy of another artifact, and on each object that another holds."""
    _mark_copies(sorted(_still_counted(entries), key=_preference))
    _absorb_objects(sorted(_still_counted(entries), key=_holder_preference))


def _still_counted(entries: Iterable[BuildEntry]) -> Iterator[BuildEntry]:
    with_code = (entry for entry in entries if entry.measurement.status is not Status.NO_CODE)
    return (entry for entry in with_code if entry.counted_in is None)


def _preference(entry: BuildEntry) -> tuple[object, ...]:
    """Of several copies, prefer the one with the most debug info, then the plainest path."""
    totals = entry.measurement.totals
    return (
        -totals.lines,
        -totals.variable_scope_bytes,
        entry.survey.is_debug_file,
        entry.candidate.is_member,
        entry.path.count("/"),
        len(entry.path),
        entry.path,
    )


def _mark_copies(entries: list[BuildEntry]) -> None:
    first: dict[object, BuildEntry] = {}
    for entry in entries:
        survey = entry.survey
        marks: list[object] = [entry.digest]
        if survey.kind.linked:
            marks += filter(None, (survey.build_id, survey.code_hash))
        elif entry.measurement.identity.units:
            # As after objcopy has compressed or renamed an object's sections.
            marks.append((survey.code_hash, frozenset(entry.measurement.identity.units)))
        entry.counted_in = next((first[mark] for mark in marks if mark in first), None)
        for mark in marks:
            first.setdefault(mark, entry.counted_entry())


def _holder_preference(entry: BuildEntry) -> tuple[object, ...]:
    """Linked files come first, then the objects that `ld -r` made of others."""
    is_object = entry.survey.kind is Kind.OBJECT
    return is_object, -len(entry.measurement.identity.units), entry.path


class _KeptUnits:
    """What linked files kept of each unit, in containers whose linkers drop or move its rows."""

    def __init__(self) -> None:
        self._by_function: dict[int, list[tuple[set[int], BuildEntry]]] = {}

    def add(self, entry: BuildEntry) -> None:
        identity = entry.measurement.identity
        if entry.survey.kind.linked or len(identity.units) > 1:
            for kept in identity.unit_functions:
                for mark in kept:
                    self._by_function.setdefault(mark, []).append((kept, entry))

    def holder_of(self, entry: BuildEntry) -> BuildEntry | None:
        """Most of what was kept must be the object's.

        One function is too few, since an empty one is the same in every compile. All would be too
        many, since a linker that folds two functions merges their rows.
        """
        own = set[int]().union(*entry.measurement.identity.unit_functions)
        candidates = {
            id(kept): (kept, holder)
            for mark in own
            for kept, holder in self._by_function.get(mark, [])
        }
        holders = (
            holder for kept, holder in candidates.values() if 2 * len(kept & own) > len(kept)
        )
        return min(holders, key=lambda holder: holder.path, default=None)


def _absorb_objects(entries: list[BuildEntry]) -> None:
    by_unit: dict[int, list[BuildEntry]] = {}
    by_function: dict[int, BuildEntry] = {}
    kept_units = _KeptUnits()
    for entry in entries:
        identity = entry.measurement.identity
        if entry.survey.kind is Kind.OBJECT:
            entry.counted_in = _holder_of_units(entry, by_unit) or kept_units.holder_of(entry)
            if entry.counted_in is None:
                holders = [by_function[mark] for mark in identity.functions & by_function.keys()]
                entry.counted_in = min(holders, key=lambda holder: holder.path, default=None)
        if entry.counted_in is None:
            kept_units.add(entry)
            for mark in identity.held_units:
                by_unit.setdefault(mark, []).append(entry)
            for mark in identity.held_functions:
                by_function.setdefault(mark, entry)


def _holder_of_units(entry: BuildEntry, by_unit: dict[int, list[BuildEntry]]) -> BuildEntry | None:
    units = entry.measurement.identity.units
    for holder in by_unit.get(min(units), []) if units else []:
        identity = holder.measurement.identity
        holds_more = holder.survey.kind.linked or len(identity.units) > len(units)
        if holds_more and units <= identity.held_units:
            return holder
    return None
