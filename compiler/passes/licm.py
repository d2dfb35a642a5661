"""Loop-invariant code motion: compute once, in the preheader, what no trip changes."""

from compiler.analysis.aliasing import AliasAnalysis, is_safe_to_load, region_of
from compiler.analysis.effects import can_speculate, has_side_effects
from compiler.analysis.loops import Loop, find_loops
from compiler.analysis.pointer_uses import constant_gep_offset
from compiler.ir.dominators import DominatorTree
from compiler.ir.instruction import Instruction, before
from compiler.ir.instructions import Load, Store
from compiler.ir.module import Function
from compiler.ir.opcodes import Opcode
from compiler.passes.loop_utils import ensure_preheader

# These fold into their users, so hoisting one on its own would only tie up a register.
_FREE = frozenset(
    [
        Opcode.ICMP,
        Opcode.FCMP,
        Opcode.TRUNC,
        Opcode.PTRTOINT,
        Opcode.INTTOPTR,
        Opcode.EXTRACTVALUE,
        Opcode.INSERTVALUE,
    ]
)
_EXPENSIVE = frozenset(
    [Opcode.MUL, Opcode.UDIV, Opcode.SDIV, Opcode.UREM, Opcode.SREM, Opcode.FMUL, Opcode.FDIV]
)
# With more writers than this, loads stay: each would be checked against them all.
_MAX_WRITERS = 64


def run(function: Function) -> None:
    tree = DominatorTree(function)
    aliases = AliasAnalysis()
    for loop in find_loops(tree):
        hoist_invariants(loop, _worth_hoisting(_find_invariants(loop, aliases), loop, tree))


def hoist_invariants(loop: Loop, invariants: list[Instruction]) -> None:
    preheader = ensure_preheader(loop) if invariants else None
    if preheader is None:
        return
    for inst in invariants:
        inst.move_to(before(preheader.terminator))
        # Its old line would claim that the body ran, even on zero trips.
        inst.drop_location()
        # Facts such as !range held only under the conditions that it has left behind.
        inst.metadata = None


def _find_invariants(loop: Loop, aliases: AliasAnalysis) -> dict[Instruction, None]:
    """The instructions that could run in the preheader, each after its operands."""
    instructions = loop.instructions()
    writers = [inst for inst in instructions if has_side_effects(inst) and inst.opcode != Opcode.BR]
    filters = [aliases.unchanged_by(writer) for writer in writers[: _MAX_WRITERS + 1]]
    invariants: dict[Instruction, None] = {}
    is_sure_to_run = True
    for inst in instructions:
        if has_side_effects(inst):
            is_sure_to_run &= isinstance(inst, Store) and inst.is_simple
        elif not all(
            not isinstance(operand, Instruction)
            or operand.parent not in loop.blocks
            or operand in invariants
            for operand in inst.operands
        ):
            continue
        elif isinstance(inst, Load):
            region = region_of(inst)
            is_unchanged = len(filters) <= _MAX_WRITERS and all(keeps(region) for keeps in filters)
            if is_unchanged and (is_sure_to_run or is_safe_to_load(inst)):
                invariants[inst] = None
        elif can_speculate(inst):
            invariants[inst] = None
    return invariants


def _worth_hoisting(
    invariants: dict[Instruction, None], loop: Loop, tree: DominatorTree
) -> list[Instruction]:
    """Those that save work on every trip, or much on some, and what they are computed from."""
    latches = loop.latches
    chosen: set[Instruction] = set()
    for inst in reversed(invariants):
        # A block that the tree doesn't know is the new preheader of an inner loop.
        on_every_trip = not tree.is_reachable(inst.block) or all(
            tree.dominates(inst.block, latch) for latch in latches
        )
        is_free = inst.opcode in _FREE or constant_gep_offset(inst) is not None
        saves_work = inst.opcode in _EXPENSIVE or (on_every_trip and not is_free)
        if saves_work or any(user in chosen for user in inst.users):
            chosen.add(inst)
    return [inst for inst in invariants if inst in chosen]
