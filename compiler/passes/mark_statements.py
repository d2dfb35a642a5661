"""Put a marker where each source line's work starts, before any pass can remove that work.

A marker is a debug record. It outlives the statement's code, and becomes a row to stop at.
"""

from compiler.ir.block import Block
from compiler.ir.debug_loc import DebugLoc, InlineSite
from compiler.ir.debug_records import STATEMENT, statement_marker
from compiler.ir.instruction import Instruction
from compiler.ir.instructions import PADS, CallSite, Terminator
from compiler.ir.module import Function
from compiler.ir.opcodes import Opcode

_Line = tuple[str, int, InlineSite | None]
# For each line of a block that is a statement, its first instruction there.
_Starts = dict[_Line, Instruction]
# Nothing can stand in front of these.
_BLOCK_HEADS = PADS | {Opcode.PHI}


def run(function: Function) -> None:
    """Leaves a function alone if it has no debug info, or has its markers already."""
    if function.subprogram is None or _has_markers(function):
        return
    located = {block: _located(block) for block in function.blocks}
    has_atoms = bool(function.last_atom_group)
    starts = {block: _starts(located[block], has_atoms) for block in function.blocks}
    for block in function.blocks:
        if _only_leads_to_its_line(block, starts):
            located[block].pop()
            starts[block].popitem()
    for block in function.blocks:
        # The second half of `if (a && b)` is in a block of its own, but starts no statement.
        arriving = {_last_line(located[source]) for source in block.predecessors}
        for line, inst in starts[block].items():
            if arriving != {line}:
                block.add_records(inst, [statement_marker(inst.loc)], ahead=False)


def _starts(located: list[Instruction], has_atoms: bool) -> _Starts:
    """In the order of the code."""
    steps = {_line_of(inst.loc) for inst in located if not has_atoms or _is_step(inst)}
    starts: _Starts = {}
    for inst in located:
        if (line := _line_of(inst.loc)) in steps:
            starts.setdefault(line, inst)
    return starts


def _only_leads_to_its_line(block: Block, starts: dict[Block, _Starts]) -> bool:
    """Whether it ends with a branch that has the line of code behind it, which has its own marker.

    The jump that ends a `do` loop's body has the line of the test: it would take the breakpoint,
    and a `continue` would get past it. The branch in `a && b` has the line of the `&&`: if that is
    on the line of `b`, it would stop there even when `a` is false.
    """
    branch = block.terminator
    line = _line_of(branch.loc)
    if branch.opcode != Opcode.BR or starts[block].get(line) is not branch:
        return False
    targets = [target for target in branch.targets if target is not block]
    return any(line == next(iter(starts[target]), None) for target in targets)


def _has_markers(function: Function) -> bool:
    instructions = function.instructions()
    return any(record.kind == STATEMENT for inst in instructions for record in inst.records or ())


def _located(block: Block) -> list[Instruction]:
    return [inst for inst in block if inst.loc.line and inst.opcode not in _BLOCK_HEADS]


def _line_of(loc: DebugLoc) -> _Line:
    return ("" if loc.scope is None else loc.scope.path, loc.line, loc.inlined_at)


def _last_line(located: list[Instruction]) -> _Line | None:
    return _line_of(located[-1].loc) if located else None


def _is_step(inst: Instruction) -> bool:
    """Where the front end gives atoms, a line that only computes an operand is no statement.

    A condition is one, on whichever line its branch is.
    """
    if inst.loc.atom_rank == 1 or isinstance(inst, (CallSite, Terminator)):
        return True
    return any(user.opcode == Opcode.BR for user in inst.users)
