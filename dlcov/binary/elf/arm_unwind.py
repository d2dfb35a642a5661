"""32-bit Arm's own unwind table, .ARM.exidx (Exception Handling ABI, "Index table entries")."""

import struct
from collections.abc import Iterable, Iterator
from itertools import pairwise

from dlcov.binary.facts import Bytes, Span
from dlcov.binary.objectfile import ObjectFile

SHT_ARM_EXIDX = 0x70000001

_CANNOT_UNWIND = 1
_SIGN = 2**30  # of a 31-bit offset


def index_ranges(image: ObjectFile, tables: Iterable[tuple[int, Bytes]]) -> Iterator[Span]:
    """Yield the code that can be unwound, given each table's address and its relocated bytes.

    An entry has no size: it holds up to the next, and a linker merges neighbours that are equal.
    """
    layout = struct.Struct(image.processor.byte_order + "II")
    entries = []
    for address, data in tables:
        whole = data[: len(data) - len(data) % layout.size]
        for index, (word, action) in enumerate(layout.iter_unpack(whole)):
            offset = word % _SIGN - (word & _SIGN)
            start = (address + index * layout.size + offset) & ~1
            entries.append((start, action != _CANNOT_UNWIND))
    for (start, can_unwind), (end, _) in pairwise([*sorted(entries), (2**32, False)]):
        region = image.region_at(start)
        if can_unwind and region is not None:
            yield Span(start, end if image.linked else min(end, region.span.end))
