"""Inline assembly and `asm goto`. The target gives the constraints their meaning."""

from collections.abc import Sequence

from compiler.ir.attributes import type_attribute
from compiler.ir.constants import InlineAsm
from compiler.ir.instructions import BranchingCall, CallSite
from compiler.mir import opcodes as G
from compiler.mir.errors import UnsupportedFeature
from compiler.mir.function import Block, Reg
from compiler.mir.legalize.operation import is_wide
from compiler.mir.translate.context import Context
from compiler.mir.translate.layout import members, register_types
from compiler.mir.translate.vectors import carrier_type, pack, unpack
from compiler.mir.types import F32, F64, S32, S64, Bank, BankedType, RegisterClass, scalar

_NO_REGISTER_CODES = frozenset("imoVX|")
_GENERAL_CODES = frozenset("rqQR")
_SSE_CODES = frozenset("xv")
_SSE_CLASSES = {
    S32: RegisterClass("fr32", Bank.VECTOR, S32),
    S64: RegisterClass("fr64", Bank.VECTOR, S64),
}


def translate(c: Context, inst: CallSite, source: InlineAsm) -> Sequence[Reg]:
    if "inteldialect" in source.flags:
        raise UnsupportedFeature("inline assembly in Intel syntax")
    if not isinstance(inst, BranchingCall):
        return _Statement(c, inst, source, []).take_results()

    # `split_callbr_edges` gave each way out a block of its own. That starts by moving the outputs
    # to registers that all ways share.
    exits = [c.block_for(target) for target in inst.targets]
    statement = _Statement(c, inst, source, exits[1:])
    c.jump(exits[0])
    c.block.successors = distinct = list(dict.fromkeys(exits))
    shared = c.values[inst] = [c.function.new_register(type) for type in register_types(inst.type)]
    for block in distinct:
        c.open(block)
        for reg, value in zip(shared, statement.take_results(), strict=True):
            c.emit(G.COPY, (reg,), (value,))
            reg.definition = None
    return shared


class _Statement:
    """Emits the statement itself. `take_results` must be called wherever it continues."""

    def __init__(self, c: Context, inst: CallSite, source: InlineAsm, labels: list[Block]) -> None:
        self._c = c
        self._inst = inst
        self._inputs = [pack(c, value.type, c.regs(value)) for value in inst.args]
        self._types = [carrier_type(member.type) for member in members(inst.type)]
        if any(map(is_wide, self._types + [reg.type for reg in self._inputs])):
            raise UnsupportedFeature("an asm operand of over 64 bits")
        # The addresses to which the results after those of `inst` go.
        self._stored: list[Reg] = []
        constraints = source.constraints.split(",") if source.constraints else []
        clobbers = [text[2:-1] for text in constraints if text.startswith("~")]
        operands = _parse_operands([text for text in constraints if text[0] not in "~!"])
        for number, operand in enumerate(operands):
            if not operand.is_output and not operand.is_indirect:
                position = operand.position
                self._inputs[position] = _in_bank_of(c, operand.codes, self._inputs[position])
            elif operand.is_indirect and operand.is_output:
                is_tied = any(other.codes == str(number) for other in operands)
                if is_tied or G.MEMORY_CODES.isdisjoint(operand.codes):
                    operands[number] = self._through_register(operand)
        self._assembly = G.Assembly(source.template, operands, clobbers, labels, self._types)
        c.emit(G.INLINE_ASM, (), self._inputs, self._assembly)

    def _through_register(self, operand: G.AsmOperand) -> G.AsmOperand:
        """Turn an output that the front end gives as an address into a result, if that can be."""
        type = type_attribute(self._inst.arg_attributes[operand.position], "elementtype")
        if (
            type is None
            or type.size not in (1, 2, 4, 8)
            or set(operand.codes) <= _NO_REGISTER_CODES
        ):
            return operand
        self._stored.append(self._inputs[operand.position])
        self._types.append(scalar(8 * type.size))
        return operand._replace(position=len(self._types) - 1, is_indirect=False)

    def take_results(self) -> list[Reg]:
        c, returned = self._c, members(self._inst.type)
        wholes = [c.function.new_register(type) for type in self._types]
        c.emit(G.ASM_RESULTS, wholes, (), self._assembly)
        for value, address in zip(wholes[len(returned) :], self._stored, strict=True):
            c.store(value, address)
        pairs = zip(returned, wholes, strict=False)
        return [lane for member, whole in pairs for lane in unpack(c, member.type, whole)]


def _in_bank_of(c: Context, codes: str, value: Reg) -> Reg:
    """Move an input that its constraint wants in the other bank. Statements can share the move."""
    if value.is_immediate:
        return value
    if value.type in _SSE_CLASSES and _SSE_CODES.issuperset(codes):
        return c.build(G.CROSS_BANK, _SSE_CLASSES[value.type], value)
    if value.type in (F32, F64) and _GENERAL_CODES.issuperset(codes):
        return c.build(G.CROSS_BANK, BankedType(Bank.GENERAL, value.type), value)
    return value


def _parse_operands(constraints: list[str]) -> list[G.AsmOperand]:
    operands = []
    results = inputs = 0
    for text in constraints:
        codes = text.lstrip("=*&%")
        is_output, is_indirect = text.startswith("="), "*" in text.removesuffix(codes)
        if is_output and not is_indirect:
            position, results = results, results + 1
        else:
            position, inputs = inputs, inputs + 1
        operands.append(G.AsmOperand(codes, position, is_output, is_indirect))
    return operands
