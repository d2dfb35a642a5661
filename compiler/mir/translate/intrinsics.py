"""Calls of `llvm.*` functions."""

from collections.abc import Callable, Sequence
from functools import partial, reduce

from compiler.ir.constants import MetadataValue
from compiler.ir.instructions import CallSite
from compiler.ir.metadata import Node
from compiler.mir import floats
from compiler.mir import opcodes as G
from compiler.mir.errors import UnsupportedFeature
from compiler.mir.function import Reg
from compiler.mir.translate import arithmetic, memory
from compiler.mir.translate.context import Context
from compiler.mir.translate.layout import lane_count, low_type, register_types
from compiler.mir.types import F32, F64, F80, F128, POINTER, S32, S64, LowType

_VA_LIST_SIZE = 24

_WITHOUT_CODE = {
    *("lifetime.start", "lifetime.end", "invariant.start", "invariant.end", "var.annotation"),
    *("assume", "donothing", "sideeffect", "prefetch", "clear_cache", "fake.use", "va_end"),
    *("experimental.noalias.scope.decl", "eh.unwind.init"),
}
_IDENTITIES = {
    *("expect", "expect.with.probability", "threadlocal.address", "annotation", "ptr.annotation"),
    *("arithmetic.fence", "launder.invariant.group", "strip.invariant.group"),
}
_IN_LIBM = {
    *("floor", "ceil", "trunc", "rint", "nearbyint", "round", "roundeven", "fma", "ldexp"),
    *("sin", "cos", "tan", "asin", "acos", "atan", "atan2", "sinh", "cosh", "tanh"),
    *("exp", "exp2", "exp10", "log", "log2", "log10", "pow"),
}
_TO_INTEGER_IN_LIBM = frozenset(["lround", "llround", "lrint", "llrint"])
_UNARY = {"ctlz": G.CTLZ, "cttz": G.CTTZ, "ctpop": G.CTPOP, "bswap": G.BSWAP, "sqrt": G.FSQRT}
_FLOAT_EXTREMES = {opcode[3:].lower(): opcode for opcode in sorted(G.FLOAT_EXTREMES)}
_INTEGER_EXTREMES = {"smin": "slt", "smax": "sgt", "umin": "ult", "umax": "ugt"}
_POWI = {F32: "__powisf2", F64: "__powidf2", F80: "__powixf2", F128: "__powitf2"}
_INSTRUCTIONS = {
    "trap": "ud2",
    "ubsantrap": "ud2",
    "debugtrap": "int3",
    "x86.sse2.pause": "pause",
    "x86.sse2.lfence": "lfence",
    "x86.sse2.mfence": "mfence",
    "x86.sse.sfence": "sfence",
}
_STRICT = "experimental.constrained."


def translate(c: Context, inst: CallSite) -> Sequence[Reg]:
    name = inst.intrinsic
    if name in _WITHOUT_CODE:
        return [c.constant(type, 0) for type in register_types(inst.type)]
    if name in _IDENTITIES:
        return c.regs(inst.args[0])
    if name in _INSTRUCTIONS:
        c.emit(G.TARGET, (), (), _INSTRUCTIONS[name])
        return []
    if name.startswith(_STRICT):
        return _strict(c, inst, name.removeprefix(_STRICT))
    if name.startswith("vector.reduce."):
        return [_reduce(c, inst, name.removeprefix("vector.reduce."))]
    if name in _WHOLE_CALLS:
        return _WHOLE_CALLS[name](c, inst) or []

    type = low_type(inst.type) if inst.type.is_sized and not inst.type.is_aggregate else S64
    operands = [c.regs(value) for value in inst.args if not isinstance(value, MetadataValue)]
    # Flags, such as that of `ctlz`, are scalars in a vector operation too.
    lanes = [
        _lane(c, name, type, [regs[lane % len(regs)] for regs in operands])
        for lane in range(lane_count(inst.args[0].type) if inst.args else 1)
    ]
    return [value for member in zip(*lanes, strict=True) for value in member]


def _lane(c: Context, name: str, type: LowType, args: list[Reg]) -> list[Reg]:
    """The results of an elementwise intrinsic for one lane."""
    operation, _, variant = name.partition(".")
    if variant == "with.overflow":
        return arithmetic.with_overflow(c, operation, *args)
    if variant == "sat" and operation[1:] in ("add", "sub"):
        return [arithmetic.saturating(c, operation, *args)]
    if name in ("frexp", "modf"):
        second = S32 if name == "frexp" else args[0].type
        output = c.function.address(c.function.new_slot(16, 16))
        return [arithmetic.call_math(c, name, args[0], output), c.load(second, output)]
    if name == "sincos":
        return [arithmetic.call_math(c, function, *args) for function in ("sin", "cos")]
    return [_scalar(c, name, type, args)]


def _scalar(c: Context, name: str, type: LowType, args: list[Reg]) -> Reg:
    if name in _UNARY:
        return c.build(_UNARY[name], type, args[0])
    if name in _FLOAT_EXTREMES:
        return c.binary(_FLOAT_EXTREMES[name], *args)
    if name in _INTEGER_EXTREMES:
        return arithmetic.extreme(c, _INTEGER_EXTREMES[name], *args)
    if name in _IN_LIBM:
        return arithmetic.call_math(c, name, *args)
    if name in _TO_INTEGER_IN_LIBM:
        return c.resize(arithmetic.call_math(c, name, *args, result=S64), type)
    match name:
        case "abs":
            return arithmetic.absolute(c, args[0])
        case "fshl" | "fshr":
            return arithmetic.funnel_shift(c, name == "fshl", *args)
        case "bitreverse":
            return arithmetic.reverse_bits(c, args[0])
        case "scmp" | "ucmp":
            return arithmetic.three_way(c, name[0], type, *args)
        case "ptrmask":
            return c.and_(*args)
        case "fabs":
            return arithmetic.copy_sign(c, args[0], c.constant(type, 0))
        case "copysign":
            return arithmetic.copy_sign(c, *args)
        case "fmuladd":
            return c.binary(G.FADD, c.binary(G.FMUL, args[0], args[1]), args[2])
        case "canonicalize":
            return c.binary(G.FMUL, args[0], floats.power_of_two(type, 0))
        case "is.fpclass":
            return arithmetic.is_in_class(c, args[0], args[1].constant or 0)
        case "powi" if type in _POWI:
            return c.call_library(_POWI[type], type, *args)
    raise UnsupportedFeature(f"the intrinsic llvm.{name}")


def _reduce(c: Context, inst: CallSite, name: str) -> Reg:
    values = [reg for value in inst.args for reg in c.regs(value)]
    if name in _INTEGER_EXTREMES:
        return reduce(partial(arithmetic.extreme, c, _INTEGER_EXTREMES[name]), values)
    suffix = "NUM" if name in ("fmin", "fmax") else ""
    return reduce(partial(c.binary, f"G_{name.upper()}{suffix}"), values)


def _strict(c: Context, inst: CallSite, name: str) -> list[Reg]:
    """An operation under `#pragma STDC FENV_ACCESS`, which must run exactly where it stands.

    Its operands come from memory and its result goes there, so it is neither shared nor deleted.
    """
    if lane_count(inst.type) > 1:
        raise UnsupportedFeature("strict floating point on vectors")
    scratch, type = c.function.scratch(), low_type(inst.type)
    args = []
    for value in inst.args:
        if not isinstance(value, MetadataValue):
            c.store(c.reg(value), scratch)
            args.append(c.load(c.reg(value).type, scratch))
    if name in ("fcmp", "fcmps"):
        predicate = inst.args[2]
        assert isinstance(predicate, MetadataValue)
        result = c.fcmp(str(predicate.metadata), *args)
    elif f"G_{name.upper()}" in G.PURE:
        result = c.build(f"G_{name.upper()}", type, *args)
    elif name == "frem":
        result = arithmetic.call_math(c, "fmod", *args)
    else:
        result = _scalar(c, name, type, args)
    c.store(result, scratch)
    return [result]


def _copy(name: str, c: Context, inst: CallSite) -> None:
    memory.copy(c, name, *map(c.reg, inst.args[:3]))


def _fill(c: Context, inst: CallSite) -> None:
    memory.fill(c, *map(c.reg, inst.args[:3]))


def _copy_va_list(c: Context, inst: CallSite) -> None:
    destination, source = map(c.reg, inst.args)
    memory.copy(c, "memcpy", destination, source, c.constant(S64, _VA_LIST_SIZE))


def _operation(opcode: str, c: Context, inst: CallSite) -> list[Reg]:
    results = [c.function.new_register(type) for type in register_types(inst.type)]
    c.emit(opcode, results, [c.reg(value) for value in inst.args])
    c.function.calls_setjmp |= opcode == G.SETJMP
    return results


def _frame_address(c: Context, inst: CallSite) -> list[Reg]:
    frame = c.effect(G.FRAME_ADDRESS, POINTER)
    for depth in inst.args:
        for _ in range(c.reg(depth).constant or 0):
            frame = c.load(POINTER, frame)
    return [frame]


def _return_address_slot(c: Context, inst: CallSite) -> list[Reg]:
    return [c.add(_frame_address(c, inst)[0], 8)]


def _return_address(c: Context, inst: CallSite) -> list[Reg]:
    return [c.load(POINTER, _return_address_slot(c, inst)[0])]


def _read_register(c: Context, inst: CallSite) -> list[Reg]:
    operand = inst.args[0]
    assert isinstance(operand, MetadataValue) and isinstance(operand.metadata, Node)
    name = str(operand.metadata.items[0])
    if name not in ("rsp", "rbp"):
        raise UnsupportedFeature(f"a global variable in the register {name}")
    return [c.effect(G.STACK_SAVE if name == "rsp" else G.FRAME_ADDRESS, POINTER)]


def _assembly(template: str, clobbers: list[str], c: Context, inst: CallSite) -> list[Reg]:
    """Code that leaves its result in rax."""
    result = c.function.new_register(low_type(inst.type))
    output = G.AsmOperand("{ax}", 0, is_output=True, is_indirect=False)
    assembly = G.Assembly(template, [output], clobbers, [], [result.type])
    c.emit(G.INLINE_ASM, (), (), assembly)
    c.emit(G.ASM_RESULTS, (result,), (), assembly)
    return [result]


def _rounding_mode(c: Context, inst: CallSite) -> list[Reg]:
    """FLT_ROUNDS: 1, 3, 2 and 0 for the four values of fegetround's bits 10 and 11."""
    mode = c.call_library("fegetround", S32)
    return [c.and_(c.lshr(c.constant(S32, 0b00_10_11_01), c.lshr(mode, 9)), 3)]


_time_stamp = partial(_assembly, "rdtsc; shlq $$32, %rdx; orq %rdx, %rax", ["rdx"])

_WHOLE_CALLS: dict[str, Callable[[Context, CallSite], Sequence[Reg] | None]] = {
    "memcpy": partial(_copy, "memcpy"),
    "memcpy.inline": partial(_copy, "memcpy"),
    "memmove": partial(_copy, "memmove"),
    "memset": _fill,
    "memset.inline": _fill,
    "va_start": partial(_operation, G.VASTART),
    "va_copy": _copy_va_list,
    "stacksave": partial(_operation, G.STACK_SAVE),
    "stackrestore": partial(_operation, G.STACK_RESTORE),
    "eh.sjlj.setjmp": partial(_operation, G.SETJMP),
    "eh.sjlj.longjmp": partial(_operation, G.LONGJMP),
    "frameaddress": _frame_address,
    "addressofreturnaddress": _return_address_slot,
    "returnaddress": _return_address,
    "read_register": _read_register,
    "get.rounding": _rounding_mode,
    "thread.pointer": partial(_assembly, "movq %fs:0, %rax", []),
    "readcyclecounter": _time_stamp,
    "x86.rdtsc": _time_stamp,
}
