"""A compiler's annotations, turned into bytes by reason and into ledgers."""

from bisect import bisect_right
from collections.abc import Iterable
from typing import TypeVar

from msgspec import structs

from dlcov.binary.annotations import Contribution, ExplainedSpan
from dlcov.binary.facts import Span
from dlcov.measure.pieces import Piece
from dlcov.measure.results import add_annotated
from dlcov.measure.sources import SourceKeys
from dlcov.model.counts import AnnotatedBytes, Reason
from dlcov.model.ledger import Ledger, LostLine, LostVariable, WrongLocation
from dlcov.model.unit import Function

_Entry = TypeVar("_Entry", LostLine, WrongLocation, LostVariable)


class Explainer:
    """The annotations of an artifact's live code."""

    def __init__(
        self, contributions: list[Contribution], pieces: list[Piece], keys: SourceKeys
    ) -> None:
        self._units = {
            (keys.of(unit.directory, unit.name), unit.producer) for unit in contributions
        }
        self._by_start: dict[int, list[ExplainedSpan]] = {}
        by_span = {Span(piece.start, piece.end): piece for piece in pieces if contributions}
        for contribution in contributions:
            for code in contribution.code:
                # A discarded function's record is at 0, or at some offset: it fits no function.
                piece = by_span.get(code.span)
                if piece is None:
                    continue
                is_named = piece.symbol.name == code.function
                if is_named or (piece.start != 0 and piece.start not in self._by_start):
                    self._by_start[piece.start] = code.explanations

    def covers_unit(self, name: str, producer: str) -> bool:
        return (name, producer) in self._units

    def covers(self, pieces: Iterable[Piece]) -> bool:
        return any(piece.start in self._by_start for piece in pieces)

    def explanations(self, pieces: Iterable[Piece]) -> list[ExplainedSpan]:
        return [
            explanation for piece in pieces for explanation in self._by_start.get(piece.start, [])
        ]

    def account(
        self, function: Function, pieces: list[Piece], line_zero: list[Span], mapped: list[Span]
    ) -> list[AnnotatedBytes]:
        """Give each of a function's bytes without a line a reason. Both lists of spans ascend."""
        parts = []
        for explanation in self.explanations(pieces):
            unmapped = (
                explanation.span.end - explanation.span.start - _overlap(explanation.span, mapped)
            )
            size = _overlap(explanation.span, line_zero) + min(unmapped, function.unmapped_bytes)
            parts.append(AnnotatedBytes(explanation.reason, explanation.pass_name, size))
        rest = function.line_zero_bytes + function.unmapped_bytes - sum(part.size for part in parts)
        return add_annotated([*parts, AnnotatedBytes(Reason.UNEXPLAINED, "", max(rest, 0))])


def _overlap(span: Span, others: list[Span]) -> int:
    size = 0
    for index in range(max(bisect_right(others, span) - 1, 0), len(others)):
        other = others[index]
        if other.start >= span.end:
            break
        size += max(min(other.end, span.end) - max(other.start, span.start), 0)
    return size


def ledger_of(contribution: Contribution, keys: SourceKeys) -> Ledger:
    key_of = {path: keys.of(contribution.directory, path) for path in contribution.files}

    def by_key(lines: dict[str, set[int]]) -> dict[str, list[int]]:
        united: dict[str, set[int]] = {}
        for path, numbers in lines.items():
            united.setdefault(key_of[path], set()).update(numbers)
        return {key: sorted(united[key]) for key in sorted(united) if united[key]}

    def keyed(entries: list[_Entry]) -> list[_Entry]:
        return [structs.replace(entry, file=key_of[entry.file]) for entry in entries]

    return Ledger(
        unit=keys.of(contribution.directory, contribution.name),
        compiler=contribution.producer,
        exact=True,
        passes=contribution.passes,
        front_end=by_key(contribution.front_end),
        added=by_key(contribution.added),
        lost=keyed(contribution.lost),
        drops=[
            drop if drop.file is None else structs.replace(drop, file=key_of[drop.file])
            for drop in contribution.drops
        ],
        wrong=None if contribution.wrong is None else keyed(contribution.wrong),
        variables=None if contribution.variables is None else keyed(contribution.variables),
        marked=keyed(contribution.marked),
    )
