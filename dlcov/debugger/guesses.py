"""Guessing the line of code at line 0, from the lines that run just before and after it."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import islice

from dlcov.debugger.flow import Flow
from dlcov.measure.pieces import Piece
from dlcov.measure.symbolizer import Chain, Symbolizer
from dlcov.model.located import CandidateLine

GUESSES = 3

# These were fitted to the lines observed in Lua; benchmarks/locate_accuracy.py measures the result.
_MOST_STEPS = 150
_MOST_LINES = 8
_DIRECTION_WEIGHTS = {"before": 1.0, "after": 0.5}
_OTHER_FUNCTION_WEIGHT = 0.2


class Guesser:
    def __init__(self, symbolizer: Symbolizer) -> None:
        self._symbolizer = symbolizer
        self._flow = lru_cache(maxsize=64)(lambda piece: Flow(symbolizer, piece))

    def guess(self, address: int) -> list[CandidateLine]:
        """Return the likeliest lines first. A line scores for being near, on either side."""
        piece = self._symbolizer.piece_at(address)
        if piece is None:
            return []
        scores: dict[tuple[str, int], dict[str, float]] = {}
        for why, weight in _DIRECTION_WEIGHTS.items():
            for place, score in self._nearby(address, piece, forwards=why == "after").items():
                scores.setdefault(place, {})[why] = weight * score
        ranked = sorted(scores.items(), key=lambda entry: -sum(entry[1].values()))[:GUESSES]
        guesses = [
            CandidateLine(file, line, max(sides, key=sides.__getitem__))
            for (file, line), sides in ranked
        ]
        return guesses or list(islice(self._by_address(address, piece), 1))

    def _nearby(self, address: int, piece: Piece, forwards: bool) -> dict[tuple[str, int], float]:
        chain = self._symbolizer.chain_at(address)
        found: dict[tuple[str, int], float] = {}
        for neighbour, steps in islice(self._flow(piece).walk(address, forwards), _MOST_STEPS):
            row = self._symbolizer.row_at(neighbour)
            if row is None or row.file is None or not row.line or (row.file, row.line) in found:
                continue
            is_related = _is_within(self._symbolizer.chain_at(neighbour), chain)
            weight = 1 if is_related else _OTHER_FUNCTION_WEIGHT
            found[row.file, row.line] = weight / steps**0.5 / (1 + len(found))
            if len(found) == _MOST_LINES:
                break
        return found

    def _by_address(self, address: int, piece: Piece) -> Iterator[CandidateLine]:
        """For code that only a jump table leads to, and that then returns."""
        rows = sorted(self._symbolizer.rows_of(piece), key=lambda row: abs(row.address - address))
        for row in rows:
            if row.line and row.file is not None:
                yield CandidateLine(
                    row.file, row.line, "before" if row.address < address else "after"
                )


def _is_within(neighbour: Chain, own: Chain) -> bool:
    """Merged code gets the innermost scope that all its lines share, so they lie in or below it."""
    is_same_function = bool(neighbour and own) and neighbour[-1].name == own[-1].name
    return is_same_function or neighbour[: len(own)] == own
