"""Comparisons that are done at the jump or the conditional move that tests their flags.

Such a comparison is the only folded instruction with a row of its own. A breakpoint on that row
must not fire after later lines have run, nor show what they assign.
"""

from collections.abc import Sequence
from typing import NamedTuple

from compiler.ir.debug_loc import DebugLoc
from compiler.mir import opcodes as G
from compiler.mir.function import Instr
from compiler.x86.machine import Op

_WITHOUT_EFFECT = G.PURE | {G.COPY, G.LOAD}


class SunkComparison(NamedTuple):
    """`ops` set the flags. They are the first of their user's."""

    ops: list[Op]
    user_loc: DebugLoc


def count_effects(instructions: Sequence[Instr]) -> dict[Instr, int]:
    """For each instruction, how many calls, stores and the like come before it."""
    counts = {}
    effects = 0
    for instr in instructions:
        counts[instr] = effects
        effects += instr.opcode not in _WITHOUT_EFFECT
    return counts


def keep_source_order(sunk: SunkComparison, backwards: list[Op]) -> None:
    """`backwards` has the block's ops from its end up to the comparison's old place.

    Only locations and records change, so the code is the same without them.
    """
    first = sunk.ops[0]
    passed = []
    for op in reversed(backwards):
        if op is first:
            break
        passed.append(op)
    line = first.loc.source_line
    if any(op.records or op.loc.source_line not in (None, line) for op in passed):
        for op in sunk.ops:
            op.loc = sunk.user_loc
    elif first.records:
        # These assignments follow the comparison in the source.
        behind = backwards[-len(passed) - len(sunk.ops) - 1]
        behind.records = first.records + (behind.records or [])
        first.records = None
