"""Algebraic rules for instructions with operands that are not all constant.

A rule returns the value that can stand for the instruction, or None. It may build new
instructions in front of it. They compute what that one did, in its place, and take its location.
No rule relies on overflow being undefined, and none touches floating-point arithmetic.
"""

from collections.abc import Callable

from compiler.analysis.conditions import inverse_predicate, swapped_predicate
from compiler.analysis.pointer_uses import constant_gep_offset
from compiler.ir.builder import Builder
from compiler.ir.constants import FALSE, NULL, TRUE, Constant, ConstantInt, Undef, const_int, zero
from compiler.ir.instruction import COMMUTATIVE, Instruction, before
from compiler.ir.instructions import INT_BINARY, INT_CASTS, Compare, MemberAccess, Phi
from compiler.ir.opcodes import Opcode
from compiler.ir.types import I1, I64, PTR, IntType
from compiler.ir.values import Value
from compiler.passes.folding import (
    fold_compare,
    fold_int_binary,
    is_never_null,
    only_incoming_value,
)

_EXTENSIONS = (Opcode.ZEXT, Opcode.SEXT)


def simplify(inst: Instruction) -> Value | None:
    rule = _RULES.get(inst.opcode)
    return None if rule is None else rule(inst)


def _builder(inst: Instruction) -> Builder:
    return Builder(before(inst), inst.loc)


def _made_by(value: Value, *opcodes: str) -> Instruction | None:
    return value if isinstance(value, Instruction) and value.opcode in opcodes else None


def _binary(inst: Instruction) -> Value | None:
    if not isinstance(inst.type, IntType):
        return None
    if inst.opcode in COMMUTATIVE and isinstance(inst.operands[0], Constant):
        inst.operands.reverse()
    left, right = inst.operands
    if isinstance(right, Undef):
        right = zero(inst.type)
    if isinstance(right, ConstantInt):
        return _identity(inst, left, right) or _cheaper_form(inst, left, right)
    if left is right and inst.opcode in (Opcode.AND, Opcode.OR):
        return left
    if left is right and inst.opcode in (Opcode.SUB, Opcode.XOR):
        return zero(inst.type)
    return (
        left
        if left is zero(inst.type) and inst.opcode in (Opcode.SHL, Opcode.LSHR, Opcode.ASHR)
        else None
    )


def _identity(inst: Instruction, left: Value, right: ConstantInt) -> Value | None:
    opcode = inst.opcode
    if right.value == 0:
        if opcode in (Opcode.MUL, Opcode.AND):
            return right
        return None if opcode.endswith(("div", "rem")) else left
    if right.value == 1 and inst.type is not I1:
        if opcode in (Opcode.MUL, Opcode.UDIV, Opcode.SDIV):
            return left
        if opcode in (Opcode.UREM, Opcode.SREM):
            return zero(inst.type)
    if opcode == Opcode.OR and right.signed == -1:
        return right
    if opcode == Opcode.AND and _possible_bits(left) & ~right.value == 0:
        return left
    if opcode == Opcode.AND and _possible_bits(left) & right.value == 0:
        return zero(inst.type)
    if opcode == Opcode.LSHR and _possible_bits(left) >> min(right.value, inst.type.bits) == 0:
        return zero(inst.type)
    return None


def _possible_bits(value: Value) -> int:
    """The bits of an integer that are not known to be clear."""
    everything = (1 << value.type.bits) - 1
    if source := _made_by(value, Opcode.ZEXT):
        return (1 << source.operands[0].type.bits) - 1
    source = _made_by(value, Opcode.AND, Opcode.LSHR, Opcode.SHL)
    if source is None or not isinstance(operand := source.operands[1], ConstantInt):
        return everything
    if source.opcode == Opcode.AND:
        return operand.value
    if operand.value >= value.type.bits:
        return everything
    shifted = (
        everything << operand.value if source.opcode == Opcode.SHL else everything >> operand.value
    )
    return shifted & everything


def _cheaper_form(inst: Instruction, left: Value, right: ConstantInt) -> Value | None:
    opcode, type, builder = inst.opcode, inst.type, _builder(inst)
    if opcode == Opcode.SUB:
        return builder.binary(Opcode.ADD, left, const_int(type, -right.value))
    if right.value.bit_count() == 1:
        if opcode in (Opcode.MUL, Opcode.UDIV):
            exponent = const_int(type, right.value.bit_length() - 1)
            return builder.binary(
                Opcode.SHL if opcode == Opcode.MUL else Opcode.LSHR, left, exponent
            )
        if opcode == Opcode.UREM:
            return builder.binary(Opcode.AND, left, const_int(type, right.value - 1))
    inner = _made_by(left, opcode)
    if opcode in COMMUTATIVE and inner and isinstance(inner.operands[1], ConstantInt):
        combined = fold_int_binary(opcode, inner.operands[1], right)
        # If the inner result is needed anyway, this would only keep its operand alive too.
        if combined is not None and inner.has_one_use:
            return builder.binary(opcode, inner.operands[0], combined)
    if (
        opcode == Opcode.XOR
        and right is TRUE
        and isinstance(left, Compare)
        and left.opcode == Opcode.ICMP
    ):
        predicate = inverse_predicate(left.predicate)
        return builder.icmp(predicate, *left.operands) if left.has_one_use else None
    return None


def _icmp(inst: Instruction) -> Value | None:
    assert isinstance(inst, Compare)
    if inst.type is not I1:
        return None
    if isinstance(inst.operands[0], Constant) and not isinstance(inst.operands[1], Constant):
        inst.operands.reverse()
        inst.predicate = swapped_predicate(inst.predicate)
    left, right = inst.operands
    predicate = inst.predicate
    if left is right:
        return const_int(I1, predicate[-2:] in ("eq", "le", "ge"))
    if right is NULL and predicate in ("eq", "ne") and is_never_null(left):
        return const_int(I1, predicate == "ne")
    if not isinstance(right, ConstantInt):
        return None
    decided = _decided_by_range(predicate, left, right)
    if decided is not None or predicate not in ("eq", "ne"):
        return decided
    if left.type is I1:
        keeps_sense = (predicate == "ne") == (right is FALSE)
        return left if keeps_sense else _builder(inst).binary(Opcode.XOR, left, TRUE)
    if extension := _made_by(left, *_EXTENSIONS):
        source = extension.operands[0]
        narrow = const_int(source.type, right.value)
        widened = narrow.signed if extension.opcode == Opcode.SEXT else narrow.value
        if const_int(right.type, widened) is not right:
            return const_int(I1, predicate == "ne")
        if source.type.bits in (1, 8, 16, 32, 64):
            return _builder(inst).icmp(predicate, source, narrow)
    return None


def _decided_by_range(predicate: str, left: Value, right: ConstantInt) -> Value | None:
    """The result, if it is the same for the least and the greatest value that `left` can have."""
    possible = _possible_bits(left)
    if predicate in ("eq", "ne"):
        return const_int(I1, predicate == "ne") if right.value & ~possible else None
    low, high = 0, possible
    if predicate[0] == "s" and possible >> (left.type.bits - 1):
        extension = _made_by(left, Opcode.SEXT)
        bits = (extension.operands[0] if extension else left).type.bits
        low, high = -(1 << (bits - 1)), (1 << (bits - 1)) - 1
    at_low = fold_compare(predicate, const_int(left.type, low), right)
    return at_low if at_low is fold_compare(predicate, const_int(left.type, high), right) else None


def _int_cast(inst: Instruction) -> Value | None:
    inner = _made_by(inst.operands[0], *INT_CASTS)
    if inner is None or not isinstance(inst.type, IntType):
        return None
    source = inner.operands[0]
    if inst.opcode != Opcode.TRUNC:
        # After a zext the sign bit is clear, so a sext is one more zext.
        combines = inner.opcode in (inst.opcode, Opcode.ZEXT)
        return _builder(inst).cast(inner.opcode, source, inst.type) if combines else None
    if source.type is inst.type:
        return source
    opcode = Opcode.TRUNC if source.type.bits > inst.type.bits else inner.opcode
    return _builder(inst).cast(opcode, source, inst.type)


def _reinterpretation(inst: Instruction) -> Value | None:
    value = inst.operands[0]
    if value.type is inst.type:
        return value
    opposite = {
        Opcode.BITCAST: Opcode.BITCAST,
        Opcode.PTRTOINT: Opcode.INTTOPTR,
        Opcode.INTTOPTR: Opcode.PTRTOINT,
    }[inst.opcode]
    inner = _made_by(value, opposite)
    if inner is None or inner.operands[0].type is not inst.type:
        return None
    is_lossless = inst.opcode == Opcode.BITCAST or {inst.type, value.type} == {I64, PTR}
    return inner.operands[0] if is_lossless else None


def _select(inst: Instruction) -> Value | None:
    condition, if_true, if_false = inst.operands
    if condition is TRUE or if_true is if_false or isinstance(if_false, Undef):
        return if_true
    if condition is FALSE or isinstance(if_true, Undef):
        return if_false
    if condition.type is not I1 or not isinstance(inst.type, IntType):
        return None
    if if_true is const_int(inst.type, 1) and if_false is zero(inst.type):
        return (
            condition if inst.type is I1 else _builder(inst).cast(Opcode.ZEXT, condition, inst.type)
        )
    return None


def _getelementptr(inst: Instruction) -> Value | None:
    base = inst.operands[0]
    return base if base.type is inst.type and constant_gep_offset(inst) == 0 else None


def _extractvalue(inst: Instruction) -> Value | None:
    assert isinstance(inst, MemberAccess)
    aggregate = inst.operands[0]
    while isinstance(aggregate, MemberAccess) and aggregate.opcode == Opcode.INSERTVALUE:
        if aggregate.indices == inst.indices:
            return aggregate.operands[1]
        if all(a == b for a, b in zip(aggregate.indices, inst.indices, strict=False)):
            return None
        aggregate = aggregate.operands[0]
    return None


def _phi(inst: Instruction) -> Value | None:
    assert isinstance(inst, Phi)
    return only_incoming_value(inst)


_RULES: dict[str, Callable[[Instruction], Value | None]] = {
    **dict.fromkeys(INT_BINARY, _binary),
    **dict.fromkeys(INT_CASTS, _int_cast),
    **dict.fromkeys([Opcode.BITCAST, Opcode.PTRTOINT, Opcode.INTTOPTR], _reinterpretation),
    Opcode.ICMP: _icmp,
    Opcode.SELECT: _select,
    Opcode.GETELEMENTPTR: _getelementptr,
    Opcode.EXTRACTVALUE: _extractvalue,
    Opcode.PHI: _phi,
}
