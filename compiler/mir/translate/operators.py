"""Operators, casts, address arithmetic, and the parts of vectors and aggregates."""

from collections.abc import Callable, Sequence
from typing import Any

from compiler.ir.constants import ConstantExpr
from compiler.ir.instruction import Instruction
from compiler.ir.instructions import Compare, GetElementPtr, MemberAccess, gep_offset
from compiler.ir.opcodes import Opcode
from compiler.ir.types import VectorType
from compiler.mir import opcodes as G
from compiler.mir.errors import UnsupportedFeature
from compiler.mir.function import Reg
from compiler.mir.translate import arithmetic, division
from compiler.mir.translate.context import Context
from compiler.mir.translate.layout import first_register, lane_count, low_type, register_types
from compiler.mir.types import POINTER, scalar

_DIRECT = {
    name: f"G_{name.upper()}"
    for names in (
        [
            Opcode.ADD,
            Opcode.SUB,
            Opcode.AND,
            Opcode.OR,
            Opcode.XOR,
            Opcode.SHL,
            Opcode.LSHR,
            Opcode.ASHR,
            Opcode.FADD,
            Opcode.FSUB,
            Opcode.FMUL,
            Opcode.FDIV,
        ],
        [
            Opcode.TRUNC,
            Opcode.ZEXT,
            Opcode.SEXT,
            Opcode.FPTRUNC,
            Opcode.FPEXT,
            Opcode.FPTOUI,
            Opcode.FPTOSI,
            Opcode.UITOFP,
            Opcode.SITOFP,
        ],
    )
    for name in names
}


def lanes(c: Context, inst: Instruction) -> list[tuple[Reg, ...]]:
    """The operands of each lane. A scalar operation has one lane."""
    return list(zip(*map(c.regs, inst.operands), strict=True))


def _direct(c: Context, inst: Instruction) -> list[Reg]:
    opcode, type = _DIRECT[inst.opcode], low_type(inst.type)
    return [c.build(opcode, type, *operands) for operands in lanes(c, inst)]


def _multiply(c: Context, inst: Instruction) -> list[Reg]:
    return [arithmetic.multiply(c, left, right) for left, right in lanes(c, inst)]


def _divide(c: Context, inst: Instruction) -> list[Reg]:
    opcode, is_exact = f"G_{inst.opcode.upper()}", "exact" in inst.flags
    return [division.divide(c, opcode, left, right, is_exact) for left, right in lanes(c, inst)]


def _float_remainder(c: Context, inst: Instruction) -> list[Reg]:
    return [arithmetic.call_math(c, "fmod", *operands) for operands in lanes(c, inst)]


def _float_negate(c: Context, inst: Instruction) -> list[Reg]:
    values = c.regs(inst.operands[0])
    return [c.bitcast(c.xor(c.bits_of(x), x.type.sign_bit), x.type) for x in values]


def _compare(c: Context, inst: Compare) -> list[Reg]:
    compare = c.icmp if inst.opcode == Opcode.ICMP else c.fcmp
    return [compare(inst.predicate, left, right) for left, right in lanes(c, inst)]


def _select(c: Context, inst: Instruction) -> list[Reg]:
    conditions, if_true, if_false = map(c.regs, inst.operands)
    if len(conditions) == 1:
        conditions = [conditions[0]] * len(if_true)
    return [c.select(*lane) for lane in zip(conditions, if_true, if_false, strict=True)]


def _resize(c: Context, inst: Instruction) -> list[Reg]:
    return [c.resize(value, low_type(inst.type)) for value in c.regs(inst.operands[0])]


def _bitcast(c: Context, inst: Instruction) -> list[Reg]:
    values, type = c.regs(inst.operands[0]), low_type(inst.type)
    if len(values) == lane_count(inst.type):
        return [c.bitcast(value, type) for value in values]
    whole = c.concatenate(values, scalar(inst.type.bits))
    return [c.field(whole, offset, type) for offset in range(0, inst.type.bits, type.bits)]


def _freeze(c: Context, inst: Instruction) -> Sequence[Reg]:
    # Undefined values are translated as zero, so they are frozen already.
    return c.regs(inst.operands[0])


def _element_pointer(c: Context, inst: GetElementPtr | ConstantExpr) -> list[Reg]:
    if isinstance(inst.type, VectorType):
        raise UnsupportedFeature("a vector of pointers")
    assert inst.source_type is not None
    constant, indices = gep_offset(inst.source_type, inst.operands[1:])
    address = c.reg(inst.operands[0])
    # The constant goes where it costs nothing: into a known address, or last, as a displacement.
    if address.is_immediate:
        address, constant = c.add(address, constant), 0
    for value, scale in indices:
        index = c.resize(c.reg(value), POINTER, G.SEXT)
        address = c.add(address, arithmetic.multiply(c, index, c.constant(POINTER, scale)))
    return [c.add(address, constant)]


def _extract_value(c: Context, inst: MemberAccess) -> Sequence[Reg]:
    aggregate = inst.operands[0]
    start = first_register(aggregate.type, inst.indices)
    return c.regs(aggregate)[start : start + len(register_types(inst.type))]


def _insert_value(c: Context, inst: MemberAccess) -> list[Reg]:
    result, member = list(c.regs(inst.operands[0])), c.regs(inst.operands[1])
    start = first_register(inst.type, inst.indices)
    result[start : start + len(member)] = member
    return result


def _extract_element(c: Context, inst: Instruction) -> list[Reg]:
    vector, index = c.regs(inst.operands[0]), c.resize(c.reg(inst.operands[1]), POINTER)
    result = vector[0]
    for lane, value in enumerate(vector):
        result = c.select(c.icmp("eq", index, lane), value, result)
    return [result]


def _insert_element(c: Context, inst: Instruction) -> list[Reg]:
    vector, new = c.regs(inst.operands[0]), c.reg(inst.operands[1])
    index = c.resize(c.reg(inst.operands[2]), POINTER)
    return [c.select(c.icmp("eq", index, lane), new, old) for lane, old in enumerate(vector)]


def _shuffle(c: Context, inst: Instruction) -> list[Reg]:
    first, second, mask = map(c.regs, inst.operands)
    choices = [*first, *second]
    return [choices[index.constant or 0] for index in mask]


HANDLERS: dict[str, Callable[[Context, Any], Sequence[Reg]]] = {
    **dict.fromkeys(_DIRECT, _direct),
    **dict.fromkeys([Opcode.UDIV, Opcode.SDIV, Opcode.UREM, Opcode.SREM], _divide),
    **dict.fromkeys([Opcode.ICMP, Opcode.FCMP], _compare),
    **dict.fromkeys([Opcode.PTRTOINT, Opcode.INTTOPTR, Opcode.ADDRSPACECAST], _resize),
    Opcode.MUL: _multiply,
    Opcode.FREM: _float_remainder,
    Opcode.FNEG: _float_negate,
    Opcode.SELECT: _select,
    Opcode.BITCAST: _bitcast,
    Opcode.FREEZE: _freeze,
    Opcode.GETELEMENTPTR: _element_pointer,
    Opcode.EXTRACTVALUE: _extract_value,
    Opcode.INSERTVALUE: _insert_value,
    Opcode.EXTRACTELEMENT: _extract_element,
    Opcode.INSERTELEMENT: _insert_element,
    Opcode.SHUFFLEVECTOR: _shuffle,
}
