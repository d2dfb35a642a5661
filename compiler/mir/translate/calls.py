"""Calls, parameters and results, as the pieces that a calling convention places."""

from collections.abc import Callable, Sequence
from typing import Any

from compiler.ir.attributes import Attributes, int_attribute, type_attribute
from compiler.ir.constants import InlineAsm
from compiler.ir.instructions import Call, CallSite, Terminator
from compiler.ir.opcodes import Opcode
from compiler.ir.types import Type
from compiler.mir import opcodes as G
from compiler.mir.errors import UnsupportedFeature
from compiler.mir.function import Reg
from compiler.mir.legalize.integers import container
from compiler.mir.translate import inline_asm, intrinsics
from compiler.mir.translate.context import Context
from compiler.mir.translate.layout import lane_count, members
from compiler.mir.translate.vectors import carrier_type, pack, unpack

_CONVENTIONS = ("", "ccc", "x86_64_sysvcc")
_SPECIAL_REGISTERS = ("nest", "inreg", "swiftself", "swifterror")


def _check_convention(convention: str) -> None:
    if convention not in _CONVENTIONS:
        raise UnsupportedFeature(f"the calling convention {convention}")


def _parameter(type: Type, attributes: Attributes, pieces: int) -> G.Parameter:
    for name in _SPECIAL_REGISTERS:
        if name in attributes:
            raise UnsupportedFeature(f"a parameter that is '{name}'")
    copied = type_attribute(attributes, "byval")
    if copied is None:
        return G.Parameter(pieces, max(type.align, 8))
    return G.Parameter(1, max(int_attribute(attributes, "align") or copied.align, 8), copied.size)


def _to_pieces(c: Context, type: Type, regs: Sequence[Reg], attributes: Attributes) -> list[Reg]:
    pieces = []
    for member in members(type):
        count = lane_count(member.type)
        value = pack(c, member.type, regs[:count])
        regs = regs[count:]
        if value.type.bits < 64 and ("signext" in attributes or "zeroext" in attributes):
            extension = G.SEXT if "signext" in attributes else G.ZEXT
            value = c.resize(value, container(value.type), extension)
        pieces += c.pieces_of(value)
    return pieces


def _new_pieces(c: Context, type: Type) -> list[list[Reg]]:
    """For each member of a value, the registers in which it arrives."""
    return [c.new_pieces(carrier_type(member.type)) for member in members(type)]


def _from_pieces(c: Context, type: Type, groups: list[list[Reg]]) -> list[Reg]:
    regs = []
    for member, pieces in zip(members(type), groups, strict=True):
        regs += unpack(c, member.type, c.join_pieces(pieces, carrier_type(member.type)))
    return regs


def receive_arguments(c: Context) -> None:
    _check_convention(c.source.convention)
    parameters = []
    received = []
    for argument in c.source.args:
        groups = _new_pieces(c, argument.type)
        parameter = _parameter(argument.type, argument.attributes, sum(map(len, groups)))
        if parameter.copied_size is not None:
            slot = c.function.new_slot(parameter.copied_size, parameter.align)
            groups = [[c.function.address(slot)]]
        parameters.append(parameter)
        received.append(groups)
    pieces = [piece for groups in received for group in groups for piece in group]
    signature = G.Signature(tuple(parameters), c.source.function_type.is_vararg)
    c.emit(G.ARGUMENTS, pieces, (), signature)
    for argument, groups in zip(c.source.args, received, strict=True):
        c.values[argument] = _from_pieces(c, argument.type, groups)


def call(c: Context, inst: CallSite) -> Sequence[Reg]:
    if isinstance(inst.callee, InlineAsm):
        return inline_asm.translate(c, inst, inst.callee)
    if inst.intrinsic:
        return intrinsics.translate(c, inst)
    _check_convention(inst.convention)
    if inst.has_attribute("returns_twice"):
        c.function.calls_setjmp = True

    uses = [c.reg(inst.callee)]
    parameters = []
    for argument, attributes in zip(inst.args, inst.arg_attributes, strict=True):
        pieces = _to_pieces(c, argument.type, c.regs(argument), attributes)
        parameters.append(_parameter(argument.type, attributes, len(pieces)))
        uses += pieces
    is_invoke = inst.opcode == Opcode.INVOKE
    signature = G.Signature(tuple(parameters), inst.function_type.is_vararg, is_invoke)
    if "musttail" in inst.flags:
        c.emit(G.TAIL_CALL, (), uses, signature)
        return []
    groups = _new_pieces(c, inst.type)
    c.emit(G.CALL, [piece for group in groups for piece in group], uses, signature)
    return _from_pieces(c, inst.type, groups)


def _return(c: Context, inst: Terminator) -> None:
    if isinstance(inst.prev, Call) and "musttail" in inst.prev.flags:
        return
    # A function that returns through memory also gives back the address.
    pieces = [c.reg(argument) for argument in c.source.args[:1] if "sret" in argument.attributes]
    for value in inst.operands:
        pieces += _to_pieces(c, value.type, c.regs(value), c.source.result_attributes)
    c.emit(G.RETURN, (), pieces)


HANDLERS: dict[str, Callable[[Context, Any], Sequence[Reg] | None]] = {
    Opcode.CALL: call,
    Opcode.CALLBR: call,
    Opcode.RET: _return,
}
