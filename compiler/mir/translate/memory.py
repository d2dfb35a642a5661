"""Stack memory, loads and stores, block copies and atomic operations."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from compiler.ir.instructions import Alloca, Load, MemoryAccess, Store
from compiler.ir.opcodes import Opcode
from compiler.ir.types import Type, align_up
from compiler.mir import opcodes as G
from compiler.mir.builder import Builder
from compiler.mir.errors import UnsupportedFeature
from compiler.mir.function import Reg
from compiler.mir.legalize.memory import access_types
from compiler.mir.translate import arithmetic
from compiler.mir.translate.context import Context
from compiler.mir.translate.layout import lane_count, low_type, members
from compiler.mir.types import F128, POINTER, S1, S8, S32, S64, S128, LowType, scalar

STACK_ALIGN = 16
_MAX_INLINE_BYTES = 64
_SEQUENTIALLY_CONSISTENT = 5  # __ATOMIC_SEQ_CST


def _alloca(c: Context, inst: Alloca) -> list[Reg]:
    slack = max(inst.align - STACK_ALIGN, 0)
    size = inst.static_size
    if size is not None:
        slot = c.function.new_slot(max(size, 1) + slack, min(inst.align, STACK_ALIGN))
        address = c.function.address(slot)
        if not slack:
            return [address]
    else:
        total = c.mul(c.resize(c.reg(inst.operands[0]), S64), inst.allocated_type.size)
        rounded = c.and_(c.add(total, slack + STACK_ALIGN - 1), -STACK_ALIGN)
        address = c.effect(G.DYNAMIC_ALLOCA, POINTER, rounded)
    if slack:
        address = c.and_(c.add(address, slack), -inst.align)
    # A debugger finds the variable here after the address has left its register.
    c.homes[inst] = c.function.address(c.function.new_slot(8, 8))
    c.store(address, c.homes[inst])
    return [address]


def _is_packed(type: Type) -> bool:
    """Whether it is a vector whose lanes are not whole bytes."""
    return lane_count(type) > 1 and type.scalar.bits % 8 != 0


def _load(c: Context, inst: Load) -> list[Reg]:
    base, is_volatile = c.reg(inst.operands[0]), not inst.is_simple
    if inst.ordering and inst.type.bits > 64:
        bits = c.call_library("__atomic_load_16", S128, base, _SEQUENTIALLY_CONSISTENT)
        return [c.field(bits, 0, low_type(inst.type))]
    values = []
    for offset, member in members(inst.type):
        type, count = low_type(member), lane_count(member)
        if count > 1 and _is_packed(member):
            whole = c.load(scalar(member.bits), c.add(base, offset), is_volatile)
            values += [c.field(whole, lane * type.bits, type) for lane in range(count)]
            continue
        for start in range(offset, offset + count * type.size, type.size):
            values.append(c.load(type, c.add(base, start) if start else base, is_volatile))
    return values


def _store(c: Context, inst: Store) -> None:
    values, base = c.regs(inst.operands[0]), c.reg(inst.operands[1])
    if inst.ordering == "seq_cst" or (inst.ordering and inst.value.type.bits > 64):
        _exchange(c, c.bits_of(values[0]), base)
        return
    position = 0
    for offset, member in members(inst.operands[0].type):
        lanes = values[position : position + lane_count(member)]
        position += len(lanes)
        if len(lanes) > 1 and _is_packed(member):
            lanes = [c.concatenate(lanes, scalar(member.bits))]
        for value in lanes:
            c.store(value, c.add(base, offset) if offset else base)
            offset += value.type.size


def chunks(size: int) -> list[tuple[int, LowType]]:
    """The offset and type of each access with which to copy `size` bytes."""
    result = []
    offset = 0
    for type in [F128] * (size // 16) + access_types(size % 16):
        result.append((offset, type))
        offset += type.size
    return result


def copy(b: Builder, name: str, destination: Reg, source: Reg, size: Reg) -> None:
    """`name` is memcpy or memmove."""
    if size.constant is None or size.constant > _MAX_INLINE_BYTES:
        b.call_library(name, POINTER, destination, source, b.resize(size, S64))
        return
    # Reading everything first makes an overlap harmless.
    values = {at: b.load(type, b.add(source, at)) for at, type in chunks(size.constant)}
    for offset, value in values.items():
        b.store(value, b.add(destination, offset))


def fill(b: Builder, destination: Reg, byte: Reg, size: Reg) -> None:
    if size.constant is None or size.constant > _MAX_INLINE_BYTES or byte.constant is None:
        b.call_library("memset", POINTER, destination, b.resize(byte, S32), b.resize(size, S64))
        return
    for offset, type in chunks(size.constant):
        b.store(b.constant(type, type.mask // 0xFF * byte.constant), b.add(destination, offset))


def _exchange(b: Builder, value: Reg, address: Reg) -> Reg:
    if value.type.bits <= 64:
        return b.effect(G.ATOMIC_XCHG, value.type, value, address)
    wide = b.resize(value, S128)
    old = b.call_library("__atomic_exchange_16", S128, address, wide, _SEQUENTIALLY_CONSISTENT)
    return b.resize(old, value.type)


def _compare_and_swap(b: Builder, address: Reg, expected: Reg, new: Reg) -> list[Reg]:
    """The value that was there, and whether it was replaced."""
    if new.type.bits <= 64:
        old = b.effect(G.ATOMIC_CMPXCHG, new.type, expected, new, address)
        return [old, b.icmp("eq", old, expected)]
    buffer = b.function.address(b.function.new_slot(16, 16))
    b.store(expected, buffer)
    orders = [_SEQUENTIALLY_CONSISTENT] * 2
    swapped = b.call_library("__atomic_compare_exchange_16", S8, address, buffer, new, *orders)
    return [b.load(new.type, buffer), b.resize(swapped, S1)]


def _cmpxchg(c: Context, inst: MemoryAccess) -> list[Reg]:
    return _compare_and_swap(c, *map(c.reg, inst.operands))


def _updater(b: Builder, operation: str) -> Callable[[Reg, Reg], Reg]:
    if operation in ("add", "sub", "and", "or", "xor", "fadd", "fsub"):
        return partial(b.binary, f"G_{operation.upper()}")
    if operation in ("fmax", "fmin"):
        return partial(b.binary, f"G_{operation.upper()}NUM")
    if operation == "nand":
        return lambda old, value: b.xor(b.and_(old, value), -1)
    predicates = {"max": "sgt", "min": "slt", "umax": "ugt", "umin": "ult"}
    if operation not in predicates:
        raise UnsupportedFeature(f"the atomic operation '{operation}'")
    return partial(arithmetic.extreme, b, predicates[operation])


def _atomic_update(c: Context, inst: MemoryAccess) -> list[Reg]:
    address, value = map(c.reg, inst.operands)
    type = value.type
    if inst.operation == "xchg":
        return [c.bitcast(_exchange(c, c.bits_of(value), address), type)]
    if inst.operation in ("add", "sub") and type.bits <= 64:
        addend = value if inst.operation == "add" else c.negate(value)
        return [c.effect(G.ATOMIC_ADD, type, addend, address)]

    retry, done = c.new_block(), c.new_block()
    c.jump(retry)
    c.open(retry)
    # This load need not be atomic: the swap fails if it saw a torn value.
    cell = scalar(align_up(type.bits, 128) if type.bits > 64 else type.bits)
    expected = c.load(cell, address, is_volatile=True)
    old = c.field(expected, 0, type)
    new = c.resize(c.bits_of(_updater(c, inst.operation)(old, value)), cell)
    c.branch(_compare_and_swap(c, address, expected, new)[1], done, retry)
    c.open(done)
    return [old]


def _fence(c: Context, inst: MemoryAccess) -> None:
    # x86 reorders only a store with a later load, and no pass below reorders memory accesses.
    if inst.ordering == "seq_cst" and not inst.sync_scope:
        c.emit(G.FENCE, (), ())


HANDLERS: dict[str, Callable[[Context, Any], Sequence[Reg] | None]] = {
    Opcode.ALLOCA: _alloca,
    Opcode.LOAD: _load,
    Opcode.STORE: _store,
    Opcode.CMPXCHG: _cmpxchg,
    Opcode.ATOMICRMW: _atomic_update,
    Opcode.FENCE: _fence,
}
