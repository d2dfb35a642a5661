"""A source's text as one hash per line, which is enough to match old lines to new.

Comments and white space are left out, so they never count as an edit. Nor do line ends or a BOM.
"""

import codecs
import re
import zlib
from bisect import bisect_left
from collections.abc import Sequence
from difflib import SequenceMatcher
from functools import cached_property

from msgspec import Struct

_WIDTH = 4
_BLANK = bytes(_WIDTH)

# C, C++ and Rust agree on these. Literals are matched so that "//" in one is not a comment.
_COMMENT_OR_LITERAL = re.compile(
    rb"""//[^\r\n]* | /\*.*?(?:\*/|\Z) | "(?:\\.|[^"\\\r\n])*+"? | '(?:\\.|[^'\\\r\n])'""",
    re.DOTALL | re.VERBOSE,
)
_NOT_LINE_END = re.compile(rb"[^\r\n]+")


class SourceText(Struct, frozen=True, dict=True):
    hashes: bytes  # four bytes per line; zeros for a line without code

    @cached_property
    def numbers(self) -> list[int]:
        """The numbers of the lines that hold code."""
        count = len(self.hashes) // _WIDTH
        return [line for line in range(1, count + 1) if self.hash_of(line) != _BLANK]

    @cached_property
    def _code(self) -> bytes:
        return b"".join(map(self.hash_of, self.numbers))

    def same_code(self, other: "SourceText") -> bool:
        return self.hashes == other.hashes or self._code == other._code

    def hash_of(self, line: int) -> bytes:
        return self.hashes[(line - 1) * _WIDTH : line * _WIDTH]

    def rank(self, line: int) -> int:
        """Return how many lines with code come before this one."""
        return bisect_left(self.numbers, line)

    def excerpt(self, first: int, last: int) -> bytes:
        """Return the code of these lines, for `find`."""
        return self._code[self.rank(first) * _WIDTH : self.rank(last + 1) * _WIDTH]

    def find(self, excerpt: bytes) -> list[int]:
        """Return the rank of each line at which the excerpt starts."""
        ranks = []
        at = self._code.find(excerpt)
        while at >= 0:
            if at % _WIDTH == 0:
                ranks.append(at // _WIDTH)
            at = self._code.find(excerpt, at + 1)
        return ranks


def hash_source(data: bytes) -> SourceText:
    code = _COMMENT_OR_LITERAL.sub(_without_comment, data.removeprefix(codecs.BOM_UTF8))
    lines = code.translate(None, b" \t\f\v").splitlines()
    return SourceText(b"".join(zlib.crc32(line).to_bytes(_WIDTH) for line in lines))


def _without_comment(match: re.Match[bytes]) -> bytes:
    return _NOT_LINE_END.sub(b" ", match[0]) if match[0].startswith(b"/") else match[0]


def match_lines(old: SourceText, new: SourceText) -> dict[int, int]:
    """Map each old line of code that survived the edits to its new number."""
    before = [old.hash_of(line) for line in old.numbers]
    after = [new.hash_of(line) for line in new.numbers]
    # difflib is quadratic at worst, so it only sees what lies between the first and last edit.
    head = _common_start(before, after)
    tail = _common_start(before[head:][::-1], after[head:][::-1])
    middle = SequenceMatcher(
        None, before[head : len(before) - tail], after[head : len(after) - tail]
    )
    blocks = [(head + a, head + b, size) for a, b, size in middle.get_matching_blocks()]
    blocks += [(0, 0, head), (len(before) - tail, len(after) - tail, tail)]
    return {
        old.numbers[a + offset]: new.numbers[b + offset]
        for a, b, size in blocks
        for offset in range(size)
    }


def _common_start(first: Sequence[bytes], second: Sequence[bytes]) -> int:
    differing = (at for at, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differing, min(len(first), len(second)))
