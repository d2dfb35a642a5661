"""The value of an instruction whose operands are constants. Nothing here changes the IR.

An undefined integer operand counts as 0, which is one of the values that it could have. What
would trap, and floating point that involves a NaN or an infinity, is left for run time.
"""

import operator
from bisect import bisect_right
from collections.abc import Callable
from fractions import Fraction
from typing import Any, cast

from compiler.analysis.aliasing import address_of
from compiler.analysis.pointer_uses import constant_gep_offset
from compiler.ir import floats
from compiler.ir.constants import (
    NULL,
    Constant,
    ConstantExpr,
    ConstantFloat,
    ConstantInt,
    Undef,
    Zero,
    const_expr,
    const_float,
    const_int,
    element_of,
    poison,
    zero,
)
from compiler.ir.instruction import Instruction
from compiler.ir.instructions import (
    CASTS,
    FLOAT_BINARY,
    INT_BINARY,
    Call,
    Compare,
    GetElementPtr,
    Load,
    MemberAccess,
    Phi,
)
from compiler.ir.module import Global, GlobalVariable
from compiler.ir.opcodes import Opcode
from compiler.ir.types import I1, I8, I64, PTR, ArrayType, FloatType, IntType, StructType, Type
from compiler.ir.values import Value

_ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    Opcode.ADD: operator.add,
    Opcode.SUB: operator.sub,
    Opcode.MUL: operator.mul,
    "div": operator.truediv,
    Opcode.AND: operator.and_,
    Opcode.OR: operator.or_,
    Opcode.XOR: operator.xor,
}
_RELATIONS: dict[str, Callable[[Any, Any], bool]] = {
    name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")
}


def only_incoming_value(phi: Phi) -> Value | None:
    """The one value that the phi can be replaced by, if there is one."""
    values = dict.fromkeys(phi.operands)
    values.pop(phi, None)
    defined = [value for value in values if not isinstance(value, Undef)]
    if not defined:
        return next(iter(values), poison(phi.type))
    # An instruction need not dominate the edges that bring undef.
    if len(defined) > 1 or (len(values) > 1 and isinstance(defined[0], Instruction)):
        return None
    return defined[0]


def fold(inst: Instruction) -> Constant | None:
    operands = inst.operands[1:] if isinstance(inst, Call) else inst.operands
    constants = []
    for operand in operands:
        if not isinstance(operand, Constant):
            return None
        is_undefined = isinstance(operand, Undef) and isinstance(operand.type, IntType)
        constants.append(zero(operand.type) if is_undefined else operand)
    return _fold_constants(inst, constants) if constants else None


def _fold_constants(inst: Instruction, operands: list[Constant]) -> Constant | None:
    opcode, first, last = inst.opcode, operands[0], operands[-1]
    if opcode in INT_BINARY and isinstance(first, ConstantInt) and isinstance(last, ConstantInt):
        return fold_int_binary(opcode, first, last)
    if opcode in FLOAT_BINARY:
        return _fold_float_binary(opcode, first, last)
    if opcode in CASTS:
        return fold_cast(opcode, first, inst.type)
    if opcode == Opcode.FNEG and isinstance(first, ConstantFloat):
        return const_float(inst.type, first.bits ^ 1 << (inst.type.bits - 1))
    if opcode == Opcode.FREEZE and isinstance(first, (ConstantInt, ConstantFloat)):
        return first
    match inst:
        case Compare():
            return fold_compare(inst.predicate, first, last)
        case GetElementPtr():
            return _fold_address(inst, first)
        case Load() if inst.is_simple:
            return _fold_load(inst)
        case MemberAccess() if opcode == Opcode.EXTRACTVALUE:
            member: Constant | None = first
            for index in inst.indices:
                member = member and element_of(member, index)
            return member
        case Call() if isinstance(first, ConstantInt):
            return _fold_int_intrinsic(inst.intrinsic, first, last)
        case Call() if inst.intrinsic == "fabs" and isinstance(first, ConstantFloat):
            return const_float(inst.type, first.bits & ~(1 << (inst.type.bits - 1)))
    return None


def fold_int_binary(opcode: str, left: ConstantInt, right: ConstantInt) -> ConstantInt | None:
    type = left.type
    if opcode in _ARITHMETIC:
        return const_int(type, _ARITHMETIC[opcode](left.value, right.value))
    if opcode in (Opcode.SHL, Opcode.LSHR, Opcode.ASHR):
        if right.value >= type.bits:
            return None
        if opcode == Opcode.SHL:
            return const_int(type, left.value << right.value)
        return const_int(
            type, (left.signed if opcode == Opcode.ASHR else left.value) >> right.value
        )
    is_signed = opcode[0] == "s"
    dividend, divisor = (left.signed, right.signed) if is_signed else (left.value, right.value)
    if divisor == 0 or (divisor == -1 and left.value == 1 << (type.bits - 1)):
        return None
    quotient = int(Fraction(dividend, divisor))  # rounds toward zero
    return const_int(type, quotient if opcode.endswith("div") else dividend - quotient * divisor)


def _number(constant: Constant) -> Fraction | None:
    if isinstance(constant, ConstantFloat) and isinstance(constant.type, FloatType):
        return floats.decode(constant.type, constant.bits)
    return None


def _is_negative(constant: Constant) -> bool:
    return isinstance(constant, ConstantFloat) and constant.bits >> (constant.type.bits - 1) == 1


def _fold_float_binary(opcode: str, left: Constant, right: Constant) -> Constant | None:
    first, second, type = _number(left), _number(right), left.type
    if (
        first is None
        or second is None
        or opcode == Opcode.FREM
        or (opcode == Opcode.FDIV and second == 0)
    ):
        return None
    assert isinstance(type, FloatType)
    if opcode in (Opcode.FMUL, Opcode.FDIV):
        negative_zero = _is_negative(left) != _is_negative(right)
    else:
        # An exact sum of zero is +0, unless both terms are -0.
        negative_zero = _is_negative(left) and _is_negative(right) == (opcode == Opcode.FADD)
    result = _ARITHMETIC[opcode[1:]](first, second)
    return const_float(type, floats.encode(type, result, negative_zero=negative_zero))


def fold_cast(opcode: str, value: Constant, type: Type) -> Constant | None:
    if isinstance(value, ConstantInt):
        number = value.signed if opcode in (Opcode.SEXT, Opcode.SITOFP) else value.value
        if isinstance(type, IntType):
            return const_int(type, number)
        if isinstance(type, FloatType):
            bits = number if opcode == Opcode.BITCAST else floats.encode(type, Fraction(number))
            return const_float(type, bits)
        return NULL if type is PTR and number == 0 else None
    if value is NULL and opcode == Opcode.PTRTOINT:
        return zero(type)
    if opcode == Opcode.BITCAST:
        is_float_to_int = isinstance(value, ConstantFloat) and isinstance(type, IntType)
        return const_int(type, cast(ConstantFloat, value).bits) if is_float_to_int else None
    exact = _number(value)
    if exact is None:
        return None
    if isinstance(type, FloatType):
        return const_float(type, floats.encode(type, exact, negative_zero=_is_negative(value)))
    result = const_int(type, int(exact))
    in_range = int(exact) == (result.signed if opcode == Opcode.FPTOSI else result.value)
    return result if in_range else None


def fold_compare(predicate: str, left: Constant, right: Constant) -> ConstantInt | None:
    """icmp or fcmp of two scalars."""
    relation = _RELATIONS.get(predicate[-2:])
    if isinstance(left, ConstantInt) and isinstance(right, ConstantInt) and relation:
        if predicate[0] == "s":
            return const_int(I1, relation(left.signed, right.signed))
        return const_int(I1, relation(left.value, right.value))
    if isinstance(left, ConstantFloat) and isinstance(right, ConstantFloat):
        return const_int(I1, _compare_floats(predicate, left, right))
    if predicate in ("eq", "ne") and right is NULL and is_never_null(left):
        return const_int(I1, predicate == "ne")
    return None


def is_never_null(pointer: Value) -> bool:
    if isinstance(pointer, Global):
        return pointer.linkage != "extern_weak"
    return isinstance(pointer, Instruction) and pointer.opcode == Opcode.ALLOCA


def _compare_floats(predicate: str, left: ConstantFloat, right: ConstantFloat) -> bool:
    type = left.type
    assert isinstance(type, FloatType)
    if predicate in ("true", "false"):
        return predicate == "true"
    if floats.is_nan(type, left.bits) or floats.is_nan(type, right.bits):
        return predicate[0] == "u"
    if predicate in ("ord", "uno"):
        return predicate == "ord"
    # Apart from NaNs, magnitudes order like their bit patterns. Both zeros come out as 0.
    sign = floats.sign_bit(type)
    first, second = [sign - item.bits if item.bits & sign else item.bits for item in (left, right)]
    return _RELATIONS[predicate[1:]](first, second)


def _fold_address(gep: GetElementPtr, base: Constant) -> Constant | None:
    distance = constant_gep_offset(gep)
    if distance is None or gep.type is not PTR or not isinstance(base, (Global, ConstantExpr)):
        return None
    symbol, offset, _ = address_of(base)
    offset += distance
    # Only an address inside the variable is sure to fit a relocation.
    if not isinstance(symbol, GlobalVariable) or symbol.thread_local:
        return None
    if not 0 <= offset <= min(symbol.value_type.size, 1 << 24):
        return None
    operands = [symbol, const_int(I64, offset)]
    return const_expr(Opcode.GETELEMENTPTR, PTR, operands, (), I8) if offset else symbol


def _fold_load(load: Load) -> Constant | None:
    variable, offset, _ = address_of(load.pointer)
    if not isinstance(variable, GlobalVariable) or not variable.is_constant:
        return None
    if variable.is_interposable or variable.externally_initialized or variable.initializer is None:
        return None
    return _read(variable.initializer, offset, load.type)


def _read(constant: Constant, offset: int, type: Type) -> Constant | None:
    """The scalar of `type` that lies `offset` bytes into a constant."""
    outer = constant.type
    if not 0 <= offset <= outer.store_size - type.store_size or not type.store_size:
        return None
    if outer is type and not type.is_aggregate:
        # Any other expression may be something that only a data relocation can compute.
        return constant if type is PTR or not isinstance(constant, ConstantExpr) else None
    if isinstance(constant, Zero):
        return None if type.is_aggregate else zero(type)
    if isinstance(outer, ArrayType):
        index = offset // outer.element.size
    elif isinstance(outer, StructType):
        index = bisect_right(outer.offsets, offset) - 1
    else:
        return None
    member = element_of(constant, index)
    return member and _read(member, offset - outer.offset_of(index), type)


def _fold_int_intrinsic(name: str, value: ConstantInt, last: Constant) -> Constant | None:
    type, bits, number = value.type, value.type.bits, value.value
    match name:
        case "ctpop":
            return const_int(type, number.bit_count())
        case "ctlz":
            return const_int(type, bits - number.bit_length())
        case "cttz":
            return const_int(type, (number & -number).bit_length() - 1 if number else bits)
        case "bswap":
            return const_int(type, int.from_bytes(number.to_bytes(type.store_size), "little"))
        case "abs":
            return const_int(type, abs(value.signed))
        case "smin" | "smax" | "umin" | "umax" if isinstance(last, ConstantInt):
            choose = min if name.endswith("min") else max
            key = operator.attrgetter("signed" if name[0] == "s" else "value")
            return choose(value, last, key=key)
    return None
