"""DWARF expressions that say where a variable is, or what its value is."""

from collections.abc import Sequence

from elftools.dwarf.dwarf_expr import DW_OP_name2opcode

from compiler.debuginfo.encoding import Code, sleb, uleb
from compiler.ir.debug_records import Fragment, Operation
from compiler.mir.function import FrameSlot, Record, Reg
from compiler.mir.types import Bank
from compiler.x86.abi import INCOMING_OFFSET
from compiler.x86.call_sites import ArgumentValue
from compiler.x86.machine import Memory
from compiler.x86.registers import PhysReg
from compiler.x86.variable_locations import EntryValue, Place

_WHOLE_BYTES = (8, 16, 32, 64, 80, 128)
_SIGNED_OPERANDS = ("DW_OP_consts",)


def operation(name: str, *operands: bytes | str) -> Code:
    return Code(bytes([DW_OP_name2opcode[f"DW_OP_{name}"]]), *operands)


# Unlike rbp, the canonical frame address is also right in the prologue and in epilogues.
FRAME_BASE = operation("call_frame_cfa")
_STACK_VALUE = operation("stack_value")


def describe(record: Record, place: Place) -> Code | None:
    """The location of a variable, or of a fragment, whose record has its value in `place`."""
    operations, is_address = record.expression.operations, record.is_address
    if not is_address and not operations and record.bits in _WHOLE_BYTES:
        if isinstance(place, PhysReg):
            return in_register(place)
        if isinstance(place, FrameSlot):
            return _frame_address(place, 0)
        if isinstance(place, Reg) and place.constant is not None and record.bits > 64:
            return operation("implicit_value", uleb(16), place.constant.to_bytes(16, "little"))
    last = operations[-1].name if operations else ""
    if last == "DW_OP_stack_value" or (last == "DW_OP_deref" and not is_address):
        operations, is_address = operations[:-1], last == "DW_OP_deref"
    value, rest = _push(place, record.bits), translate(operations)
    if value is None or rest is None:
        return None
    return value + rest if is_address else value + rest + _STACK_VALUE


def translate(operations: Sequence[Operation]) -> Code | None:
    """None if an operation is one of LLVM's own."""
    code = Code()
    for name, args in operations:
        numbers = [arg for arg in args if isinstance(arg, int)]
        if name not in DW_OP_name2opcode or len(numbers) < len(args):
            return None
        if name in _SIGNED_OPERANDS:
            operands = [sleb((number + (1 << 63)) % (1 << 64) - (1 << 63)) for number in numbers]
        else:
            operands = [uleb(number % (1 << 64)) for number in numbers]
        code += operation(name.removeprefix("DW_OP_"), *operands)
    return code


def compose(pieces: Sequence[tuple[Fragment | None, Code]], size: int | None) -> Code:
    """One location for a variable of `size` bits, from those of fragments.

    Where two overlap, the one that starts first wins.
    """
    code = Code()
    end = 0
    for fragment, location in sorted(pieces, key=lambda piece: piece[0] or Fragment(-1, 0)):
        if fragment is None:
            return location
        if fragment.offset >= end:
            code += _piece(fragment.offset - end) + location + _piece(fragment.size)
            end = fragment.offset + fragment.size
    # gdb shows bits that no piece covers as a synthetic pointer, and not as optimized out.
    return code + _piece(max((size or 0) - end, 0))


def _piece(bits: int) -> Code:
    if bits == 0:
        return Code()
    if bits % 8:
        return operation("bit_piece", uleb(bits), uleb(0))
    return operation("piece", uleb(bits // 8))


def in_register(reg: PhysReg) -> Code:
    number = reg.dwarf_number
    return operation(f"reg{number}") if number < 32 else operation("regx", uleb(number))


def argument(value: ArgumentValue) -> Code | None:
    """Computes, in the caller's frame, what a call passed."""
    if isinstance(value, int):
        return operation("consts", sleb(value))
    if not isinstance(value, Memory):
        return _push(value, 64)
    assert isinstance(value.base, FrameSlot)
    return _frame_address(value.base, value.displacement)


def _frame_address(slot: FrameSlot, offset: int) -> Code:
    return operation("fbreg", sleb(slot.offset + offset - INCOMING_OFFSET))


def _push(place: Place, bits: int) -> Code | None:
    """Put the value on the DWARF stack, without the undefined bits above its width."""
    if bits > 64:
        return None
    if isinstance(place, Reg):
        if place.address is None:
            return operation("constu", uleb((place.constant or 0) % (1 << bits)))
        base, offset = place.address
        if isinstance(base, FrameSlot):
            return _frame_address(base, offset)
        code = operation("addr", f"{base.name}{offset:+}")
    elif isinstance(place, FrameSlot):
        code = _frame_address(place, 0) + operation("deref")
    elif isinstance(place, EntryValue):
        code = operation("entry_value", uleb(1)) + in_register(place.reg)
    elif place.bank is Bank.GENERAL:
        code = operation(f"breg{place.dwarf_number}", sleb(0))
    else:
        return None
    if bits < 64:
        code += operation("constu", uleb((1 << bits) - 1)) + operation("and")
    return code
