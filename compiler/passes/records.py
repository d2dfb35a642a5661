"""Keeping variables right as code changes: shown with their true value, or as optimized out."""

from collections.abc import Iterable

from compiler.analysis.pointer_uses import constant_gep_offset
from compiler.ir.block import Block
from compiler.ir.constants import ConstantInt, poison
from compiler.ir.debug_records import (
    DECLARE,
    STATEMENT,
    VALUE,
    DebugRecord,
    Expression,
    Fragment,
    Operation,
    VariableInstance,
)
from compiler.ir.instruction import COMMUTATIVE, Instruction
from compiler.ir.instructions import Compare
from compiler.ir.module import Function
from compiler.ir.opcodes import Opcode
from compiler.ir.types import IntType, PointerType, Type
from compiler.ir.values import Value
from compiler.passes.folding import fold

_STACK_VALUE = Operation("DW_OP_stack_value")
_MAX_OPERATIONS = 24
_STACK_BITS = 64
_STACK_MASK = (1 << _STACK_BITS) - 1
_DWARF_OPERATORS = {
    Opcode.ADD: "DW_OP_plus",
    Opcode.SUB: "DW_OP_minus",
    Opcode.MUL: "DW_OP_mul",
    Opcode.AND: "DW_OP_and",
    Opcode.OR: "DW_OP_or",
    Opcode.XOR: "DW_OP_xor",
    Opcode.SHL: "DW_OP_shl",
    Opcode.LSHR: "DW_OP_shr",
    Opcode.ASHR: "DW_OP_shra",
}


def erase_and_salvage(inst: Instruction) -> None:
    """Delete an unused instruction, and let the debugger compute it where that is possible."""
    salvage_records(inst)
    inst.erase()


def salvage_records(inst: Instruction) -> None:
    """Restate the records that use `inst` in terms of `salvaged_from(inst)`, where possible."""
    if not inst.debug_users or not inst.operands:
        return
    if (constant := fold(inst)) is not None:
        for record in list(inst.debug_users):
            record.set_value(constant)
        return
    source, steps = salvaged_from(inst), _as_operations(inst)
    for record in list(inst.debug_users):
        operations = record.expression.operations
        if inst.opcode == Opcode.BITCAST and not operations:
            record.set_value(source)
        elif steps is not None and len(operations) < _MAX_OPERATIONS:
            if record.kind == VALUE and steps and not operations:
                operations = (_STACK_VALUE,)
            elif record.kind == DECLARE and inst.opcode != Opcode.GETELEMENTPTR:
                continue
            record.expression = record.expression._replace(operations=(*steps, *operations))
            record.set_value(source)


def salvaged_from(inst: Instruction) -> Value:
    """The first operand, or the last if the first is a number."""
    return inst.operands[-1 if isinstance(inst.operands[0], ConstantInt) else 0]


def _as_operations(inst: Instruction) -> list[Operation] | None:
    """DWARF that computes `inst` from `salvaged_from(inst)`.

    The stack is 64 bits wide, and the bits above a narrower value are arbitrary, on the way in
    and on the way out. So whatever looks at them extends the value first.
    """
    first, last = inst.operands[0], inst.operands[-1]
    if not _fits_stack(inst.type) or not _fits_stack(first.type):
        return None
    opcode, bits = inst.opcode, first.type.bits
    if opcode in (Opcode.ZEXT, Opcode.PTRTOINT, Opcode.INTTOPTR):
        return _zero_extend(bits)
    if opcode == Opcode.SEXT:
        return _sign_extend(bits)
    if opcode == Opcode.TRUNC:
        return []
    if (offset := constant_gep_offset(inst)) is not None:
        return _apply("DW_OP_plus", offset)
    if isinstance(first, ConstantInt):
        if opcode == Opcode.SUB:
            return [Operation("DW_OP_neg"), *_apply("DW_OP_plus", first.value)]
        return _apply(_DWARF_OPERATORS[opcode], first.value) if opcode in COMMUTATIVE else None
    if not isinstance(last, ConstantInt):
        return None
    if isinstance(inst, Compare):
        return _comparison(inst.predicate, last)
    if opcode not in _DWARF_OPERATORS:
        return None
    extension = {Opcode.LSHR: _zero_extend(bits), Opcode.ASHR: _sign_extend(bits)}.get(opcode, [])
    return extension + _apply(_DWARF_OPERATORS[opcode], last.value)


def _comparison(predicate: str, right: ConstantInt) -> list[Operation] | None:
    """DWARF compares with sign, which is right for an unsigned value only if that is narrower."""
    bits, operator = right.type.bits, f"DW_OP_{predicate[-2:]}"
    if predicate[0] == "s":
        return _sign_extend(bits) + _apply(operator, right.signed & _STACK_MASK)
    if predicate[0] == "u" and bits == _STACK_BITS:
        return None
    return _zero_extend(bits) + _apply(operator, right.value)


def _fits_stack(type: Type) -> bool:
    return isinstance(type, (IntType, PointerType)) and type.bits <= _STACK_BITS


def _apply(operator: str, number: int) -> list[Operation]:
    if operator == "DW_OP_plus":
        return [Operation("DW_OP_plus_uconst", (number & _STACK_MASK,))]
    return [Operation("DW_OP_constu", (number,)), Operation(operator)]


def _zero_extend(bits: int) -> list[Operation]:
    return _apply("DW_OP_and", (1 << bits) - 1) if bits < _STACK_BITS else []


def _sign_extend(bits: int) -> list[Operation]:
    spare = _STACK_BITS - bits
    return _apply("DW_OP_shl", spare) + _apply("DW_OP_shra", spare) if spare else []


def make_optimized_out(record: DebugRecord) -> None:
    record.set_value(poison(record.value.type))
    record.expression = Expression((), record.expression.fragment)


def records_in(block: Block) -> list[DebugRecord]:
    return [record for inst in block.instructions() for record in inst.records or ()]


def add_records_at_start(block: Block, records: list[DebugRecord]) -> None:
    """Put records behind the block's phis, ahead of those that are there."""
    holder = block.first_non_phi
    if block.is_pad and holder.next is not None:
        holder = holder.next
    if records:
        block.add_records(holder, records, ahead=True)


def move_records_to_join(block: Block, join: Block) -> None:
    """Account for the assignments of a block that is going away, on one of the paths to `join`.

    Dropping them would leave the old values showing, and moving them would apply them to the
    other paths too. So their variables become optimized out, unless the join says better.
    Its statement markers go: in the join they would stop a debugger on the other paths.
    """
    records: list[DebugRecord] = []
    for inst in block.instructions():
        records += [item for item in block.take_records(inst) or () if item.kind != STATEMENT]
    for record in records:
        if record.kind == VALUE:
            make_optimized_out(record)
    add_records_at_start(join, records)


def delete_records(function: Function, obsolete: Iterable[DebugRecord]) -> None:
    """Delete many records in one walk."""
    records = set(obsolete)
    if not records:
        return
    for record in records:
        record.release()
    for inst in function.instructions():
        if inst.records:
            inst.records = [record for record in inst.records if record not in records] or None


def drop_overridden_records(inst: Instruction) -> None:
    """Of several values for one variable with no marker between them, only the last is seen."""
    seen: set[tuple[VariableInstance, Fragment | None]] = set()
    kept = []
    for record in reversed(inst.records or ()):
        if record.kind == STATEMENT:
            seen.clear()
        if record.kind != VALUE:
            kept.append(record)
        elif (key := (record.instance, record.expression.fragment)) in seen:
            record.release()
        else:
            seen.add(key)
            kept.append(record)
    inst.records = kept[::-1] or None
