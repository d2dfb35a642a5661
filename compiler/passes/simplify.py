"""Fold constants and apply algebraic rules, until none applies. Keeps the CFG."""

from collections.abc import Iterable

from compiler.analysis.effects import has_side_effects
from compiler.ir.cfg import reverse_postorder
from compiler.ir.instruction import Instruction
from compiler.ir.module import Function
from compiler.passes import peepholes
from compiler.passes.folding import fold
from compiler.passes.records import erase_and_salvage


def run(function: Function) -> None:
    blocks = reverse_postorder(function)
    simplify_from(function, [inst for block in blocks for inst in block.instructions()])


def simplify_from(function: Function, seeds: Iterable[Instruction]) -> None:
    """Simplify `seeds`, in order, and whatever that affects. Delete what becomes unused."""
    # In unreachable code an instruction can be its own operand, and a rule would never end.
    reachable = set(reverse_postorder(function))
    worklist = list(seeds)[::-1]
    while worklist:
        inst = worklist.pop()
        if inst.parent not in reachable:
            continue
        if not inst.users:
            if not has_side_effects(inst):
                operands = inst.operands
                erase_and_salvage(inst)
                worklist += [op for op in operands if isinstance(op, Instruction) and not op.users]
            continue
        value = fold(inst) or peepholes.simplify(inst)
        if value is None or value is inst:
            continue
        worklist += reversed(inst.users)
        if isinstance(value, Instruction):
            value.name = value.name or inst.name
            worklist.append(value)
        inst.replace_all_uses_with(value)
        worklist.append(inst)
