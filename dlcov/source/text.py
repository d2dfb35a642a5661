"""What a run keeps of a source: a hash of each line, and its tokens.

Comments and white space are left out, so they never count as an edit. Nor do line ends or a BOM.
"""

import codecs
import zlib
from bisect import bisect_left
from collections import defaultdict
from functools import cached_property

from msgspec import Struct

from dlcov.source.alignment import align
from dlcov.source.outline import Outline
from dlcov.source.tokens import Tokens

_WIDTH = 4
_BLANK = bytes(_WIDTH)


class SourceText(Struct, frozen=True, dict=True, omit_defaults=True):
    hashes: bytes  # four bytes per line; zeros for a line without code
    tokens: Tokens | None = None  # absent from a run of dlcov 0.1.0

    @cached_property
    def outline(self) -> Outline | None:
        return None if self.tokens is None else Outline(self.tokens)

    def end_of(self, line: int) -> int | None:
        """Return the last line of the function that has this line, if that is known."""
        return None if self.outline is None else self.outline.end_of_function(line)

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
        """Return the rank of each line at which the excerpt starts, ascending."""
        if excerpt not in self._found:
            lines = [excerpt[at : at + _WIDTH] for at in range(0, len(excerpt), _WIDTH)]
            ranks = [self._ranks.get(line, []) for line in lines]
            rarest = min(range(len(lines)), key=lambda offset: len(ranks[offset]))
            starts = (rank - rarest for rank in ranks[rarest] if rank >= rarest)
            found = [rank for rank in starts if self._code.startswith(excerpt, rank * _WIDTH)]
            self._found[excerpt] = found
        return self._found[excerpt]

    @cached_property
    def _found(self) -> dict[bytes, list[int]]:
        return {b"": []}

    @cached_property
    def _ranks(self) -> dict[bytes, list[int]]:
        ranks = defaultdict(list)
        for rank, line in enumerate(self.numbers):
            ranks[self.hash_of(line)].append(rank)
        return ranks


def source_lines(data: bytes) -> list[bytes]:
    """Split where a compiler does: at LF, CR LF and CR, and not at a form feed or U+2028."""
    return data.removeprefix(codecs.BOM_UTF8).splitlines()


def hash_source(data: bytes, path: str = "") -> SourceText:
    """Read the text as Rust if the path says so, and else as C or C++."""
    # Pygments is slow to import, and a check of unchanged sources does not need it.
    from dlcov.source.lexer import lex

    text = b"\n".join([*source_lines(data), b""]).decode("utf-8", "surrogateescape")
    code, tokens = lex(text, is_rust(path))
    lines = code.encode("utf-8", "surrogateescape").translate(None, b" \t\f\v").splitlines()
    return SourceText(b"".join(zlib.crc32(line).to_bytes(_WIDTH) for line in lines), tokens)


def is_rust(path: str) -> bool:
    return path.endswith(".rs")


def match_lines(old: SourceText, new: SourceText) -> dict[int, int]:
    """Map each old line of code that survived the edits to its new number."""
    before = [old.hash_of(line) for line in old.numbers]
    after = [new.hash_of(line) for line in new.numbers]
    return {old.numbers[was]: new.numbers[now] for was, now in align(before, after)}
