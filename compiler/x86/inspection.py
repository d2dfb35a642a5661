"""Printing and verifying machine code, generic or selected.

After every pass:
  - each block has instructions, and its successors are in the function;
  - each generic register that is read is an immediate or is written somewhere.
After the pass that establishes it:
  - legalize: every instruction is legal;
  - banks: every register that is written has a bank;
  - regalloc: no operand is a virtual register, and no op has two operands in memory.
"""

from collections.abc import Iterator, Sequence

from compiler.ir.debug_loc import DebugLoc
from compiler.mir.function import Block, FrameSlot, Function, Instr, Reg
from compiler.mir.legalize import is_legal
from compiler.tracking.snapshot import BlockSnapshot
from compiler.x86.forms import X87_COPY_SIZE
from compiler.x86.machine import MachineBlock, MachineFunction, Memory, Op
from compiler.x86.syntax import spell


def snapshots_of(function: Function | MachineFunction) -> Iterator[BlockSnapshot]:
    """For the checker."""
    if isinstance(function, Function):
        for block in function.blocks:
            yield BlockSnapshot(block, block.successors, block.instructions)
        return
    for machine_block in function.blocks:
        code = [op for op in machine_block.ops if not op.is_silent]
        yield BlockSnapshot(machine_block, machine_block.successors, code, machine_block.ops)


def listing(function: Function | MachineFunction) -> str:
    """The code, each instruction with its line or the reason why it has none."""
    if isinstance(function, Function):
        texts = [_rows(block.instructions) for block in function.blocks]
    else:
        texts = [_rows(block.ops) for block in function.blocks]
    lines = []
    blocks: Sequence[Block | MachineBlock] = function.blocks
    for block, instructions in zip(blocks, texts, strict=True):
        lines.append(f"{block.label}:  -> {' '.join(item.label for item in block.successors)}")
        lines += [f"  {text:48} # {_describe(loc)}" for text, loc in instructions]
    return "\n".join(lines)


def _rows(instructions: Sequence[Instr | Op]) -> list[tuple[str, DebugLoc]]:
    rows = []
    for item in instructions:
        rows += [("(statement)", x.statement) for x in item.records or () if x.statement]
        if isinstance(item, Instr):
            rows.append((repr(item), item.loc))
        elif not item.is_silent:
            rows.append((spell(item), item.loc))
    return rows


def _describe(loc: DebugLoc) -> str:
    return f"{loc.line}:{loc.column}" if loc.kind is None else f"{loc.kind.value}({loc.pass_name})"


def find_problem(function: Function | MachineFunction, after: str) -> str | None:
    """The first broken invariant, if any, given the pass that has just run."""
    labels = {block.label for block in function.blocks}
    for block in function.blocks:
        if any(successor.label not in labels for successor in block.successors):
            return f"an edge from {block.label} out of the function"
    if isinstance(function, Function):
        return _generic_problem(function, after)
    return None if after == "select" else _allocated_problem(function)


def _generic_problem(function: Function, after: str) -> str | None:
    if not all(block.instructions for block in function.blocks):
        return "an empty block"
    written = {reg for instr in function.instructions() for reg in instr.defs}
    for instr in function.instructions():
        if any(reg not in written and not reg.is_immediate for reg in instr.uses):
            return f"an undefined operand in {instr}"
        if after == "legalize" and not is_legal(instr):
            return f"the illegal instruction {instr}"
        if after == "banks" and any(reg.bank is None for reg in instr.defs):
            return f"no bank for the result of {instr}"
    return None


def _allocated_problem(function: MachineFunction) -> str | None:
    for op in function.code():
        addresses = [operand for operand in op.operands if isinstance(operand, Memory)]
        parts = [*op.operands, *(part for item in addresses for part in (item.base, item.index))]
        if any(isinstance(part, Reg) for part in parts):
            return f"a virtual register in {spell(op)}"
        slots = [operand for operand in op.operands if isinstance(operand, FrameSlot)]
        if len(addresses) + len(slots) > 1 and op.size != X87_COPY_SIZE:
            return f"two memory operands in {spell(op)}"
    return None
