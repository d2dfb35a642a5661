"""Finding one line in another version of its source, also after its function was moved."""

from dlcov.source.text import SourceText, match_lines

#: The lines of code above and below that must move with a line. It may open or close its block.
_CONTEXTS = ((2, 2), (0, 3), (3, 0))


def follow_line(text: SourceText, other: SourceText, line: int) -> int | None:
    """Return a line's number in the other text, or None if it is not there."""
    return match_lines(text, other).get(line) or find_moved_line(text, other, line)


def find_moved_line(text: SourceText, other: SourceText, line: int) -> int | None:
    """Find a line by the code around it, which must occur once in each text."""
    rank = text.rank(line)
    if text.numbers[rank : rank + 1] != [line]:
        return None
    for above, below in _CONTEXTS:
        if above <= rank < len(text.numbers) - below:
            excerpt = text.excerpt(text.numbers[rank - above], text.numbers[rank + below])
            found = other.find(excerpt)
            if len(found) == len(text.find(excerpt)) == 1:
                return other.numbers[found[0] + above]
    return None


def are_alike(text: SourceText, other: SourceText) -> bool:
    """Tell whether the other text holds at least half of this one's code, as after a rename."""
    return 2 * len(match_lines(text, other)) >= len(text.numbers)
