"""Patterns for integer operations."""

from collections.abc import Callable

from compiler.mir import opcodes as G
from compiler.mir.function import Instr, Reg
from compiler.mir.types import S8, S16, S32
from compiler.x86.machine import Memory
from compiler.x86.registers import RAX, RCX, RDX
from compiler.x86.select import conditions
from compiler.x86.select.selector import Selector, exact_suffix, immediate, suffix, underlying

_TWO_ADDRESS = {G.SUB: "sub", G.AND: "and", G.OR: "or", G.XOR: "xor", G.MUL: "imul"}
_SHIFTS = {G.SHL: "shl", G.LSHR: "shr", G.ASHR: "sar", G.ROTL: "rol", G.ROTR: "ror"}


def _copy(s: Selector, instr: Instr) -> None:
    s.move(instr.uses[0], instr.defs[0])


def _add(s: Selector, instr: Instr) -> None:
    # lea has three operands, so it needs no copy and can take in a shift and a second sum.
    sum = Memory(None)
    s.add_term(sum, instr.uses[1])
    s.emit(f"lea{suffix(instr.defs[0].type)}", s.add_to_address(sum, instr.uses[0]), instr.defs[0])


def _two_address(s: Selector, instr: Instr) -> None:
    (result,), (left, right) = instr.defs, instr.uses
    size = suffix(result.type)
    if instr.opcode == G.MUL and immediate(right) is not None:
        s.emit(f"imul_immediate{size}", s.source(right), s.use(left), result)
    elif instr.opcode == G.SUB and left.constant == 0:
        s.move(right, result)
        s.emit(f"neg{size}", result)
    else:
        operand = s.source(right)
        s.move(left, result)
        s.emit(_TWO_ADDRESS[instr.opcode] + size, operand, result)


def _shift(s: Selector, instr: Instr) -> None:
    (result,), (value, amount) = instr.defs, instr.uses
    opcode = _SHIFTS[instr.opcode] + suffix(result.type)
    if amount.constant is None:
        s.move(amount, RCX)
        s.move(value, result)
        s.emit(opcode, RCX, result)
    else:
        s.move(value, result)
        s.emit(opcode, amount.constant % result.type.bits, result)


def _divide(s: Selector, instr: Instr) -> None:
    (result,), (left, right) = instr.defs, instr.uses
    size = suffix(result.type)
    divisor = s.use(right)
    s.move(left, RAX)
    if instr.opcode in (G.SDIV, G.SREM):
        s.emit("cltd" if size == "l" else "cqto", reads=[RAX], writes=[RDX])
        opcode = "idiv"
    else:
        s.emit("clear", RDX)
        opcode = "div"
    s.emit(opcode + size, divisor, reads=[RAX, RDX], writes=[RAX, RDX])
    s.copy(RAX if instr.opcode in (G.SDIV, G.UDIV) else RDX, result, result.type)


def _multiply_high(s: Selector, instr: Instr) -> None:
    (result,), (left, right) = instr.defs, instr.uses
    factor = s.use(left)
    s.move(right, RAX)
    opcode = "mul" if instr.opcode == G.UMULH else "widening_imul"
    s.emit(opcode + suffix(result.type), factor, reads=[RAX], writes=[RAX, RDX])
    s.copy(RDX, result, result.type)


def _count_zeros(s: Selector, instr: Instr) -> None:
    """bsf and bsr give the index of a set bit, and only a flag if there is none."""
    (result,), (value,) = instr.defs, instr.uses
    bits, size = result.type.bits, suffix(result.type)
    is_leading = instr.opcode == G.CTLZ
    if_zero = s.use(s.function.constant(result.type, 2 * bits - 1 if is_leading else bits))
    s.emit(("bsr" if is_leading else "bsf") + size, s.use(value), result)
    s.emit(f"cmove{size}", if_zero, result)
    if is_leading:
        s.emit(f"xor{size}", bits - 1, result)


def _swap_bytes(s: Selector, instr: Instr) -> None:
    s.move(instr.uses[0], instr.defs[0])
    s.emit(f"bswap{suffix(instr.defs[0].type)}", instr.defs[0])


def _compare(s: Selector, instr: Instr) -> None:
    result = instr.defs[0]
    flag = s.temporary(S8)
    s.emit(f"set{conditions.compare(s, instr)}", flag)
    if instr.opcode == G.FCMP and instr.detail in conditions.WITH_PARITY:
        code, combine = conditions.WITH_PARITY[instr.detail]
        parity = s.temporary(S8)
        s.emit(f"set{code}", parity)
        s.emit(combine, parity, flag)
    s.emit("movzbl", flag, result)


def _select(s: Selector, instr: Instr) -> None:
    (result,), (condition, if_true, if_false) = instr.defs, instr.uses
    code = conditions.test(s, condition)
    if underlying(if_true).is_immediate:
        chosen = s.temporary(if_true.type)
        _move_keeping_flags(s, if_true, chosen)
    else:
        chosen = s.use(if_true)
    _move_keeping_flags(s, if_false, result)
    s.emit(f"cmov{code}{suffix(result.type)}", chosen, result)


def _move_keeping_flags(s: Selector, value: Reg, destination: Reg) -> None:
    if underlying(value).constant == 0:
        s.emit("movl", 0, destination)
    else:
        s.move(value, destination)


def _is_zero_extended(value: Reg) -> bool:
    """Whether the op that defines it leaves the rest of a 32-bit register clear."""
    return value.definition is not None and value.definition.opcode in (G.ICMP, G.FCMP, G.LOAD)


def _extend(s: Selector, instr: Instr) -> None:
    (result,), (value,) = instr.defs, instr.uses
    is_signed, size = instr.opcode == G.SEXT, suffix(result.type)
    if not is_signed and size == "l" and _is_zero_extended(value):
        s.move(value, result)
    elif not is_signed and (value.type is S32 or _is_zero_extended(value)):
        s.emit("movl", s.use(value), result)
    elif value.type in (S8, S16, S32):
        extension = f"movs{exact_suffix(value.type)}{size}"
        s.emit(extension if is_signed else f"movz{exact_suffix(value.type)}l", s.use(value), result)
    else:
        spare = (32 if size == "l" else 64) - value.type.bits
        s.move(value, result)
        if is_signed or value.type.bits > 31:
            s.emit(f"shl{size}", spare, result)
            s.emit(("sar" if is_signed else "shr") + size, spare, result)
        else:
            s.emit(f"and{size}", value.type.mask, result)


PATTERNS: dict[str, Callable[[Selector, Instr], None]] = {
    **dict.fromkeys(_TWO_ADDRESS, _two_address),
    **dict.fromkeys(_SHIFTS, _shift),
    **dict.fromkeys(sorted(G.DIVISIONS), _divide),
    **dict.fromkeys([G.UMULH, G.SMULH], _multiply_high),
    **dict.fromkeys([G.CTLZ, G.CTTZ], _count_zeros),
    **dict.fromkeys([G.ICMP, G.FCMP], _compare),
    **dict.fromkeys([G.ZEXT, G.SEXT], _extend),
    G.COPY: _copy,
    G.ADD: _add,
    G.BSWAP: _swap_bytes,
    G.SELECT: _select,
}
