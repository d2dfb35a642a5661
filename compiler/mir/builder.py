"""Shorthands over the CSE builder, in which translation and legalization are written."""

from __future__ import annotations

from collections.abc import Sequence

from compiler.mir import opcodes as G
from compiler.mir.cse_builder import CSEBuilder
from compiler.mir.function import Block, Reg, Symbol
from compiler.mir.types import S1, S8, S16, S32, S64, LowType, scalar


class Builder(CSEBuilder):
    """Where an operand may be an `int`, it is a constant of the other operand's type."""

    def constant(self, type: LowType, value: int) -> Reg:
        return self.function.constant(type, value)

    def binary(self, opcode: str, left: Reg, right: Reg | int) -> Reg:
        return self.build(opcode, left.type, left, self._like(left, right))

    def add(self, left: Reg, right: Reg | int) -> Reg:
        return self.binary(G.ADD, left, right)

    def sub(self, left: Reg, right: Reg | int) -> Reg:
        return self.binary(G.SUB, left, right)

    def mul(self, left: Reg, right: Reg | int) -> Reg:
        return self.binary(G.MUL, left, right)

    def and_(self, left: Reg, right: Reg | int) -> Reg:
        return self.binary(G.AND, left, right)

    def or_(self, left: Reg, right: Reg | int) -> Reg:
        return self.binary(G.OR, left, right)

    def xor(self, left: Reg, right: Reg | int) -> Reg:
        return self.binary(G.XOR, left, right)

    def shl(self, left: Reg, right: Reg | int) -> Reg:
        return self.binary(G.SHL, left, right)

    def lshr(self, left: Reg, right: Reg | int) -> Reg:
        return self.binary(G.LSHR, left, right)

    def ashr(self, left: Reg, right: Reg | int) -> Reg:
        return self.binary(G.ASHR, left, right)

    def negate(self, value: Reg) -> Reg:
        return self.sub(self.constant(value.type, 0), value)

    def icmp(self, predicate: str, left: Reg, right: Reg | int) -> Reg:
        return self.build(G.ICMP, S1, left, self._like(left, right), detail=predicate)

    def fcmp(self, predicate: str, left: Reg, right: Reg) -> Reg:
        if predicate in ("true", "false"):
            return self.constant(S1, predicate == "true")
        return self.build(G.FCMP, S1, left, right, detail=predicate)

    def select(self, condition: Reg, if_true: Reg, if_false: Reg | int) -> Reg:
        return self.build(G.SELECT, if_true.type, condition, if_true, self._like(if_true, if_false))

    def resize(self, value: Reg, type: LowType, extension: str = G.ZEXT) -> Reg:
        """Truncate, or extend with the opcode `extension`."""
        if value.type is type:
            return value
        return self.build(extension if type.bits > value.type.bits else G.TRUNC, type, value)

    def bitcast(self, value: Reg, type: LowType) -> Reg:
        return self.build(G.BITCAST, type, value)

    def bits_of(self, value: Reg) -> Reg:
        return self.bitcast(value, scalar(value.type.bits))

    def field(self, value: Reg, offset: int, type: LowType) -> Reg:
        """The bits of an integer from `offset` up, as `type`."""
        return self.bitcast(self.resize(self.lshr(value, offset), scalar(type.bits)), type)

    def concatenate(self, fields: Sequence[Reg], type: LowType) -> Reg:
        """The value that consists of `fields`, lowest first, and then zeros."""
        whole = self.constant(scalar(type.bits), 0)
        offset = 0
        for field in fields:
            whole = self.or_(whole, self.shl(self.resize(self.bits_of(field), whole.type), offset))
            offset += field.type.bits
        return self.bitcast(whole, type)

    def effect(self, opcode: str, type: LowType, *uses: Reg, detail: object = None) -> Reg:
        """The result of an operation that is never folded or shared."""
        result = self.function.new_register(type)
        self.emit(opcode, (result,), uses, detail)
        return result

    def load(self, type: LowType, address: Reg, is_volatile: bool = False) -> Reg:
        return self.effect(G.LOAD, type, address, detail=is_volatile)

    def store(self, value: Reg, address: Reg) -> None:
        self.emit(G.STORE, (), (value, address))

    def pieces_of(self, value: Reg) -> list[Reg]:
        """A value as a call passes it: integers in pieces of up to 64 bits."""
        if value.type.is_float or value.type in (S8, S16, S32, S64):
            return [value]
        if value.type.bits < 64:
            return [self.resize(value, S64, G.ZEXT if value.type is S1 else G.ANYEXT)]
        return [self.field(value, offset, S64) for offset in range(0, value.type.bits, 64)]

    def new_pieces(self, type: LowType) -> list[Reg]:
        """Registers in which to receive a value of `type`."""
        if type.is_float or type.bits <= 64:
            return [self.function.new_register(type)]
        return [self.function.new_register(S64) for _ in range(0, type.bits, 64)]

    def join_pieces(self, pieces: Sequence[Reg], type: LowType) -> Reg:
        return pieces[0] if len(pieces) == 1 else self.build(G.MERGE, type, *pieces)

    def call_library(self, name: str, result: LowType, *arguments: Reg | int) -> Reg:
        """Call a function of libc or of the compiler's runtime. An `int` argument is a C int."""
        uses = [self.function.address(Symbol(name))]
        parameters = []
        for argument in arguments:
            value = self.constant(S32, argument) if isinstance(argument, int) else argument
            pieces = self.pieces_of(value)
            parameters.append(G.Parameter(len(pieces), 16 if value.type.bits > 64 else 8))
            uses += pieces
        results = self.new_pieces(result)
        self.emit(G.CALL, results, uses, G.Signature(tuple(parameters)))
        return self.join_pieces(results, result)

    def jump(self, target: Block) -> None:
        self.emit(G.BR, (), ())
        self.block.successors = [target]

    def branch(self, condition: Reg, if_true: Block, if_false: Block) -> None:
        self.emit(G.BRCOND, (), (condition,))
        self.block.successors = [if_true, if_false]

    def _like(self, model: Reg, value: Reg | int) -> Reg:
        return self.function.constant(model.type, value) if isinstance(value, int) else value
