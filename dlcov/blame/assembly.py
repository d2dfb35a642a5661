"""Two rewritings of clang's text output that make a line table say more, and change no code."""

import re
from collections.abc import Iterable, Iterator

from dlcov.model.located import Cause

#: No source has a column this high, so a row's column can carry a cause.
CAUSE_OF_COLUMN = {65001: Cause.SPILL, 65002: Cause.RELOAD, 65003: Cause.PADDING}
#: A mirrored source has line N at this less N.
MIRROR = 2**24

_COLUMN_OF_CAUSE = {cause: column for column, cause in CAUSE_OF_COLUMN.items()}
_LOC = re.compile(rb"\s+\.loc\s+(\d+) (\d+)")
_STACK_SLOT = re.compile(rb"(?:#|//|;|@) (?:\d+-byte|Unknown-size) (?:Folded )?(Spill|Reload)\b")
_ALIGNMENT = re.compile(rb"\s+\.p2align\b")
_FUNCTION_END = re.compile(rb"\.?Lfunc_end\d+:|\s+\.(section|text)\b")
_LINE_MARKER = re.compile(rb'# (\d+) (".*")((?: \d)*)\s*$')


def mark_causes(assembly: Iterable[bytes]) -> Iterator[bytes]:
    """Give a row of its own to each spill, reload and alignment at line 0.

    clang names spills and reloads in comments. The row carries that into the assembled object.
    """
    file_at_zero = None
    for text in assembly:
        if place := _LOC.match(text):
            file_at_zero = place[1] if place[2] == b"0" else None
        elif _FUNCTION_END.match(text):
            file_at_zero = None
        cause = None if file_at_zero is None else _cause_of(text)
        if file_at_zero is None or cause is None:
            yield text
            continue
        mark = b"\t.loc %b 0 %d\n" % (file_at_zero, _COLUMN_OF_CAUSE[cause])
        # A .loc waits for the next instruction, unless another .loc comes first.
        yield from (mark, mark, text, b"\t.loc %b 0 0\n" % file_at_zero)


def _cause_of(text: bytes) -> Cause | None:
    if comment := _STACK_SLOT.search(text):
        return Cause.SPILL if comment[1] == b"Spill" else Cause.RELOAD
    return Cause.PADDING if _ALIGNMENT.match(text) else None


def mirror_lines(preprocessed: Iterable[bytes]) -> Iterator[bytes]:
    """Number the lines of a preprocessed source backwards.

    Asked to keep one of the lines that it merges, LLVM keeps the lowest. Here that is the highest.
    """
    line, file = 1, b'""'
    for text in preprocessed:
        if marker := _LINE_MARKER.match(text):
            # Of the flags only 3, a system header, matters: it silences some errors.
            line, file = int(marker[1]), marker[2] + (b" 3" if b"3" in marker[3] else b"")
            continue
        if text.strip():
            yield b"# %d %b\n%b" % (max(MIRROR - line, 1), file, text)
        line += 1
