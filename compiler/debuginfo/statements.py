"""Where a debugger stops: the whole `is_stmt` policy.

Each statement marker is a stop. A line that has no marker, as at -O0, gets its stops from its code.
With atoms, a step is then the key instruction of a source construct, such as an assignment's store,
so reordered fragments of a line don't make the debugger jump back and forth. Without, it is each
change of line.
"""

from compiler.ir.debug_loc import DebugLoc
from compiler.x86.machine import MachineBlock, MachineFunction, Op


def mark_statements(function: MachineFunction) -> Op | None:
    """Set `is_stmt`. Gives the op that ends the prologue: the first with a line of its own."""
    code = {block: [op for op in block.ops if not op.is_silent] for block in function.blocks}
    located = [op for ops in code.values() for op in ops if op.loc.line or op.markers]
    if not located:
        return None
    if any(op.loc.atom_group for op in located):
        for ops in code.values():
            _mark_key_instructions(ops)
    else:
        _mark_changes_of_line(code)
    marked = {(loc.source_line, loc.inlined_at) for op in located for loc in op.markers}
    for op in located if marked else ():
        if op.is_stmt and (op.markers or (op.loc.source_line, op.loc.inlined_at) in marked):
            op.is_stmt = False
    entry = function.generic.entry_loc
    body = next((op for op in located if op.markers or op.loc is not entry), located[0])
    for op in (located[0], body):
        op.is_stmt = not op.markers
    return body


def _same_line(first: DebugLoc, second: DebugLoc) -> bool:
    return (
        first.line == second.line
        and first.inlined_at is second.inlined_at
        and (first.scope is second.scope or first.source_line == second.source_line)
    )


def _mark_key_instructions(ops: list[Op]) -> None:
    """Per atom, the last op of the best rank, moved up to the start of its run on that line."""
    best: dict[tuple[object, int], tuple[int, Op]] = {}
    run_start: Op | None = None
    for op in ops:
        loc = op.loc
        if not loc.line:
            continue
        if run_start is None or not _same_line(run_start.loc, loc):
            run_start = op
        if loc.atom_group:
            atom = (loc.inlined_at, loc.atom_group)
            if atom not in best or loc.atom_rank <= best[atom][0]:
                best[atom] = (loc.atom_rank, run_start)
        if op.is_call:
            run_start.is_stmt = True
    for _, op in best.values():
        op.is_stmt = True


def _mark_changes_of_line(code: dict[MachineBlock, list[Op]]) -> None:
    located = {block: [op for op in ops if op.loc.line] for block, ops in code.items()}
    previous: Op | None = None
    for block, ops in located.items():
        for op in ops:
            op.is_stmt = previous is None or not _same_line(previous.loc, op.loc)
            previous = op
        # A jump from another line changes the line too, whatever precedes its target.
        for predecessor in block.predecessors if ops else ():
            if not located[predecessor] or not _same_line(located[predecessor][-1].loc, ops[0].loc):
                ops[0].is_stmt = True
