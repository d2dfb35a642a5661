"""Inline calls, callees first, then delete the local functions that nothing needs any more.

Inlined code keeps its lines and variables, under a chain of inlined-at sites. Only small
functions are inlined unasked: each inlining costs the debugger a frame that it must reconstruct.
"""

from dataclasses import dataclass
from typing import cast

from compiler.analysis.effects import is_lifetime_marker, may_return_twice
from compiler.ir.attributes import int_attribute, type_attribute
from compiler.ir.block import Block
from compiler.ir.builder import Builder
from compiler.ir.constants import FALSE, ConstantInt, const_int, poison
from compiler.ir.debug_loc import DebugLoc
from compiler.ir.instruction import after, at_end, at_start, before
from compiler.ir.instructions import Alloca, Call, CallSite
from compiler.ir.module import Function, Module
from compiler.ir.opcodes import Opcode
from compiler.ir.types import I1, I64, PTR, VOID, function_type
from compiler.ir.values import Value
from compiler.passes import block_utils, global_dce
from compiler.passes.cloning import clone_body

_MAX_COST = 20
_MAX_LEAF_COST = 48  # without a call left in it, its caller's values can stay in any register
_MAX_HINTED_COST = 60  # for functions declared `inline`
_MAX_CALLER_COST = 10_000
_MAX_FRAME_GROWTH = 256
_CALL_COST = 4
_FREE = frozenset(
    [
        Opcode.PHI,
        Opcode.ALLOCA,
        Opcode.RET,
        Opcode.UNREACHABLE,
        Opcode.TRUNC,
        Opcode.PTRTOINT,
        Opcode.INTTOPTR,
    ]
)
# These would see the caller's frame where they asked for their own.
_FRAME_INTRINSICS = ("returnaddress", "frameaddress", "addressofreturnaddress", "eh.dwarf.cfa")
_TARGET_ATTRIBUTES = ('"target-features"', "strictfp", "null_pointer_is_valid")


@dataclass(frozen=True)
class _Summary:
    """`is_possible`: inlining keeps the meaning. `is_harmless`: it needs no one's say-so."""

    cost: int
    is_possible: bool
    is_harmless: bool
    is_leaf: bool


def run(module: Module) -> None:
    _inline_all(module, only_forced=False)


def run_forced(module: Module) -> None:
    """Inline only what is marked `always_inline`, as C requires at every level."""
    if any("alwaysinline" in function.attributes for function in module.definitions()):
        _inline_all(module, only_forced=True)


def _inline_all(module: Module, only_forced: bool) -> None:
    # A function gets its summary once it is done, so a recursive call finds none.
    summaries: dict[Value, _Summary] = {}
    for caller in _callees_first(module):
        cost = _cost(caller)
        is_free = not (only_forced or "optnone" in caller.attributes or may_return_twice(caller))
        # Last call first: splitting a block then moves only what follows up to the previous split.
        for call in reversed(_direct_calls(caller)):
            summary = summaries.get(call.callee)
            if summary is None or not summary.is_possible or not _matches_callee(call):
                continue
            is_forced = call.has_attribute("alwaysinline") and "noinline" not in call.attributes
            if is_forced or (is_free and cost < _MAX_CALLER_COST and _pays_off(call, summary)):
                inline_call(call, module)
                cost += summary.cost
        block_utils.sweep_empty_blocks(caller)
        summaries[caller] = _summarize(caller)
    global_dce.remove_unused_symbols(module)


def _direct_calls(function: Function) -> list[Call]:
    return [
        inst
        for inst in function.instructions()
        if isinstance(inst, Call) and isinstance(inst.callee, Function) and inst.callee.blocks
    ]


def _callees_first(module: Module) -> list[Function]:
    order = []
    seen = set()
    stack = [(function, False) for function in reversed(list(module.definitions()))]
    while stack:
        function, is_expanded = stack.pop()
        if is_expanded:
            order.append(function)
        elif function not in seen:
            seen.add(function)
            stack.append((function, True))
            stack += [(cast(Function, call.callee), False) for call in _direct_calls(function)]
    return order


def _cost(function: Function) -> int:
    cost = 0
    for inst in function.instructions():
        if isinstance(inst, CallSite):
            cost += 0 if is_lifetime_marker(inst) else _CALL_COST
        elif inst.opcode not in _FREE and inst.operands:
            cost += 1 + (len(inst.targets) if inst.opcode == Opcode.SWITCH else 0)
    return cost


def _summarize(function: Function) -> _Summary:
    instructions = function.instructions()
    calls = [inst for inst in instructions if isinstance(inst, CallSite)]
    sizes = [inst.static_size for inst in instructions if isinstance(inst, Alloca)]
    is_impossible = (
        function.personality is not None
        or "naked" in function.attributes
        or may_return_twice(function)
        or any(block.address is not None for block in function.blocks)
        or any(call.intrinsic == "va_start" or "musttail" in call.flags for call in calls)
    )
    is_harmless = (
        not function.is_interposable
        and None not in sizes
        and sum(size or 0 for size in sizes) <= _MAX_FRAME_GROWTH
        and not any(call.callee is function for call in calls)
        and not any(call.intrinsic in _FRAME_INTRINSICS for call in calls)
    )
    is_leaf = all(call.intrinsic for call in calls)
    return _Summary(_cost(function), not is_impossible, is_harmless, is_leaf)


def _matches_callee(call: Call) -> bool:
    """A call through an old-style declaration can disagree with the definition."""
    callee = cast(Function, call.callee)
    if call.function_type is not callee.function_type or call.convention != callee.convention:
        return False
    same_copies = all(
        type_attribute(arg.attributes, "byval") is type_attribute(attributes, "byval")
        for arg, attributes in zip(callee.args, call.arg_attributes, strict=False)
    )
    return same_copies and not call.bundles


def _pays_off(call: Call, summary: _Summary) -> bool:
    caller, callee = call.block.function, cast(Function, call.callee)
    if not summary.is_harmless or call.has_attribute("noinline") or call.has_attribute("cold"):
        return False
    if any(
        caller.attributes.get(name, False) != callee.attributes.get(name, False)
        for name in _TARGET_ATTRIBUTES
    ):
        return False
    if "optsize" in caller.attributes:
        return summary.cost <= _CALL_COST + len(callee.args)
    if "inlinehint" in callee.attributes:
        return summary.cost <= _MAX_HINTED_COST
    return summary.cost <= (_MAX_LEAF_COST if summary.is_leaf else _MAX_COST)


def inline_call(call: Call, module: Module) -> None:
    """Replace the call by its callee's body. May leave blocks for `sweep_empty_blocks`."""
    callee = cast(Function, call.callee)
    head = call.block
    caller = head.function
    body = clone_body(call, callee, _pass_arguments(call, callee, module))
    allocas = [inst for block in body for inst in block if isinstance(inst, Alloca)]
    static = [
        alloca
        for alloca in allocas
        if alloca.parent is body[0] and isinstance(alloca.operands[0], ConstantInt)
    ]
    for alloca in reversed(static):
        alloca.move_to(at_start(caller.entry))
        alloca.loc = DebugLoc.compiler_generated()
    if len(static) < len(allocas):
        _restore_stack_after(call, module)
    assert call.next is not None
    tail = block_utils.split_block(call.next, f"{callee.name}.exit" if head.name else "")
    position = caller.blocks.index(tail)
    caller.blocks[position:position] = body
    call.replace_with(_return_to(tail, body, call))
    Builder(at_end(head), call.loc).jump(body[0])


def _pass_arguments(call: Call, callee: Function, module: Module) -> list[Value]:
    """The values of the parameters. One that is passed `byval` gets its own copy."""
    values = call.args[: len(callee.args)]
    for arg in callee.args:
        type = type_attribute(arg.attributes, "byval")
        if type is None:
            continue
        align = max(int_attribute(arg.attributes, "align") or 1, type.align)
        entry = call.block.function.entry
        copy = Builder(at_start(entry), DebugLoc.compiler_generated()).alloca(type, align)
        signature = function_type(VOID, [PTR, PTR, I64, I1])
        memcpy = module.declare("llvm.memcpy.p0.p0.i64", signature)
        operands = [copy, values[arg.index], const_int(I64, type.size), FALSE]
        Builder(before(call), call.loc.without_atom()).call(memcpy, operands)
        values[arg.index] = copy
    return values


def _restore_stack_after(call: Call, module: Module) -> None:
    """A return would have freed what the callee allocated. In a loop that matters."""
    save = module.declare("llvm.stacksave.p0", function_type(PTR, []))
    restore = module.declare("llvm.stackrestore.p0", function_type(VOID, [PTR]))
    loc = call.loc.without_atom()
    Builder(after(call), loc).call(restore, [Builder(before(call), loc).call(save, [])])


def _return_to(tail: Block, body: list[Block], call: Call) -> Value:
    """Turn each `ret` into a jump to `tail`, and give the returned value."""
    results: dict[Block, Value] = {}
    for block in body:
        ret = block.terminator
        if ret.opcode == Opcode.RET:
            results[block] = ret.operands[0] if ret.operands else poison(VOID)
            ret.erase()
            Builder(at_end(block), ret.loc).jump(tail)
    if call.type is VOID or len(results) < 2:
        return next(iter(results.values()), poison(call.type))
    phi = Builder(at_start(tail), call.loc.without_atom()).phi(call.type)
    for block, value in results.items():
        phi.add_incoming(value, block)
    return phi
