"""Instruction selection.

It goes from uses to definitions. An instruction that its users fold into their addresses or
conditions, or that has no user, is never asked for and so never selected.
"""

from collections.abc import Callable

from compiler.ir.debug_records import Expression, Fragment, Operation
from compiler.mir import opcodes as G
from compiler.mir.errors import UnsupportedFeature
from compiler.mir.function import Block, Function, Instr, Record, postorder
from compiler.x86.machine import ConstantPool, MachineFunction, Op
from compiler.x86.select import branches, calls, floating, inline_asm, integers, memory
from compiler.x86.select.selector import Selector, underlying
from compiler.x86.select.sinking import keep_source_order

_PATTERNS: dict[str, Callable[[Selector, Instr], None]] = {
    **integers.PATTERNS,
    **floating.PATTERNS,
    **memory.PATTERNS,
    **branches.PATTERNS,
    **calls.PATTERNS,
    **inline_asm.PATTERNS,
}
_ONLY_IF_NEEDED = G.PURE | {G.COPY, G.LOAD}
_STACK_VALUE = Operation("DW_OP_stack_value")


def select(function: Function, pool: ConstantPool) -> MachineFunction:
    """The function must be legal, have its banks and have no phis."""
    selector = Selector(function, pool)
    for block in postorder(function.blocks):
        _select_block(selector, block)
    for operand in selector.above_outgoing:
        operand.displacement = selector.machine.outgoing_size
    for op in selector.machine.ops():
        if op.records:
            parts = [part for record in op.records for part in _split(record)]
            op.records = [_salvage(selector, part) for part in parts]
    return selector.machine


def _select_block(s: Selector, block: Block) -> None:
    s.start(block)
    backwards: list[Op] = []
    for instr in reversed(block.instructions):
        if _is_wanted(s, instr):
            s.instr, s.loc, s.ops = instr, instr.loc, []
            try:
                _PATTERNS[instr.opcode](s, instr)
            except UnsupportedFeature as error:
                error.locate(instr.loc)
                raise
            backwards += reversed(s.ops)
        for sunk in s.sunk.pop(instr, ()):
            keep_source_order(sunk, backwards)
        if instr.records:
            backwards[-1].records = instr.records + (backwards[-1].records or [])
    s.blocks[block].ops = backwards[::-1]


def _is_wanted(s: Selector, instr: Instr) -> bool:
    if instr.opcode not in _ONLY_IF_NEEDED or (instr.opcode == G.LOAD and instr.detail):
        return True
    result = instr.defs[0]
    # The input of a phi is copied in a loop before the phi is seen, so it has to be assumed used.
    return result in s.needed or result.definition is None


def _split(record: Record) -> list[Record]:
    """A wide integer is in several registers, so its variable gets a fragment for each."""
    merge = None if record.value is None else record.value.definition
    if merge is None or merge.opcode != G.MERGE or record.bits % 64 or record.expression.operations:
        return [record]
    start = 0 if record.expression.fragment is None else record.expression.fragment.offset
    fragments = [Fragment(start + offset, 64) for offset in range(0, record.bits, 64)]
    return [
        Record(record.instance, Expression((), fragment), limb)
        for fragment, limb in zip(fragments, merge.uses, strict=True)
    ]


def _salvage(s: Selector, record: Record) -> Record:
    """Describe a value that got no register by the one that it is computed from."""
    if record.value is None:
        return record
    value = underlying(record.value)
    definition = value.definition
    if value in s.needed or definition is None or definition.opcode != G.ADD:
        return record._replace(value=value)
    base, offset = definition.uses
    operations = record.expression.operations
    if offset.constant is None or record.bits != 64:
        return record._replace(value=None)
    if not operations and not record.is_address:
        operations = (_STACK_VALUE,)
    operations = (Operation("DW_OP_plus_uconst", (offset.constant,)), *operations)
    expression = record.expression._replace(operations=operations)
    return record._replace(value=underlying(base), expression=expression)
