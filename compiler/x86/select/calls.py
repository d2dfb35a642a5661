"""Patterns for calls, parameters, returns and variable argument lists."""

from collections.abc import Callable

from compiler.ir.types import align_up
from compiler.mir import opcodes as G
from compiler.mir.errors import UnsupportedFeature
from compiler.mir.function import FrameSlot, Instr, Reg, Symbol
from compiler.mir.translate.memory import chunks
from compiler.mir.types import S32, S64
from compiler.x86 import abi, registers
from compiler.x86.machine import Memory
from compiler.x86.registers import R11, RAX, RBP, RCX, RDI, RDX, RSI, RSP, PhysReg
from compiler.x86.select.memory import load, store
from compiler.x86.select.selector import Selector

_MAX_UNROLLED_COPY = 128


def _receive(s: Selector, places: dict[PhysReg, Reg]) -> None:
    """Take values from the registers in which they arrive."""
    for place, value in places.items():
        if value not in s.needed:
            # No code reads it, but a variable has it until the register is overwritten.
            note = s.copy(place, place, value.type)
            note.is_silent, note.result = True, value
    for place, value in places.items():
        if value in s.needed:
            s.copy(place, value, value.type)


def _arguments(s: Selector, instr: Instr) -> None:
    arguments = abi.Arguments(instr.detail, instr.defs)
    area = s.register_save_area
    if area is not None:
        for index, reg in enumerate(registers.INTEGER_ARGUMENTS):
            if index >= arguments.integers:
                s.emit("movq", reg, Memory(area, 8 * index))
        for index, reg in enumerate(registers.FLOAT_ARGUMENTS):
            if index >= arguments.floats:
                s.emit("movups", reg, Memory(area, abi.SAVED_INTEGERS_SIZE + 16 * index))
    s.machine.parameters = arguments.in_registers
    _receive(s, arguments.in_registers)
    for value, offset, _ in arguments.on_stack:
        if value.address is not None and isinstance(slot := value.address.base, FrameSlot):
            slot.is_placed, slot.offset = True, abi.INCOMING_OFFSET + offset
        elif value in s.needed:
            load(s, Memory(RBP, abi.INCOMING_OFFSET + offset), value)


def _start_va_list(s: Selector, instr: Instr) -> None:
    entry = s.function.blocks[0].instructions[0]
    named = abi.Arguments(entry.detail, entry.defs)
    if s.register_save_area is None:
        s.register_save_area = s.function.new_slot(abi.SAVE_AREA_SIZE, 16)
    va_list = s.use(instr.uses[0])
    s.emit("movl", 8 * named.integers, Memory(va_list, 0))
    s.emit("movl", abi.SAVED_INTEGERS_SIZE + 16 * named.floats, Memory(va_list, 4))
    overflow_area = Memory(RBP, abi.INCOMING_OFFSET + named.stack_size)
    for offset, area in ((8, overflow_area), (16, Memory(s.register_save_area))):
        pointer = s.temporary(S64)
        s.emit("leaq", area, pointer)
        s.emit("movq", pointer, Memory(va_list, offset))


def _copy_to_stack(s: Selector, source: Reg, offset: int, size: int) -> None:
    if size > _MAX_UNROLLED_COPY:
        s.move(source, RSI)
        s.emit("leaq", Memory(RSP, offset), RDI)
        s.emit("movl", size, RCX)
        s.emit("rep movsb", reads=[RSI, RDI, RCX], writes=[RSI, RDI, RCX])
        return
    for start, type in chunks(size):
        chunk = s.temporary(type)
        load(s, s.add_to_address(Memory(None, start), source), chunk)
        store(s, chunk, Memory(RSP, offset + start))


def _fill_registers(s: Selector, arguments: abi.Arguments, is_vararg: bool) -> list[PhysReg]:
    """Give the registers that the callee reads."""
    # Constants go last: until then, their registers are free to hold the other arguments.
    for place, value in sorted(arguments.in_registers.items(), key=lambda x: x[1].is_immediate):
        s.move(value, place)
    if not is_vararg:
        return list(arguments.in_registers)
    s.move(s.function.constant(S32, arguments.floats), RAX)
    return [*arguments.in_registers, RAX]


def _symbol_of(callee: Reg) -> str | None:
    """The operand of a direct call, if `callee` is a function's name."""
    if callee.address is None or callee.address.offset:
        return None
    base = callee.address.base
    if not isinstance(base, Symbol):
        return None
    return base.name if base.is_direct else f"{base.name}@PLT"


def _call(s: Selector, instr: Instr) -> None:
    callee = instr.uses[0]
    arguments = abi.Arguments(instr.detail, instr.uses[1:])
    size = align_up(arguments.stack_size, 16)
    saved_stack = None
    if arguments.stack_align > 16:
        saved_stack = s.temporary(S64)
        s.emit("movq", RSP, saved_stack)
        s.emit("subq", size, RSP)
        s.emit("andq", -arguments.stack_align, RSP)
    else:
        s.machine.outgoing_size = max(s.machine.outgoing_size, size)
    for value, offset, copied_size in arguments.on_stack:
        if copied_size is None:
            store(s, value, Memory(RSP, offset))
        else:
            _copy_to_stack(s, value, offset, copied_size)

    name = _symbol_of(callee)
    target = name or s.use(callee)
    reads = _fill_registers(s, arguments, instr.detail.is_vararg)
    op = s.emit("call" if name else "indirect_call", target, reads=reads)
    op.is_call = True
    if instr.detail.is_invoke:
        s.machine.landing_pads[op] = s.blocks[s.block.successors[1]]

    results = abi.Results(instr.defs)
    _receive(s, results.in_registers)
    for value in results.on_x87_stack:
        s.emit("fstpt", value)
    if saved_stack is not None:
        s.emit("movq", saved_stack, RSP)


def _landing_pad(s: Selector, instr: Instr) -> None:
    _receive(s, dict(zip((RAX, RDX), instr.defs, strict=True)))


def _tail_call(s: Selector, instr: Instr) -> None:
    arguments = abi.Arguments(instr.detail, instr.uses[1:])
    for value, offset, copied_size in arguments.on_stack:
        if copied_size is not None:
            raise UnsupportedFeature("a musttail call that passes a struct on the stack")
        store(s, value, Memory(RBP, abi.INCOMING_OFFSET + offset))
    reads = _fill_registers(s, arguments, instr.detail.is_vararg)
    s.move(instr.uses[0], R11)
    s.emit("tail_call", reads=reads).text = ["jmp *%r11"]


def _return(s: Selector, instr: Instr) -> None:
    results = abi.Results(instr.uses)
    for value in reversed(results.on_x87_stack):
        s.emit("fldt", s.source(value))
    for place, value in results.in_registers.items():
        s.move(value, place)
    s.emit("ret", reads=list(results.in_registers))


def _builtin_setjmp(s: Selector, instr: Instr) -> None:
    """The front end has saved the frame and stack pointers. No other register comes back."""
    resume, done = s.function.new_label(), s.function.new_label()
    s.move(instr.uses[0], RAX)
    op = s.emit("setjmp", reads=[RAX], writes=[*registers.CALLER_SAVED, *registers.CALLEE_SAVED])
    op.text = [
        f"leaq {resume}(%rip), %rcx; movq %rcx, 8(%rax); xorl %eax, %eax; jmp {done}\n",
        f"{resume}: movl $1, %eax\n{done}:",
    ]
    s.copy(RAX, instr.defs[0], S32)


def _builtin_longjmp(s: Selector, instr: Instr) -> None:
    s.move(instr.uses[0], RAX)
    op = s.emit("longjmp", reads=[RAX])
    op.text = ["movq 8(%rax), %rcx; movq (%rax), %rbp; movq 16(%rax), %rsp; jmp *%rcx"]


PATTERNS: dict[str, Callable[[Selector, Instr], None]] = {
    G.ARGUMENTS: _arguments,
    G.VASTART: _start_va_list,
    G.CALL: _call,
    G.LANDING_PAD: _landing_pad,
    G.TAIL_CALL: _tail_call,
    G.RETURN: _return,
    G.SETJMP: _builtin_setjmp,
    G.LONGJMP: _builtin_longjmp,
}
