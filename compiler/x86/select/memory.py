"""Patterns for loads and stores, atomic operations, thread-local storage and the stack."""

from collections.abc import Callable

from compiler.mir import opcodes as G
from compiler.mir.function import Instr, Reg, Symbol
from compiler.mir.types import F16, F80, S32, S64
from compiler.x86.machine import Memory
from compiler.x86.registers import RAX, RBP, RSP
from compiler.x86.select.selector import Selector, exact_suffix, float_move, immediate


def load(s: Selector, memory: Memory, result: Reg) -> None:
    type = result.type
    if type is F80:
        s.emit("fldt", memory)
        s.emit("fstpt", result)
    elif type is F16:
        bits = s.temporary(S32)
        s.emit("movzwl", memory, bits)
        s.emit("movd", bits, result)
    elif type.is_float:
        s.emit(float_move(type), memory, result)
    elif type.bits <= 16:
        s.emit(f"movz{exact_suffix(type)}l", memory, result)
    else:
        s.emit("movl" if type.bits <= 32 else "movq", memory, result)


def store(s: Selector, value: Reg, memory: Memory) -> None:
    type = value.type
    if type is F80:
        s.emit("fldt", s.source(value))
        s.emit("fstpt", memory)
    elif type is F16:
        bits = s.temporary(S32)
        s.emit("movd", s.use(value), bits)
        s.emit("movw", bits, memory)
    elif type.is_float:
        s.emit(float_move(type), s.use(value), memory)
    else:
        constant = immediate(value)
        s.emit(f"mov{exact_suffix(type)}", s.use(value) if constant is None else constant, memory)


def _load(s: Selector, instr: Instr) -> None:
    load(s, s.address(instr.uses[0]), instr.defs[0])


def _store(s: Selector, instr: Instr) -> None:
    store(s, instr.uses[0], s.address(instr.uses[1]))


def _exchange(s: Selector, instr: Instr) -> None:
    (result,), (value, address) = instr.defs, instr.uses
    memory = s.address(address)
    s.move(value, result)
    name = "xchg" if instr.opcode == G.ATOMIC_XCHG else "locked_xadd"
    s.emit(name + exact_suffix(result.type), result, memory)


def _compare_and_swap(s: Selector, instr: Instr) -> None:
    (result,), (expected, new, address) = instr.defs, instr.uses
    operands = s.use(new), s.address(address)
    s.move(expected, RAX)
    s.emit(f"locked_cmpxchg{exact_suffix(result.type)}", *operands, reads=[RAX], writes=[RAX])
    s.copy(RAX, result, result.type)


def _thread_local(s: Selector, instr: Instr) -> None:
    """The sequences are those that linkers recognize, to relax them to a cheaper model."""
    symbol: Symbol = instr.detail
    op = s.emit("thread_local", writes=[RAX])
    if symbol.tls_model == "localexec":
        op.text = [f"movq %fs:0, %rax; leaq {symbol.name}@TPOFF(%rax), %rax"]
    elif symbol.tls_model == "initialexec":
        op.text = [f"movq %fs:0, %rax; addq {symbol.name}@GOTTPOFF(%rip), %rax"]
    else:
        op.is_call = True
        op.text = [
            f".byte 0x66; leaq {symbol.name}@TLSGD(%rip), %rdi; ",
            ".byte 0x66, 0x66, 0x48; call __tls_get_addr@PLT",
        ]
    s.copy(RAX, instr.defs[0], S64)


def _dynamic_alloca(s: Selector, instr: Instr) -> None:
    s.machine.moves_stack_pointer = True
    s.emit("subq", s.source(instr.uses[0]), RSP)
    s.above_outgoing.append(Memory(RSP))
    s.emit("leaq", s.above_outgoing[-1], instr.defs[0])


def _read_pointer(s: Selector, instr: Instr) -> None:
    s.emit("movq", RSP if instr.opcode == G.STACK_SAVE else RBP, instr.defs[0])


def _restore_stack(s: Selector, instr: Instr) -> None:
    s.emit("movq", s.use(instr.uses[0]), RSP)


def _bare(s: Selector, instr: Instr) -> None:
    s.emit("mfence" if instr.opcode == G.FENCE else instr.detail)


PATTERNS: dict[str, Callable[[Selector, Instr], None]] = {
    G.LOAD: _load,
    G.STORE: _store,
    G.ATOMIC_XCHG: _exchange,
    G.ATOMIC_ADD: _exchange,
    G.ATOMIC_CMPXCHG: _compare_and_swap,
    G.THREAD_LOCAL: _thread_local,
    G.DYNAMIC_ALLOCA: _dynamic_alloca,
    G.STACK_SAVE: _read_pointer,
    G.FRAME_ADDRESS: _read_pointer,
    G.STACK_RESTORE: _restore_stack,
    G.FENCE: _bare,
    G.TARGET: _bare,
}
