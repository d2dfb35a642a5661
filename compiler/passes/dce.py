"""Delete every instruction that no side effect depends on, cycles of phis included.

A variable that had a deleted value is restated in terms of a surviving one where DWARF can
compute it, and is optimized out otherwise. Records never keep code alive.
"""

from compiler.analysis.effects import has_side_effects
from compiler.ir.instruction import Instruction
from compiler.ir.module import Function
from compiler.passes.records import drop_overridden_records, salvage_records, salvaged_from


def run(function: Function) -> None:
    instructions = function.instructions()
    live = _live_instructions(instructions)
    dead = [inst for inst in instructions if inst not in live]
    _salvage(dead, live)
    for inst in dead:
        inst.erase()
    for inst in instructions:
        if inst.records and len(inst.records) > 1:
            drop_overridden_records(inst)


def _live_instructions(instructions: list[Instruction]) -> set[Instruction]:
    worklist = [inst for inst in instructions if has_side_effects(inst)]
    live = set(worklist)
    while worklist:
        for operand in worklist.pop().operands:
            if isinstance(operand, Instruction) and operand not in live:
                live.add(operand)
                worklist.append(operand)
    return live


def _salvage(dead: list[Instruction], live: set[Instruction]) -> None:
    """Hand records down each chain of dead operands, as far as they will go."""
    for start in reversed(dead):
        inst = start
        seen = set()
        while inst.debug_users and inst not in live and inst not in seen:
            seen.add(inst)
            salvage_records(inst)
            if not inst.operands or not isinstance(source := salvaged_from(inst), Instruction):
                break
            inst = source
