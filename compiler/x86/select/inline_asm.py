"""Inline assembly: x86's constraints and operand modifiers.

Each operand gets a fixed register here, so the allocator sees only copies around one opaque op.
"""

import re
from collections.abc import Callable, Sequence

from compiler.mir import opcodes as G
from compiler.mir.banks import bank_of
from compiler.mir.errors import UnsupportedFeature
from compiler.mir.function import Address, FrameSlot, Instr, Reg, Symbol
from compiler.mir.types import F80, LowType
from compiler.x86 import registers
from compiler.x86.machine import Field, Memory
from compiler.x86.registers import BY_NAME, PhysReg
from compiler.x86.select import x87_operands
from compiler.x86.select.memory import store
from compiler.x86.select.selector import Selector

_GENERAL = (*registers.ALLOCATABLE[registers.RAX.bank], registers.R10)
_CLASSES: dict[str, Sequence[PhysReg]] = {
    **dict.fromkeys("rqlgpX", _GENERAL),
    **dict.fromkeys("xv", registers.XMM),
    "Q": [BY_NAME[name] for name in ("ax", "cx", "dx", "bx")],
    "R": [BY_NAME[name] for name in ("ax", "cx", "dx", "si", "di", "bx")],
    **{letter: [BY_NAME[f"{letter}x"]] for letter in "abcd"},
    "A": [registers.RAX],
    "S": [registers.RSI],
    "D": [registers.RDI],
}
_CONSTANT_CODES = frozenset("insgXeZIJKLMNO")
_SIZE_MODIFIERS = {"b": 1, "w": 2, "k": 4, "q": 8}
_REFERENCE = re.compile(r"\$(?:(\d+)|\{(\d*)(?::(\w+))?\}|([$(|)]))")
_DIALECTS = re.compile(r"(\$\$)|\$\((.*?)(?:\$\|.*?)?\$\)", re.DOTALL)

# A Reg is a constant, and a str is a register of the x87 stack.
_Place = PhysReg | Memory | Reg | str


def _named_register(operand: G.AsmOperand) -> str | None:
    match = re.search(r"\{(.*?)\}", operand.codes)
    return match[1] if match and not operand.codes.replace(match[0], "").strip("|") else None


def _flag_of(operand: G.AsmOperand) -> str | None:
    name = _named_register(operand)
    return name.removeprefix("@cc") if name and name.startswith("@cc") else None


def _tie_of(operand: G.AsmOperand) -> int | None:
    first = operand.codes.partition("|")[0]
    return int(first) if first.isdigit() else None


def _letters(operand: G.AsmOperand) -> str:
    return re.sub(r"\{.*?\}", "", operand.codes)


class _Registers:
    """The choice of a register for each operand. Outputs choose first, and depend on no input."""

    def __init__(self, assembly: G.Assembly) -> None:
        self.clobbered = [BY_NAME[name] for name in assembly.clobbers if name in BY_NAME]
        named = [_named_register(operand) for operand in assembly.operands]
        self._taken = {*self.clobbered, *(BY_NAME[name] for name in named if name in BY_NAME)}
        self.outputs: dict[int, PhysReg] = {}
        for number, operand in enumerate(assembly.operands):
            is_on_stack = x87_operands.depth_of(assembly, operand) is not None
            if operand.is_output and not operand.is_indirect and not is_on_stack:
                type = assembly.results[operand.position]
                is_flag = _flag_of(operand) is not None
                self.outputs[number] = (
                    self.take(_GENERAL) if is_flag else self.choose(operand, type)
                )

    def choose(self, operand: G.AsmOperand, type: LowType) -> PhysReg:
        name = _named_register(operand)
        if name in BY_NAME:
            return BY_NAME[name]
        choices = [reg for letter in _letters(operand) for reg in _CLASSES.get(letter, ())]
        if type.bits > 64 or (type.is_float and "X" in operand.codes):
            choices = list(registers.XMM) if choices and type is not F80 else []
        if not choices:
            raise UnsupportedFeature(f"the asm constraint '{operand.codes}' for this operand")
        return self.take(choices)

    def take(self, choices: Sequence[PhysReg]) -> PhysReg:
        for reg in choices:
            if reg not in self._taken or len(choices) == 1:
                self._taken.add(reg)
                return reg
        raise UnsupportedFeature("an asm statement that needs this many registers")


class _Statement:
    """Moves the inputs into place, and then spells the template."""

    def __init__(self, s: Selector, instr: Instr) -> None:
        self.s = s
        self.assembly: G.Assembly = instr.detail
        self.inputs = instr.uses
        self.registers = _Registers(self.assembly)
        self.loads: dict[PhysReg, Reg] = {}
        self.places: list[_Place] = []
        self.uid = s.function.new_label().removeprefix(".L$")
        for number, operand in enumerate(self.assembly.operands):
            depth = x87_operands.depth_of(self.assembly, operand)
            if depth is None:
                self.places.append(self.registers.outputs.get(number) or self._place_input(operand))
            else:
                self.places.append(f"%st({depth})")

    def _place_input(self, operand: G.AsmOperand) -> _Place:
        value, codes, tie = self.inputs[operand.position], _letters(operand), _tie_of(operand)
        if operand.is_indirect:
            if G.MEMORY_CODES.isdisjoint(codes):
                raise UnsupportedFeature(f"the asm constraint '{operand.codes}' for an aggregate")
            return self._memory(value)
        if tie is not None and tie not in self.registers.outputs:
            output = self.inputs[self.assembly.operands[tie].position]
            store(self.s, value, self.s.address(output))
            return self.places[tie]
        is_in_frame = value.address is not None and isinstance(value.address.base, FrameSlot)
        if value.is_immediate and not is_in_frame and not _CONSTANT_CODES.isdisjoint(codes):
            return value
        if (
            tie is None
            and not G.MEMORY_CODES.isdisjoint(codes)
            and (value.type is F80 or _CLASSES.keys().isdisjoint(codes))
        ):
            slot = self.s.function.new_slot(16, 16)
            store(self.s, value, Memory(slot))
            return Memory(slot)
        if tie is None:
            reg = self.registers.choose(operand, value.type)
        else:
            reg = self.registers.outputs[tie]
        self.loads[reg] = value
        return reg

    def _memory(self, pointer: Reg) -> Memory:
        base = None if pointer.address is None else pointer.address.base
        if isinstance(base, FrameSlot) or (base is not None and base.is_direct):
            return self.s.address(pointer)
        # "+m" names one place twice.
        holders = [reg for reg, value in self.loads.items() if value is pointer]
        holders = [reg for reg in holders if reg not in self.registers.outputs.values()]
        reg = holders[0] if holders else self.registers.take(_GENERAL)
        self.loads[reg] = pointer
        return Memory(reg)

    def text(self) -> list[str | Field]:
        template = _DIALECTS.sub(lambda match: match[1] or match[2], self.assembly.template)
        parts: list[str | Field] = []
        end = 0
        for match in _REFERENCE.finditer(template):
            parts.append(template[end : match.start()])
            end = match.end()
            number, modifier = match[1] or match[2], match[3] or ""
            if number:
                parts.append(self._spell(int(number), modifier))
            else:
                parts.append(match[4] or {"uid": self.uid, "comment": "#"}.get(modifier, ".L"))
        return [*parts, template[end:]]

    def _spell(self, number: int, modifier: str) -> str | Field:
        if number >= len(self.places):
            return self.assembly.labels[number - len(self.places)].label
        place = self.places[number]
        if isinstance(place, str):
            return place
        if isinstance(place, Memory):
            return Field(Memory(place.base, place.displacement + (8 if modifier == "H" else 0)))
        if isinstance(place, Reg):
            return _spell_constant(place, modifier)
        if modifier == "h":
            return place.names[1].replace("l", "h")
        if modifier in ("a", "A", "V"):
            name = place.names[8]
            return {"a": f"({name})", "A": f"*{name}", "V": name[1:]}[modifier]
        operand = self.assembly.operands[number]
        if number in self.registers.outputs:
            type = self.assembly.results[operand.position]
        else:
            type = self.inputs[operand.position].type
        size = min(1 << (type.size - 1).bit_length(), 8)
        return place.names[_SIZE_MODIFIERS.get(modifier, size)]


def _spell_constant(value: Reg, modifier: str) -> str:
    match value.address:
        case Address(Symbol(name), offset):
            text = f"{name}{offset:+}" if offset else name
            if modifier == "a":
                return f"{text}(%rip)"
        case _:
            number = value.constant or 0
            number = number if value.type.bits == 1 else value.type.signed(number)
            text = str(-number if modifier == "n" else number)
    return text if modifier in ("a", "c", "n", "l", "p", "P") else f"${text}"


def _statement(s: Selector, instr: Instr) -> None:
    statement = _Statement(s, instr)
    x87_operands.push_inputs(s, instr.detail, instr.uses)
    for reg, value in statement.loads.items():
        if bank_of(value) is reg.bank:
            s.move(value, reg)
        else:
            s.emit("movq_between_banks", s.use(value), reg)
    writes = [*statement.registers.outputs.values(), *statement.registers.clobbered]
    s.emit("asm", reads=list(statement.loads), writes=writes).text = statement.text()


def _cross_bank(s: Selector, instr: Instr) -> None:
    s.emit("movq_between_banks", s.use(instr.uses[0]), instr.defs[0])


def _results(s: Selector, instr: Instr) -> None:
    assembly: G.Assembly = instr.detail
    for number, reg in _Registers(assembly).outputs.items():
        operand = assembly.operands[number]
        result, flag = instr.defs[operand.position], _flag_of(operand)
        if flag is not None:
            s.emit("setcc", writes=[reg]).text = [f"set{flag} {reg.names[1]}"]
            s.emit("movzbl", reg, result)
        elif result.type.is_float == (reg in registers.XMM):
            s.copy(reg, result, result.type)
        else:
            s.emit("movq_between_banks", reg, result)
    x87_operands.pop_outputs(s, assembly, instr.defs)


PATTERNS: dict[str, Callable[[Selector, Instr], None]] = {
    G.CROSS_BANK: _cross_bank,
    G.INLINE_ASM: _statement,
    G.ASM_RESULTS: _results,
}
