"""Translation from IR to generic machine IR.

Aggregates and vectors become one register per scalar. Every instruction has the location of the IR
instruction that it comes from, unless the CSE builder shares it.
"""

from collections.abc import Callable, Sequence
from typing import Any

from compiler.ir import module as ir
from compiler.ir.instruction import Instruction
from compiler.ir.opcodes import Opcode
from compiler.mir.errors import UnsupportedFeature
from compiler.mir.function import Function, Reg, postorder
from compiler.mir.symbols import Symbols
from compiler.mir.translate import calls, cleanups, control, memory, operators
from compiler.mir.translate.context import Context

_HANDLERS: dict[str, Callable[[Context, Any], Sequence[Reg] | None]] = {
    **operators.HANDLERS,
    **memory.HANDLERS,
    **control.HANDLERS,
    **calls.HANDLERS,
    **cleanups.HANDLERS,
}
_FUNCLETS = frozenset([Opcode.CATCHSWITCH, Opcode.CATCHPAD, Opcode.CLEANUPPAD, Opcode.CATCHRET])


def translate(source: ir.Function, symbols: Symbols, label: str) -> Function:
    """Blocks that can't be reached are left out. `label` prefixes the function's local labels.

    The edges of each callbr must be split.
    """
    context = Context(source, symbols, label, _dispatch)
    try:
        # In this order a value is translated before its uses, except for those of phis.
        for block in reversed(postorder(source.blocks)):
            context.start(block)
            if block is source.entry:
                calls.receive_arguments(context)
            inst = block.first
            while inst is not None:
                context.loc = inst.loc
                if inst.records:
                    context.add_records(inst.records)
                result = _dispatch(context, inst)
                if result is not None:
                    context.values[inst] = result
                inst = inst.next
    except UnsupportedFeature as error:
        error.locate(context.loc)
        raise
    return context.finish()


def _dispatch(context: Context, inst: Instruction) -> Sequence[Reg] | None:
    handler = _HANDLERS.get(inst.opcode)
    if handler is not None:
        return handler(context, inst)
    if inst.opcode in _FUNCLETS:
        raise UnsupportedFeature("exception handling by funclets")
    raise UnsupportedFeature(f"the instruction '{inst.opcode}'")
