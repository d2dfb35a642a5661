"""Operands of inline assembly on the x87 stack: the constraints `t` and `u`.

Inputs are pushed before the statement. It pops those that are outputs too, or are clobbered, and
pushes its outputs. Everything that it leaves is popped afterwards.
"""

from collections.abc import Sequence

from compiler.mir import opcodes as G
from compiler.mir.errors import UnsupportedFeature
from compiler.mir.function import Reg
from compiler.mir.types import F32, F64, F80
from compiler.x86.select.memory import load, store
from compiler.x86.select.selector import Selector

_DEPTHS = {"{st}": 0, "{st(0)}": 0, "{st(1)}": 1}
_SUFFIXES = {F32: "s", F64: "l", F80: "t"}


def depth_of(assembly: G.Assembly, operand: G.AsmOperand) -> int | None:
    """Its distance from the top of the stack, or None if it is no such operand."""
    codes = operand.codes
    return _DEPTHS.get(assembly.operands[int(codes)].codes if codes.isdigit() else codes)


def _by_depth(assembly: G.Assembly, *, outputs: bool) -> list[G.AsmOperand]:
    operands = [item for item in assembly.operands if item.is_output == outputs]
    found = {depth_of(assembly, item): item for item in operands}
    if 1 in found and 0 not in found:
        raise UnsupportedFeature("the asm constraint 'u' without 't'")
    return [found[depth] for depth in (0, 1) if depth in found]


def _suffix(value: Reg) -> str:
    if value.type not in _SUFFIXES:
        raise UnsupportedFeature("an asm operand of this type on the x87 stack")
    return _SUFFIXES[value.type]


def push_inputs(s: Selector, assembly: G.Assembly, inputs: Sequence[Reg]) -> None:
    for operand in reversed(_by_depth(assembly, outputs=False)):
        value = inputs[operand.position]
        store(s, value, s.scratch())
        s.emit(f"fld{_suffix(value)}", s.scratch())


def pop_outputs(s: Selector, assembly: G.Assembly, results: Sequence[Reg]) -> None:
    outputs = _by_depth(assembly, outputs=True)
    for operand in outputs:
        result = results[operand.position]
        s.emit(f"fstp{_suffix(result)}", s.scratch())
        load(s, s.scratch(), result)
    clobbered = {_DEPTHS.get(f"{{{name}}}") for name in assembly.clobbers}
    for depth, operand in enumerate(_by_depth(assembly, outputs=False)):
        if depth not in clobbered and not operand.codes.isdigit():
            s.emit("fstp %st(0)")
