"""Inline assembly and `asm goto`. The target gives the constraints their meaning."""

from collections.abc import Sequence

from compiler.ir.constants import InlineAsm
from compiler.ir.instructions import BranchingCall, CallSite
from compiler.mir import opcodes as G
from compiler.mir.errors import UnsupportedFeature
from compiler.mir.function import Reg
from compiler.mir.legalize.operation import is_wide
from compiler.mir.translate.context import Context
from compiler.mir.translate.control import jump_to
from compiler.mir.translate.layout import members, register_types
from compiler.mir.translate.vectors import carrier_type, pack, unpack


def translate(c: Context, inst: CallSite, source: InlineAsm) -> Sequence[Reg]:
    inputs = [pack(c, value.type, c.regs(value)) for value in inst.args]
    results = [c.function.new_register(carrier_type(item.type)) for item in members(inst.type)]
    if any(is_wide(reg.type) for reg in inputs + results):
        raise UnsupportedFeature("an asm operand of over 64 bits")
    template = source.template
    if "inteldialect" in source.flags:
        raise UnsupportedFeature("inline assembly in Intel syntax")

    constraints = source.constraints.split(",") if source.constraints else []
    clobbers = [text[2:-1] for text in constraints if text.startswith("~")]
    operands = _parse_operands([text for text in constraints if text[0] not in "~!"])
    if not isinstance(inst, BranchingCall):
        assembly = G.Assembly(template, operands, clobbers, [], results)
        c.emit(G.INLINE_ASM, (), inputs, assembly)
        return _take_results(c, inst, assembly)

    # Each way out gets a block, in which it moves the outputs to registers that all ways share.
    exits = [c.new_block() for _ in inst.targets]
    assembly = G.Assembly(template, operands, clobbers, exits[1:], results)
    c.emit(G.INLINE_ASM, (), inputs, assembly)
    c.jump(exits[0])
    c.block.successors = exits
    shared = c.values[inst] = [c.function.new_register(type) for type in register_types(inst.type)]
    for block, target in zip(exits, inst.targets, strict=True):
        c.open(block)
        for reg, value in zip(shared, _take_results(c, inst, assembly), strict=True):
            c.emit(G.COPY, (reg,), (value,))
            reg.definition = None
        jump_to(c, inst, target)
    return shared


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


def _take_results(c: Context, inst: CallSite, assembly: G.Assembly) -> list[Reg]:
    wholes = [c.function.new_register(reg.type) for reg in assembly.results]
    c.emit(G.ASM_RESULTS, wholes, (), assembly)
    pairs = zip(members(inst.type), wholes, strict=True)
    return [lane for member, whole in pairs for lane in unpack(c, member.type, whole)]
