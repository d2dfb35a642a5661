"""Why an instruction came without a location, in a function that has debug info."""

from typing import cast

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
    parameters: set[Value] = set(function.args)
    for inst in function.instructions():
        if inst.loc is not FROM_FRONT_END or _is_structure(inst):
            continue
        if inst.block is function.entry and _moves_a_parameter(inst, parameters):
            parameters.add(inst)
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


def _moves_a_parameter(inst: Instruction, parameters: set[Value]) -> bool:
    """Whether it helps to put a parameter into its alloca. `parameters` are those on their way.

    One that arrives in pieces is put together in a slot that is no variable's.
    """
    if isinstance(inst, Store):
        return inst.value in parameters and isinstance(_base_of(inst.pointer), Alloca)
    if isinstance(inst, Load):
        return _holds_a_parameter(inst.pointer, parameters)
    if isinstance(inst, Call):
        return inst.intrinsic == "memcpy" and _holds_a_parameter(inst.args[1], parameters)
    if inst.opcode == Opcode.GETELEMENTPTR and isinstance(inst.operands[0], Alloca):
        return all(user.loc is FROM_FRONT_END for user in inst.users)  # which are judged in turn
    return inst.opcode in _REPACKING and inst.operands[0] in parameters


def _holds_a_parameter(pointer: Value, parameters: set[Value]) -> bool:
    base = _base_of(pointer)
    is_filled = _is_nameless_slot(base) and any(user in parameters for user in base.users)
    return is_filled or base in parameters


def _base_of(pointer: Value) -> Value:
    is_member = isinstance(pointer, Instruction) and pointer.opcode == Opcode.GETELEMENTPTR
    return cast(Instruction, pointer).operands[0] if is_member else pointer
