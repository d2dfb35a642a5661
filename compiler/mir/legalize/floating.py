"""Floating-point operations that neither SSE2 nor x87 has.

`_Float16` computes in `float`, and `__float128` in the compiler's runtime library.
"""

from collections.abc import Callable

from compiler.mir import floats
from compiler.mir import opcodes as G
from compiler.mir.builder import Builder
from compiler.mir.errors import UnsupportedFeature
from compiler.mir.function import Reg
from compiler.mir.legalize.operation import Operation
from compiler.mir.types import F16, F32, F64, F80, F128, S32, S64, S128, LowType

# How the runtime library's names spell each type.
_MODES = {F16: "hf", F32: "sf", F64: "df", F80: "xf", F128: "tf", S64: "di", S128: "ti"}
_QUAD_ARITHMETIC = {
    G.FADD: "__addtf3",
    G.FSUB: "__subtf3",
    G.FMUL: "__multf3",
    G.FDIV: "__divtf3",
    G.FSQRT: "sqrtf128",
}
# Each function returns an int, to be compared with 0. Its result for a NaN fails the ordered test.
_QUAD_COMPARISONS = {
    "oeq": ("__eqtf2", "eq"),
    "une": ("__netf2", "ne"),
    "olt": ("__lttf2", "slt"),
    "uge": ("__lttf2", "sge"),
    "ole": ("__letf2", "sle"),
    "ugt": ("__letf2", "sgt"),
    "ogt": ("__gttf2", "sgt"),
    "ule": ("__gttf2", "sle"),
    "oge": ("__getf2", "sge"),
    "ult": ("__getf2", "slt"),
    "uno": ("__unordtf2", "ne"),
    "ord": ("__unordtf2", "eq"),
}
_SOFT = (F16, F128)


def rule_for(
    opcode: str, type: LowType, source: LowType
) -> Callable[[Builder, Operation], Reg] | None:
    if opcode == G.SELECT:
        return _select
    if opcode in G.FLOAT_EXTREMES:
        return _extreme
    if opcode == G.BITCAST:
        return _bitcast_through_memory if type.bits > 64 else None
    is_soft = type in _SOFT or source in _SOFT
    if opcode in (G.SITOFP, G.UITOFP):
        is_native = opcode == G.SITOFP and source in (S32, S64) and not is_soft
        return None if is_native else _from_integer
    if opcode in (G.FPTOSI, G.FPTOUI):
        is_native = opcode == G.FPTOSI and type in (S32, S64) and not is_soft
        return None if is_native else _to_integer
    if not is_soft:
        return None
    if opcode in (G.FPEXT, G.FPTRUNC):
        return _convert
    return _compare if opcode == G.FCMP else _arithmetic


def _select(b: Builder, op: Operation) -> Reg:
    condition, if_true, if_false = op.uses
    return b.bitcast(b.select(condition, b.bits_of(if_true), b.bits_of(if_false)), op.type)


def _bitcast_through_memory(b: Builder, op: Operation) -> Reg:
    b.store(op.uses[0], b.function.scratch())
    return b.load(op.type, b.function.scratch())


def _extreme(b: Builder, op: Operation) -> Reg:
    """`floats.extreme`, step by step on the bits."""
    type = op.type
    left, right = (b.bits_of(use) for use in op.uses)
    magnitude_mask = type.sign_bit - 1

    def is_nan(bits: Reg) -> Reg:
        return b.icmp("ugt", b.and_(bits, magnitude_mask), floats.infinity(type))

    def rank(bits: Reg) -> Reg:
        return b.xor(bits, b.and_(b.ashr(bits, type.bits - 1), magnitude_mask))

    predicate = "slt" if op.opcode in floats.MINIMA else "sgt"
    of_numbers = b.select(b.icmp(predicate, rank(left), rank(right)), left, right)
    nan = b.select(is_nan(left), left, right)
    with_nan = b.or_(nan, floats.quiet_bit(type))
    if op.opcode not in (G.FMINIMUM, G.FMAXIMUM):
        other = b.select(is_nan(left), right, left)
        nan_wins = is_nan(other)
        if op.opcode in (G.FMINNUM, G.FMAXNUM):
            nan_wins = b.or_(nan_wins, b.icmp("ne", nan, with_nan))
        with_nan = b.select(nan_wins, with_nan, other)
    return b.bitcast(b.select(is_nan(nan), with_nan, of_numbers), type)


def _arithmetic(b: Builder, op: Operation) -> Reg:
    if op.type is F128:
        return b.call_library(_QUAD_ARITHMETIC[op.opcode], F128, *op.uses)
    widened = [b.build(G.FPEXT, F32, use) for use in op.uses]
    return b.build(G.FPTRUNC, F16, b.build(op.opcode, F32, *widened))


def _compare(b: Builder, op: Operation) -> Reg:
    if op.uses[0].type is F16:
        return b.fcmp(op.predicate, *(b.build(G.FPEXT, F32, use) for use in op.uses))
    if op.predicate == "one":
        return b.or_(b.fcmp("olt", *op.uses), b.fcmp("ogt", *op.uses))
    if op.predicate == "ueq":
        return b.or_(b.fcmp("uno", *op.uses), b.fcmp("oeq", *op.uses))
    name, predicate = _QUAD_COMPARISONS[op.predicate]
    return b.icmp(predicate, b.call_library(name, S32, *op.uses), 0)


def _convert(b: Builder, op: Operation) -> Reg:
    value = op.uses[0]
    if value.type is F16 and op.type is not F32:
        return b.build(G.FPEXT, op.type, b.build(G.FPEXT, F32, value))
    verb = "extend" if op.opcode == G.FPEXT else "trunc"
    return b.call_library(f"__{verb}{_MODES[value.type]}{_MODES[op.type]}2", op.type, value)


def _library_integer(type: LowType) -> LowType:
    if type.bits > 128:
        raise UnsupportedFeature(f"converting between floating point and {type.bits}-bit integers")
    return S64 if type.bits <= 64 else S128


def _from_integer(b: Builder, op: Operation) -> Reg:
    is_signed = op.opcode == G.SITOFP
    source = op.uses[0]
    if op.type is F16:
        # Whatever `double` has to round overflows `_Float16` anyway.
        return b.build(G.FPTRUNC, F16, b.build(op.opcode, F64, source))
    value = b.resize(source, _library_integer(source.type), G.SEXT if is_signed else G.ZEXT)
    if op.type is F128 or value.type is S128:
        name = f"__float{'' if is_signed else 'un'}{_MODES[value.type]}{_MODES[op.type]}"
        return b.call_library(name, op.type, value)
    as_signed = b.build(G.SITOFP, op.type, value)
    if is_signed or source.type is not S64:
        return as_signed
    if op.type is F80:
        large = b.binary(G.FADD, as_signed, floats.power_of_two(F80, 64))
    else:
        # Halving keeps the lowest bit, so that the result is rounded only once.
        half = b.build(G.SITOFP, op.type, b.or_(b.lshr(value, 1), b.and_(value, 1)))
        large = b.binary(G.FADD, half, half)
    return b.select(b.icmp("slt", value, 0), large, as_signed)


def _to_integer(b: Builder, op: Operation) -> Reg:
    is_signed = op.opcode == G.FPTOSI
    value = op.uses[0]
    if value.type is F16:
        return b.build(op.opcode, op.type, b.build(G.FPEXT, F32, value))
    type = _library_integer(op.type)
    if value.type is F128 or type is S128:
        name = f"__fix{'' if is_signed else 'uns'}{_MODES[value.type]}{_MODES[type]}"
        return b.resize(b.call_library(name, type, value), op.type)
    small = b.build(G.FPTOSI, S64, value)
    if op.type is not S64:
        return b.resize(small, op.type)
    # From 2**63 up, the signed conversion gives just the sign bit.
    excess = b.build(G.FPTOSI, S64, b.binary(G.FSUB, value, floats.power_of_two(value.type, 63)))
    return b.or_(small, b.and_(excess, b.ashr(small, 63)))
