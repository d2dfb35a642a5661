"""Turn each invoke of a function that cannot throw into a call, and delete the unused pads."""

from compiler.ir.builder import Builder
from compiler.ir.instruction import before
from compiler.ir.instructions import PADS, Call, CallSite, Terminator
from compiler.ir.module import Function, Module
from compiler.ir.opcodes import Opcode
from compiler.ir.values import Value
from compiler.passes.block_utils import remove_unreachable_blocks, replace_terminator


def run(module: Module) -> None:
    functions = [function for function in module.definitions() if function.personality is not None]
    if not functions:
        return
    safe = _functions_that_cannot_throw(module)
    for function in functions:
        for block in function.blocks:
            invoke = block.terminator
            if not isinstance(invoke, CallSite) or invoke.opcode != Opcode.INVOKE:
                continue
            if not invoke.bundles and (invoke.callee in safe or invoke.has_attribute("nounwind")):
                invoke.replace_all_uses_with(_as_call(invoke))
                replace_terminator(block, Terminator(Opcode.BR, [], invoke.targets[:1]))
        remove_unreachable_blocks(function)
        if not any(block.first_non_phi.opcode in PADS for block in function.blocks):
            function.personality = None  # which lets it be inlined


def _functions_that_cannot_throw(module: Module) -> set[Value]:
    """Assume that no function of this unit throws, and then take out those that may.

    A resume only passes on what one of its function's calls threw, so the calls decide.
    """
    safe: set[Value] = {item for item in module.definitions() if not item.is_interposable}
    callers: dict[Value, list[Function]] = {}
    for function in module.definitions():
        for inst in function.instructions():
            if isinstance(inst, CallSite) and not inst.has_attribute("nounwind"):
                callers.setdefault(inst.callee, []).append(function)
    throwing = [callee for callee in callers if callee not in safe]
    while throwing:
        callee = throwing.pop()
        safe.discard(callee)
        throwing += callers.pop(callee, [])
    return safe


def _as_call(invoke: CallSite) -> Call:
    call = Call(invoke.function_type, invoke.callee, invoke.args)
    call.name, call.flags, call.convention = invoke.name, invoke.flags, invoke.convention
    call.attributes, call.arg_attributes = invoke.attributes, invoke.arg_attributes
    call.result_attributes = invoke.result_attributes
    return Builder(before(invoke), invoke.loc).insert(call)
