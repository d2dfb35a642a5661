"""Which functions a debugger or a crash handler can unwind through."""

from bisect import bisect_left
from itertools import accumulate

from dlcov.binary.facts import Span
from dlcov.binary.objectfile import ObjectFile
from dlcov.measure.pieces import Piece


def pieces_without_unwind(image: ObjectFile, pieces: list[Piece]) -> set[int] | None:
    """Return the indices of the pieces that have no call frame information, or None if unknown."""
    ranges = image.unwind_ranges() if pieces else None
    if ranges is None:
        return None
    starts = {span.start for span in ranges}
    # Nearly every function has an entry of its own. At 0, it may be that of discarded code.
    doubtful = [
        index for index, piece in enumerate(pieces) if piece.start not in starts or not piece.start
    ]
    if not doubtful:
        return set()
    live = sorted(span for span in ranges if _is_live(span, image, pieces[0]))
    live_starts = [span.start for span in live]
    reach = [0, *accumulate((span.end for span in live), max)]
    return {
        index
        for index in doubtful
        if reach[bisect_left(live_starts, pieces[index].end)] <= pieces[index].start
    }


def _is_live(span: Span, image: ObjectFile, first: Piece) -> bool:
    """A linker leaves the .debug_frame entries of discarded functions at 0, as it does rows."""
    if span.start == 0:
        return first.start == 0 and span.end == first.end
    return image.region_at(span.start) is not None
