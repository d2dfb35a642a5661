"""Why an instruction came without a location, in a function that has debug info."""

from compiler.ir.constants import ConstantInt
from compiler.ir.debug_loc import FROM_FRONT_END, DebugLoc, Kind
from compiler.ir.instruction import Instruction
from compiler.ir.instructions import CASTS, Alloca, Call, Load, Store, Switch
from compiler.ir.module import Function
from compiler.ir.opcodes import Opcode
from compiler.ir.step import FRONT_END
from compiler.ir.values import Value

UNKNOWN_TO_FRONT_END = DebugLoc(kind=Kind.UNKNOWN, pass_name=FRONT_END)
_STRUCTURE = frozenset([Opcode.ALLOCA, Opcode.PHI, Opcode.UNREACHABLE])
_REPACKING = CASTS | {Opcode.GETELEMENTPTR, Opcode.EXTRACTVALUE}


def explain_unlocated(function: Function, otherwise: DebugLoc) -> None:
    """Only what no source construct asks for is compiler-generated. The rest gets `otherwise`."""
    is_at_entry = True
    for inst in function.instructions():
        is_unlocated = inst.loc is FROM_FRONT_END
        is_at_entry = is_at_entry and inst.block is function.entry
        if not is_unlocated or _is_structure(inst) or (is_at_entry and _sets_up_frame(inst)):
            continue
        # All of a function's `goto *` share one jump, and nothing says which of them led there.
        inst.loc = UNKNOWN_TO_FRONT_END if inst.opcode == Opcode.INDIRECTBR else otherwise


def _is_structure(inst: Instruction) -> bool:
    if inst.opcode in _STRUCTURE or (inst.opcode == Opcode.BR and not inst.operands):
        return True
    # A number in a slot that is no variable's says where to go on once a cleanup has run.
    if isinstance(inst, Store):
        return isinstance(inst.value, ConstantInt) and _is_nameless_slot(inst.pointer)
    if isinstance(inst, Load):
        return _is_nameless_slot(inst.pointer) and all(isinstance(x, Switch) for x in inst.users)
    if isinstance(inst, Switch) and isinstance(tested := inst.operands[0], Load):
        return _is_structure(tested)
    return False


def _is_nameless_slot(pointer: Value) -> bool:
    return isinstance(pointer, Alloca) and not pointer.debug_users


def _sets_up_frame(inst: Instruction) -> bool:
    """Whether it is part of moving the parameters into their allocas."""
    if isinstance(inst, (Load, Store)):
        return _is_in_frame(inst.pointer)
    if isinstance(inst, Call):
        return inst.intrinsic == "memcpy" and _is_in_frame(inst.args[0])
    is_unlocated = (
        not isinstance(operand, Instruction) or operand.loc is FROM_FRONT_END
        for operand in inst.operands
    )
    return inst.opcode in _REPACKING and all(is_unlocated)


def _is_in_frame(pointer: Value) -> bool:
    if isinstance(pointer, Instruction) and pointer.opcode == Opcode.GETELEMENTPTR:
        pointer = pointer.operands[0]
    return isinstance(pointer, Alloca)
