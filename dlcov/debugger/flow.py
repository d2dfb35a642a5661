"""Which instructions of a function can run just before and just after each other."""

import re
from bisect import bisect_right
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

from dlcov.binary.facts import Span
from dlcov.measure.pieces import Piece
from dlcov.measure.symbolizer import Symbolizer
from dlcov.model.inspection import InstructionText


@dataclass(frozen=True)
class _Jumps:
    """How Capstone spells a processor's jumps."""

    direct: re.Pattern[str]  # its group is the target
    leaves: re.Pattern[str]  # the next instruction does not follow it


_TARGET = r"#?(0x[0-9a-f]+|\d+)$"
_X86 = _Jumps(
    re.compile(rf"(?:bnd )?j\w+ {_TARGET}"), re.compile(r"(\w+ )?(jmp|ret|ud2|hlt|int3)\b")
)
_CONDITIONS = "eq|ne|hs|lo|mi|pl|vs|vc|hi|ls|ge|lt|gt|le"
_ARM = _Jumps(
    re.compile(rf"(?:b\.?(?:{_CONDITIONS})?(?:\.w)?|[ct]bn?z) (?:.*, )?{_TARGET}"),
    re.compile(r"(b|b\.w|br|bx|ret\w*|brk|udf) |pop.*pc}"),
)
_JUMPS = {"x86_64": _X86, "i386": _X86, "aarch64": _ARM, "arm": _ARM}


def instructions_of(symbolizer: Symbolizer, piece: Piece) -> list[InstructionText]:
    """Return nothing for a debug file alone, or for a processor that Capstone does not know."""
    # Capstone is slow to import, and an address that has a line never needs it.
    from dlcov.binary.instructions import Disassembler, can_disassemble

    image = symbolizer.code.image
    if not can_disassemble(image.processor):
        return []
    code = bytes(image.code_in(Span(piece.start, piece.end)))
    return list(Disassembler(image.processor, piece.symbol.tagged).instructions(code, piece.start))


class Flow:
    """A graph of a piece's instructions. If jumps cannot be read, its rows follow in order."""

    def __init__(self, symbolizer: Symbolizer, piece: Piece) -> None:
        jumps = _JUMPS.get(symbolizer.code.image.processor.name)
        instructions = [] if jumps is None else instructions_of(symbolizer, piece)
        self._starts = [step.address for step in instructions or symbolizer.rows_of(piece)]
        self._before: dict[int, list[int]] = {start: [] for start in self._starts}
        self._after: dict[int, list[int]] = {start: [] for start in self._starts}
        leaving = set()
        for instruction in instructions:
            assert jumps is not None
            if jump := jumps.direct.match(instruction.text):
                self._connect(instruction.address, int(jump[1], 0))
            if jumps.leaves.match(instruction.text + " "):
                leaving.add(instruction.address)
        for first, second in zip(self._starts, self._starts[1:], strict=False):
            if first not in leaving:
                self._connect(first, second)

    def _connect(self, source: int, target: int) -> None:
        if target in self._before:
            self._after[source].append(target)
            self._before[target].append(source)

    def walk(self, address: int, forwards: bool) -> Iterator[tuple[int, int]]:
        """Yield the instructions that follow one, or lead to it, each with its distance."""
        edges = self._after if forwards else self._before
        start = self._starts[max(bisect_right(self._starts, address) - 1, 0)]
        seen = {start}
        pending = deque([(start, 0)])
        while pending:
            current, steps = pending.popleft()
            for neighbour in edges[current]:
                if neighbour not in seen:
                    seen.add(neighbour)
                    pending.append((neighbour, steps + 1))
                    yield neighbour, steps + 1
