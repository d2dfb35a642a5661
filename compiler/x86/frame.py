"""The frame's layout, and the prologue and epilogues with their call frame information.

16(%rbp)    arguments on the stack
 8(%rbp)    return address
 0(%rbp)    caller's rbp
            callee-saved registers
            slots, smallest first, so that most have a one-byte displacement
            what alloca adds at run time
 0(%rsp)    arguments of calls
"""

from compiler.ir.debug_loc import DebugLoc
from compiler.ir.types import align_up
from compiler.mir.errors import UnsupportedFeature
from compiler.x86.abi import INCOMING_OFFSET
from compiler.x86.machine import MachineFunction, Memory, Op, Operand
from compiler.x86.registers import CALLEE_SAVED, RBP, RSP, PhysReg

_EXITS = ("ret", "tail_call")
_MAX_FRAME_SIZE = (1 << 31) - (1 << 25)


def build_frame(function: MachineFunction) -> None:
    if function.generic.is_naked:
        return
    saved = _registers_to_save(function)
    size = 8 * len(saved)
    for slot in sorted(function.generic.slots, key=lambda slot: slot.size):
        if not slot.is_placed:
            size = align_up(size + slot.size, slot.align)
            slot.offset = -size
    if size > _MAX_FRAME_SIZE:
        error = UnsupportedFeature("a stack frame of 2 GB")
        error.locate(function.generic.entry_loc)
        raise error
    reserved = align_up(size, 16) + function.outgoing_size - 8 * len(saved)

    function.blocks[0].ops[:0] = _prologue(saved, reserved, function.generic.entry_loc)
    for block in function.blocks:
        exit = block.ops[-1]
        if exit.opcode in _EXITS:
            epilogue = _epilogue(saved, bool(reserved) or function.moves_stack_pointer, exit.loc)
            epilogue[0].records, exit.records = exit.records, None
            exit.cfi = ".cfi_restore_state"
            block.ops[-1:] = [*epilogue, exit]


def _registers_to_save(function: MachineFunction) -> list[PhysReg]:
    used: set[object] = set()
    for op in function.ops():
        used.update(op.operands)
        used.update(op.writes)
    return [reg for reg in CALLEE_SAVED if reg in used]


def _op(loc: DebugLoc, opcode: str, *operands: Operand, cfi: str = "") -> Op:
    op = Op(opcode, operands, loc)
    op.cfi = cfi
    return op


def _prologue(saved: list[PhysReg], reserved: int, loc: DebugLoc) -> list[Op]:
    ops = [
        _op(loc, "pushq", RBP, cfi=".cfi_def_cfa_offset 16; .cfi_offset %rbp, -16"),
        _op(loc, "movq", RSP, RBP, cfi=".cfi_def_cfa_register %rbp"),
    ]
    for depth, reg in enumerate(saved, 1):
        ops.append(_op(loc, "pushq", reg, cfi=f".cfi_offset {reg}, {-INCOMING_OFFSET - 8 * depth}"))
    if reserved:
        ops.append(_op(loc, "subq", reserved, RSP))
    return ops


def _epilogue(saved: list[PhysReg], has_locals: bool, loc: DebugLoc) -> list[Op]:
    ops = []
    if saved and has_locals:
        ops.append(_op(loc, "leaq", Memory(RBP, -8 * len(saved)), RSP))
    ops += [_op(loc, "popq", reg) for reg in reversed(saved)]
    # Code may follow the exit, and that still has its frame.
    cfi = ".cfi_remember_state; .cfi_def_cfa %rsp, 8"
    if has_locals and not saved:
        return [_op(loc, "leave", cfi=cfi)]
    return [*ops, _op(loc, "popq", RBP, cfi=cfi)]
