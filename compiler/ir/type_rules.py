"""Which operand and result types each instruction accepts. A problem is returned as a phrase."""

from collections.abc import Sequence

from compiler.ir.constants import Constant, ConstantInt
from compiler.ir.instruction import Instruction
from compiler.ir.instructions import (
    CASTS,
    FLOAT_BINARY,
    INT_BINARY,
    CallSite,
    GetElementPtr,
    MemberAccess,
    MemoryAccess,
    Switch,
    Terminator,
)
from compiler.ir.opcodes import Opcode
from compiler.ir.types import (
    I1,
    VOID,
    AggregateType,
    ArrayType,
    FloatType,
    IntType,
    PointerType,
    StructType,
    Type,
    VectorType,
)
from compiler.ir.values import Value

_CAST_CLASSES: dict[str, tuple[type[Type], type[Type]]] = {
    **dict.fromkeys([Opcode.TRUNC, Opcode.ZEXT, Opcode.SEXT], (IntType, IntType)),
    **dict.fromkeys([Opcode.FPTRUNC, Opcode.FPEXT], (FloatType, FloatType)),
    **dict.fromkeys([Opcode.FPTOUI, Opcode.FPTOSI], (FloatType, IntType)),
    **dict.fromkeys([Opcode.UITOFP, Opcode.SITOFP], (IntType, FloatType)),
    Opcode.PTRTOINT: (PointerType, IntType),
    Opcode.INTTOPTR: (IntType, PointerType),
    Opcode.ADDRSPACECAST: (PointerType, PointerType),
}
_OPERAND_COUNTS = {
    **dict.fromkeys(
        [
            *CASTS,
            Opcode.FNEG,
            Opcode.FREEZE,
            Opcode.LOAD,
            Opcode.ALLOCA,
            Opcode.VA_ARG,
            Opcode.SWITCH,
        ],
        1,
    ),
    **dict.fromkeys(
        [*INT_BINARY, *FLOAT_BINARY, Opcode.ICMP, Opcode.FCMP, Opcode.STORE, Opcode.EXTRACTELEMENT],
        2,
    ),
    **dict.fromkeys([Opcode.SELECT, Opcode.INSERTELEMENT, Opcode.SHUFFLEVECTOR, Opcode.CMPXCHG], 3),
}


def _lanes(type: Type) -> int:
    return type.count if isinstance(type, VectorType) else 0


def _unless(holds: bool, problem: str) -> str | None:
    return None if holds else problem


def member_type(type: Type, indices: Sequence[int]) -> Type | None:
    """The type that extractvalue would give; None if the indices are wrong."""
    for index in indices:
        if not isinstance(type, AggregateType) or index >= type.count:
            return None
        type = type.member(index)
    return type if indices else None


def cast_problem(opcode: str, source: Type, target: Type) -> str | None:
    if opcode == Opcode.BITCAST:
        pointers = isinstance(source.scalar, PointerType) or isinstance(target.scalar, PointerType)
        valid = source is target if pointers else source.bits == target.bits > 0
        valid &= not source.is_aggregate and not target.is_aggregate
    else:
        source_class, target_class = _CAST_CLASSES[opcode]
        valid = isinstance(source.scalar, source_class) and isinstance(target.scalar, target_class)
        valid &= _lanes(source) == _lanes(target)
        if opcode.endswith("trunc"):
            valid &= source.bits > target.bits
        elif opcode.endswith("ext"):
            valid &= source.bits < target.bits
    return None if valid else f"{opcode} cannot turn {source} into {target}"


def gep_problem(source_type: Type, operands: Sequence[Value]) -> str | None:
    if not isinstance(operands[0].type.scalar, PointerType):
        return "the base is not a pointer"
    if not all(isinstance(index.type.scalar, IntType) for index in operands[1:]):
        return "an index is not an integer"
    type = source_type
    for index in operands[2:]:
        if isinstance(type, (ArrayType, VectorType)):
            type = type.element
        elif (
            isinstance(type, StructType)
            and isinstance(index, ConstantInt)
            and index.value < type.count
        ):
            type = type.fields[index.value]
        else:
            return f"an index names no member of {type}"
    return None


def type_problem(inst: Instruction) -> str | None:
    """What is wrong with the types of an instruction that is in a block, if anything."""
    count = _OPERAND_COUNTS.get(inst.opcode)
    if count is not None and len(inst.operands) != count:
        return f"it takes {count} operands"
    if isinstance(inst, MemoryAccess):
        return _memory_problem(inst)
    if isinstance(inst, CallSite):
        return _call_problem(inst)
    if isinstance(inst, Terminator):
        return _terminator_problem(inst)
    if isinstance(inst, GetElementPtr):
        return gep_problem(inst.source_type, inst.operands)
    if isinstance(inst, MemberAccess):
        member = member_type(inst.operands[0].type, inst.indices)
        given = inst.type if inst.opcode == Opcode.EXTRACTVALUE else inst.operands[1].type
        return _unless(member is given, "the member has another type")
    return _operator_problem(inst)


def _operator_problem(inst: Instruction) -> str | None:
    opcode, result = inst.opcode, inst.type
    types = [operand.type for operand in inst.operands]
    if opcode in CASTS:
        return cast_problem(opcode, types[0], result)
    if opcode in INT_BINARY:
        valid = types == [result, result] and isinstance(result.scalar, IntType)
        return _unless(valid, "it takes integers of its own type")
    if opcode in FLOAT_BINARY or opcode == Opcode.FNEG:
        valid = set(types) == {result} and isinstance(result.scalar, FloatType)
        return _unless(valid, "it takes floating-point numbers of its own type")
    if opcode in (Opcode.ICMP, Opcode.FCMP):
        classes = (IntType, PointerType) if opcode == Opcode.ICMP else (FloatType,)
        valid = types[0] is types[1] and isinstance(types[0].scalar, classes)
        return _unless(valid, f"it cannot compare {types[0]} with {types[1]}")
    if opcode in (Opcode.PHI, Opcode.FREEZE):
        return _unless(set(types) <= {result}, "its operands must have its type")
    if opcode == Opcode.SELECT:
        valid = types[0].scalar is I1 and _lanes(types[0]) in (0, _lanes(result))
        return _unless(valid and types[1:] == [result, result], "it takes i1 and two of its type")
    if opcode == Opcode.ALLOCA:
        return _unless(isinstance(types[0], IntType), "the count is not an integer")
    if opcode in (Opcode.EXTRACTELEMENT, Opcode.INSERTELEMENT):
        element = result if opcode == Opcode.EXTRACTELEMENT else types[1]
        valid = _lanes(types[0]) > 0 and types[0].scalar is element
        return _unless(valid and isinstance(types[-1], IntType), "it takes a vector and an index")
    if opcode == Opcode.SHUFFLEVECTOR:
        mask = inst.operands[2]
        valid = isinstance(mask, Constant) and isinstance(mask.type.scalar, IntType)
        valid &= types[0] is types[1] and _lanes(mask.type) > 0
        return _unless(valid, "it takes two vectors of one type and a constant mask")
    known = opcode in (Opcode.VA_ARG, Opcode.LANDINGPAD, Opcode.CATCHPAD, Opcode.CLEANUPPAD)
    return _unless(known, "there is no such opcode")


def _memory_problem(access: MemoryAccess) -> str | None:
    if access.opcode == Opcode.FENCE:
        return None
    if not isinstance(access.pointer.type, PointerType):
        return "the address is not a pointer"
    if access.opcode == Opcode.CMPXCHG and access.operands[1].type is not access.operands[2].type:
        return "the two values differ in type"
    return _unless(all(value.type.is_sized for value in access.operands), "a value has no size")


def _call_problem(call: CallSite) -> str | None:
    signature = call.function_type
    given = tuple([arg.type for arg in call.args])
    if signature.is_vararg:
        given = given[: len(signature.params)]
    if given != signature.params or call.type is not signature.result:
        return f"the arguments do not match {signature}"
    if call.intrinsic and getattr(call.callee, "function_type", None) is not signature:
        return "an intrinsic is called with another type than its own"
    return _unless(isinstance(call.callee.type, PointerType), "the callee is not a pointer")


def _terminator_problem(inst: Terminator) -> str | None:
    types = [operand.type for operand in inst.operands]
    if inst.opcode == Opcode.BR:
        valid = (types, len(inst.targets)) in (([], 1), ([I1], 2))
        return _unless(valid, "it takes one target, or an i1 and two targets")
    if inst.opcode == Opcode.RET:
        result = inst.block.function.function_type.result
        return _unless(types == ([] if result is VOID else [result]), f"it must return {result}")
    if inst.opcode == Opcode.INDIRECTBR:
        return _unless(isinstance(types[0], PointerType), "the address is not a pointer")
    if isinstance(inst, Switch):
        if not isinstance(types[0], IntType) or any(c.type is not types[0] for c in inst.cases):
            return "it takes an integer, and cases of that type"
        distinct = len(set(inst.cases)) == len(inst.cases) == len(inst.targets) - 1
        return _unless(distinct, "each case must appear once, with one target")
    return None
