"""Which code Windows can unwind: that in .pdata, and leaf functions, which need no entry."""

import re
import struct
from collections.abc import Callable, Iterator

from dlcov.binary.facts import Bytes, Span

#: How a function starts if it makes a frame. Windows wants the prologue at the very entry.
_PROLOGUES = {
    "x86_64": re.compile(
        rb"""(\xf3\x0f\x1e\xfa)?            # endbr64
        ( [\x40\x41\x48]?[\x50-\x57]        # push
        | \x48[\x81\x83]\xec | \x48\x83\xc4\x80  # sub rsp, N; add rsp, -128
        | \xb8....\xe8                      # a frame so large that it is probed first
        )""",
        re.VERBOSE | re.DOTALL,
    ),
    "aarch64": re.compile(
        rb"""(.\x24\x03\xd5)?               # bti
        ( [\x3f\x7f]\x23\x03\xd5            # paciasp or pacibsp
        | \xff..\xd1                        # sub sp, sp, N
        | [\xe0-\xff].[\x80-\xbf][\xa9\x6d] # stp to [sp, -N]!
        | [\xe0-\xff].[\x10-\x1f][\xf8\xfc] # str to [sp, -N]!
        )""",
        re.VERBOSE | re.DOTALL,
    ),
}
#: In bytes: the unit in which an Arm entry counts its function's length.
_INSTRUCTION_SIZES = {"aarch64": 4, "arm": 2}
PROLOGUE_BYTES = 16


def is_leaf(processor: str, entry: memoryview) -> bool:
    """Tell by its first bytes that a function leaves the stack pointer alone."""
    return processor in _PROLOGUES and _PROLOGUES[processor].match(entry) is None


def table_ranges(
    table: Bytes, processor: str, base: int, xdata_at: Callable[[int], Bytes]
) -> Iterator[Span]:
    """Yield the range of each entry of .pdata. Its addresses count from `base`."""
    if processor == "x86_64":
        for start, end in struct.iter_unpack("<II4x", table[: len(table) - len(table) % 12]):
            yield Span(base + start, base + end)
    elif processor in _INSTRUCTION_SIZES:
        for start, word in struct.iter_unpack("<II", table[: len(table) - len(table) % 8]):
            # The length is packed into the entry, or else opens the record that it points to.
            packed = word & 3
            length = word >> 2 & 0x7FF if packed else int.from_bytes(xdata_at(word)[:4], "little")
            start = base + start & ~1
            yield Span(start, start + (length & 0x3FFFF) * _INSTRUCTION_SIZES[processor])
