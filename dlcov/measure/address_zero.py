"""Firmware can have live code at address 0, which is also where linkers put what they discard."""

from collections.abc import Iterator
from dataclasses import dataclass

from dlcov.binary.dwarf.units import CompilationUnit, Dwarf
from dlcov.binary.facts import Subprogram
from dlcov.measure.pieces import Piece, base_name


@dataclass(frozen=True, order=True)
class SequenceAtZero:
    """A sequence that may be the live one. The likeliest sorts first."""

    is_undescribed: bool  # its unit has no subprogram of the right name
    ends_elsewhere: bool  # no function ends where it does
    distance: int  # in lines, from that subprogram's declaration
    unit: int
    sequence: int
    subprogram: str | None


def live_at_zero(dwarf: Dwarf, pieces: list[Piece]) -> SequenceAtZero | None:
    """Return the sequence of the function at address 0, if there is such a function."""
    if not pieces or pieces[0].start != 0:
        return None
    return min(_candidates(dwarf, pieces), default=None)


def _candidates(dwarf: Dwarf, pieces: list[Piece]) -> Iterator[SequenceAtZero]:
    names = {base_name(symbol.name) for symbol in dwarf.image.functions if symbol.address == 0}
    ends = {piece.end for piece in pieces}
    for index, unit in enumerate(dwarf.units):
        at_zero = _subprograms_at_zero(dwarf, unit)
        named = next((found for found in at_zero if found.name in names), None)
        fits = any(found.spans[0].end == pieces[0].end for found in at_zero)
        if at_zero and named is None and not fits:
            continue
        for number, sequence in enumerate(dwarf.table(unit, files=False).list_sequences()):
            if sequence.base == 0 and (named is not None or sequence.end in ends):
                yield SequenceAtZero(
                    is_undescribed=named is None,
                    ends_elsewhere=sequence.end not in ends,
                    distance=0 if named is None else abs(sequence.first_line - named.line),
                    unit=index,
                    sequence=number,
                    subprogram=None if named is None else named.name,
                )


def _subprograms_at_zero(dwarf: Dwarf, unit: CompilationUnit) -> list[Subprogram]:
    return [found for found in dwarf.subprograms(unit) if found.spans[0].start == 0]
