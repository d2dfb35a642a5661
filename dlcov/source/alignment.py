"""Which elements of two sequences are the same ones, in time that grows with their length."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import pairwise

#: difflib is quadratic at worst, so it sees nothing longer than this.
_LONGEST_DIFFED = 1000

Pairs = list[tuple[int, int]]


def align(before: Sequence[Hashable], after: Sequence[Hashable]) -> Pairs:
    """Return the positions of equal elements, ascending on both sides."""
    return list(_align(before, after, 0, 0, splits=2))


def common_ends(before: Sequence[Hashable], after: Sequence[Hashable]) -> tuple[int, int]:
    """Return how many elements are equal at the start, and how many more at the end."""
    head = _common_start(before, after)
    return head, _common_start(before[head:][::-1], after[head:][::-1])


def _common_start(first: Sequence[Hashable], second: Sequence[Hashable]) -> int:
    differing = (at for at, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differing, min(len(first), len(second)))


def _align(
    before: Sequence[Hashable], after: Sequence[Hashable], old: int, new: int, splits: int
) -> Iterator[tuple[int, int]]:
    """`old` and `new` are where these parts begin in the whole sequences."""
    head, tail = common_ends(before, after)
    yield from ((old + at, new + at) for at in range(head))
    before, after = before[head : len(before) - tail], after[head : len(after) - tail]
    old, new = old + head, new + head
    if not before or not after:
        pass
    elif max(len(before), len(after)) <= _LONGEST_DIFFED:
        for a, b, size in SequenceMatcher(None, before, after).get_matching_blocks():
            yield from ((old + a + at, new + b + at) for at in range(size))
    elif splits:
        bounds = [(-1, -1), *_anchors(before, after), (len(before), len(after))]
        for (a, b), (next_a, next_b) in pairwise(bounds):
            if a >= 0:
                yield old + a, new + b
            if a + 1 < next_a and b + 1 < next_b:
                between = before[a + 1 : next_a], after[b + 1 : next_b]
                yield from _align(*between, old + a + 1, new + b + 1, splits - 1)
    yield from ((old + len(before) + at, new + len(after) + at) for at in range(tail))


def _anchors(before: Sequence[Hashable], after: Sequence[Hashable]) -> Pairs:
    """Pair the elements that occur once on each side, as patience diff does, or else the rest."""
    places: dict[Hashable, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
    for side, sequence in enumerate((before, after)):
        for at, element in enumerate(sequence):
            places[element][side].append(at)
    unique = [(old, new) for old, new in places.values() if len(old) == len(new) == 1]
    chosen = unique or places.values()
    return _longest_ascending(sorted(p for old, new in chosen for p in zip(old, new, strict=False)))


def _longest_ascending(pairs: Pairs) -> Pairs:
    ends: list[int] = []  # for each length, the pair with the lowest end that a run of it can have
    previous = []
    for index, (_, new) in enumerate(pairs):
        length = bisect_left(ends, new, key=lambda end: pairs[end][1])
        previous.append(ends[length - 1] if length else -1)
        ends[length : length + 1] = [index]
    run = []
    index = ends[-1] if ends else -1
    while index >= 0:
        run.append(pairs[index])
        index = previous[index]
    return run[::-1]
