"""Patterns for floating point: SSE2, and x87 for `long double`.

An x87 value lives in the frame, so the x87 stack is empty between patterns.
"""

from collections.abc import Callable

from compiler.mir import opcodes as G
from compiler.mir.function import Instr
from compiler.mir.types import F32, F80, S32, LowType
from compiler.x86.select.selector import Selector, float_move, suffix

_ARITHMETIC = {G.FADD: "add", G.FSUB: "sub", G.FMUL: "mul", G.FDIV: "div"}
_ROUND_TOWARDS_ZERO = 0xC00


def _precision(type: LowType) -> str:
    return "ss" if type is F32 else "sd"


def _x87_suffix(type: LowType) -> str:
    return "s" if type is F32 else "l"


def _arithmetic(s: Selector, instr: Instr) -> None:
    (result,), (left, right) = instr.defs, instr.uses
    name = _ARITHMETIC[instr.opcode]
    if result.type is F80:
        s.emit("fldt", s.source(right))
        s.emit("fldt", s.source(left))
        # In AT&T syntax, fsubp and fdivp take the top of the stack as their left operand.
        s.emit(f"f{name}p")
        s.emit("fstpt", result)
    else:
        s.move(left, result)
        s.emit(name + _precision(result.type), s.source(right), result)


def _square_root(s: Selector, instr: Instr) -> None:
    (result,), (value,) = instr.defs, instr.uses
    if result.type is F80:
        s.emit("fldt", s.source(value))
        s.emit("fsqrt")
        s.emit("fstpt", result)
    else:
        s.emit(f"sqrt{_precision(result.type)}", s.source(value), result)


def _convert(s: Selector, instr: Instr) -> None:
    (result,), (value,) = instr.defs, instr.uses
    if result.type is F80:
        s.emit(float_move(value.type), s.use(value), s.scratch())
        s.emit(f"fld{_x87_suffix(value.type)}", s.scratch())
        s.emit("fstpt", result)
    elif value.type is F80:
        s.emit("fldt", s.source(value))
        s.emit(f"fstp{_x87_suffix(result.type)}", s.scratch())
        s.emit(float_move(result.type), s.scratch(), result)
    else:
        s.emit(f"cvt{_precision(value.type)}2{_precision(result.type)}", s.source(value), result)


def _from_integer(s: Selector, instr: Instr) -> None:
    (result,), (value,) = instr.defs, instr.uses
    size = suffix(value.type)
    if result.type is F80:
        s.emit(f"mov{size}", s.use(value), s.scratch())
        s.emit("fildl" if size == "l" else "fildll", s.scratch())
        s.emit("fstpt", result)
    else:
        # The conversion keeps the register's upper part, and would wait for whatever wrote that.
        s.emit("clear_vector", result)
        s.emit(f"cvtsi2{_precision(result.type)}{size}", s.use(value), result)


def _to_integer(s: Selector, instr: Instr) -> None:
    (result,), (value,) = instr.defs, instr.uses
    size = suffix(result.type)
    if value.type is not F80:
        s.emit(f"cvtt{_precision(value.type)}2si{size}", s.source(value), result)
        return
    # x87 rounds as its control word says, and fisttp is not in baseline x86-64.
    control = s.temporary(S32)
    s.emit("fnstcw", s.scratch(8))
    s.emit("movzwl", s.scratch(8), control)
    s.emit("orl", _ROUND_TOWARDS_ZERO, control)
    s.emit("movw", control, s.scratch(10))
    s.emit("fldt", s.source(value))
    s.emit("fldcw", s.scratch(10))
    s.emit("fistpll", s.scratch())
    s.emit("fldcw", s.scratch(8))
    s.emit(f"mov{size}", s.scratch(), result)


def _bitcast(s: Selector, instr: Instr) -> None:
    (result,), (value,) = instr.defs, instr.uses
    s.emit("movd" if result.type.bits <= 32 else "movq_between_banks", s.use(value), result)


PATTERNS: dict[str, Callable[[Selector, Instr], None]] = {
    **dict.fromkeys(_ARITHMETIC, _arithmetic),
    **dict.fromkeys([G.FPEXT, G.FPTRUNC], _convert),
    G.FSQRT: _square_root,
    G.SITOFP: _from_integer,
    G.FPTOSI: _to_integer,
    G.BITCAST: _bitcast,
}
