"""What an instruction may do besides producing its value."""

from compiler.ir.constants import ConstantInt, InlineAsm
from compiler.ir.instruction import Instruction
from compiler.ir.instructions import BINARY, CASTS, Call, CallSite, Load
from compiler.ir.module import Function
from compiler.ir.opcodes import Opcode

_DIVISIONS = frozenset([Opcode.UDIV, Opcode.SDIV, Opcode.UREM, Opcode.SREM])
_VECTOR_OPERATIONS = frozenset([Opcode.EXTRACTELEMENT, Opcode.INSERTELEMENT, Opcode.SHUFFLEVECTOR])
_OTHER_PURE = frozenset(
    [
        Opcode.ICMP,
        Opcode.FCMP,
        Opcode.SELECT,
        Opcode.GETELEMENTPTR,
        Opcode.FNEG,
        Opcode.FREEZE,
        Opcode.EXTRACTVALUE,
        Opcode.INSERTVALUE,
    ]
)
_PURE = BINARY | CASTS | _VECTOR_OPERATIONS | _OTHER_PURE
# A vector index out of range is only poison, but it is lowered to an access to the stack.
_ALWAYS_SAFE = _PURE - _DIVISIONS - _VECTOR_OPERATIONS - {Opcode.FREM}
_HARMLESS = _PURE | {Opcode.PHI, Opcode.ALLOCA}

LIFETIME_MARKERS = ("lifetime.start", "lifetime.end")


def is_pure(inst: Instruction) -> bool:
    """Whether its value depends on its operands alone, and it has no effect. It may trap."""
    return inst.opcode in _PURE or (isinstance(inst, Call) and _memory_effect(inst) == "none")


def has_side_effects(inst: Instruction) -> bool:
    """Whether it must run even if nothing uses its value. If not, it writes no memory."""
    if inst.opcode in _HARMLESS:
        return False
    if isinstance(inst, Load):
        return not inst.is_simple
    return not (isinstance(inst, Call) and _memory_effect(inst) in ("none", "read"))


def can_speculate(inst: Instruction) -> bool:
    """Whether it may run on a path where it did not, whatever its operands are there."""
    if inst.opcode in _DIVISIONS:
        divisor = inst.operands[1]
        # The most negative number divided by -1 traps too.
        return isinstance(divisor, ConstantInt) and divisor.signed not in (0, -1)
    if isinstance(inst, Call):
        return is_pure(inst) and inst.has_attribute("speculatable")
    return inst.opcode in _ALWAYS_SAFE


def is_lifetime_marker(inst: Instruction) -> bool:
    return isinstance(inst, Call) and inst.intrinsic in LIFETIME_MARKERS


def may_return_twice(function: Function) -> bool:
    """Whether it calls setjmp or the like, which adds edges that the CFG doesn't show."""
    return any(
        inst.has_attribute("returns_twice") or inst.intrinsic == "eh.sjlj.setjmp"
        for inst in function.instructions()
        if isinstance(inst, CallSite)
    )


def _memory_effect(call: Call) -> object:
    """The argument of `memory(...)`, for a call that is sure to come back."""
    callee = call.callee
    if isinstance(callee, InlineAsm) or call.bundles:
        return None
    if not (call.has_attribute("willreturn") and call.has_attribute("nounwind")):
        return None
    declared = callee.attributes.get("memory") if isinstance(callee, Function) else None
    effect = call.attributes.get("memory", declared)
    return "read" if effect == "argmem: read" else effect
