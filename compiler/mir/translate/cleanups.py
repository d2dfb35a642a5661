"""Cleanups that run while an exception unwinds the stack: invoke, landingpad and resume."""

from collections.abc import Callable, Sequence
from typing import Any

from compiler.ir.constants import InlineAsm
from compiler.ir.instructions import BranchingCall, LandingPad, Terminator
from compiler.ir.opcodes import Opcode
from compiler.mir import opcodes as G
from compiler.mir.errors import UnsupportedFeature
from compiler.mir.function import Reg
from compiler.mir.translate import calls
from compiler.mir.translate.context import Context
from compiler.mir.translate.control import edge_to
from compiler.mir.translate.layout import register_types
from compiler.mir.types import S32

_C_PERSONALITY = "__gcc_personality_v0"


def _invoke(c: Context, inst: BranchingCall) -> Sequence[Reg]:
    if inst.intrinsic or isinstance(inst.callee, InlineAsm):
        raise UnsupportedFeature("unwinding out of an intrinsic or of inline assembly")
    normal, pad = inst.targets
    if pad.phis():
        # No code runs on the edge to a pad, so the copies for its phis come before the call.
        c.pass_to_phis(inst.block, pad, c.block)
        c.jump(rest := c.new_block())
        c.open(rest)
    results = c.values[inst] = calls.call(c, inst)
    c.jump(edge_to(c, inst, normal))
    c.block.successors.append(c.block_for(pad))
    return results


def _landing_pad(c: Context, inst: LandingPad) -> Sequence[Reg]:
    # In C, a catch-all only ends the program if a cleanup throws. C's personality ignores clauses.
    is_c = getattr(c.source.personality, "name", "") == _C_PERSONALITY
    if inst.operands and not is_c:
        raise UnsupportedFeature("exception handling other than cleanups")
    results = [c.function.new_register(type) for type in register_types(inst.type)]
    if len(results) != 2 or any(reg.type.is_float or reg.type.bits > 64 for reg in results):
        raise UnsupportedFeature(f"a landingpad of type {inst.type}")
    c.emit(G.LANDING_PAD, results, ())
    return results


def _resume(c: Context, inst: Terminator) -> None:
    c.call_library("_Unwind_Resume", S32, c.reg(inst.operands[0]))
    c.emit(G.UNREACHABLE, (), ())


HANDLERS: dict[str, Callable[[Context, Any], Sequence[Reg] | None]] = {
    Opcode.INVOKE: _invoke,
    Opcode.LANDINGPAD: _landing_pad,
    Opcode.RESUME: _resume,
}
