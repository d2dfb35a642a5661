"""The state of one function's translation: its values, blocks, phis and debug records."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from compiler.ir import constants, debug_records, step
from compiler.ir.block import Block as IRBlock
from compiler.ir.debug_loc import DebugLoc
from compiler.ir.debug_records import DebugRecord, Operation
from compiler.ir.instructions import Phi
from compiler.ir.module import Function as IRFunction
from compiler.ir.module import Global
from compiler.ir.types import AggregateType, VectorType
from compiler.ir.values import Value
from compiler.mir import opcodes as G
from compiler.mir.builder import Builder
from compiler.mir.errors import UnsupportedFeature
from compiler.mir.function import Block, FrameSlot, Function, Instr, Record, Reg
from compiler.mir.symbols import Symbols
from compiler.mir.translate.layout import low_type, register_types
from compiler.mir.types import POINTER

_DEREFERENCE = (Operation("DW_OP_deref"),)


def _entry_loc(source: IRFunction) -> DebugLoc:
    """The line of the function's opening brace."""
    subprogram = source.subprogram
    if subprogram is not None and subprogram.opening_line:
        return DebugLoc.at(subprogram.opening_line, 0, subprogram)
    return DebugLoc.compiler_generated()


class Context(Builder):
    """`dispatch` translates an instruction, or a constant expression, which looks the same."""

    def __init__(
        self,
        source: IRFunction,
        symbols: Symbols,
        label: str,
        dispatch: Callable[[Context, Any], Sequence[Reg] | None],
    ) -> None:
        function = Function(source.name, label, _entry_loc(source))
        function.is_naked = "naked" in source.attributes
        super().__init__(function, function.entry_loc)
        self.source = source
        self.symbols = symbols
        self.values: dict[Value, Sequence[Reg]] = {}
        # For memory that is outside the fixed frame, a slot that holds its address.
        self.homes: dict[Value, Reg] = {}
        self._dispatch = dispatch
        self._blocks: dict[IRBlock, list[Block]] = {}
        self._current: list[Block] = []
        self._started: set[IRBlock] = set()
        self._phis: dict[Phi, list[Instr]] = {}

    def reg(self, value: Value) -> Reg:
        """The register of a scalar."""
        return (self.values.get(value) or self.regs(value))[0]

    def regs(self, value: Value) -> Sequence[Reg]:
        regs = self.values.get(value)
        if regs is None:
            regs = self._materialize(value)
            if all(reg.is_immediate for reg in regs):
                self.values[value] = regs
        return regs

    def _materialize(self, value: Value) -> Sequence[Reg]:
        if isinstance(value, constants.ConstantInt):
            return [self.constant(low_type(value.type), value.value)]
        if isinstance(value, constants.ConstantFloat):
            return [self.constant(low_type(value.type), value.bits)]
        if isinstance(value, (constants.Null, constants.Zero, constants.Undef)):
            return [self.constant(type, 0) for type in register_types(value.type)]
        if isinstance(value, Global):
            symbol = self.symbols.of(value)
            if symbol.tls_model:
                return [self.build(G.THREAD_LOCAL, POINTER, detail=symbol)]
            return [self.function.address(symbol)]
        if isinstance(value, constants.BlockAddress):
            return [self.function.address(self.symbols.of_block(value.block))]
        if isinstance(value, constants.ConstantExpr):
            return self._dispatch(self, value) or []
        if isinstance(value, constants.Constant):
            assert isinstance(value.type, (AggregateType, VectorType))
            elements = [constants.element_of(value, index) for index in range(value.type.count)]
            return [reg for item in elements if item is not None for reg in self.regs(item)]
        raise UnsupportedFeature("a use that its definition does not dominate")

    def block_for(self, block: IRBlock) -> Block:
        """The first of the machine blocks that `block` becomes."""
        if block not in self._blocks:
            is_labelled = block.address is not None
            label = self.symbols.of_block(block).name if is_labelled else self.function.new_label()
            self._blocks[block] = [Block(label)]
        return self._blocks[block][0]

    def start(self, block: IRBlock) -> None:
        self.open(self.block_for(block))
        self._current = self._blocks[block]
        self._started.add(block)

    def is_started(self, block: IRBlock) -> bool:
        """Blocks are started in reverse postorder, so an edge to such a block closes a loop."""
        return block in self._started

    def new_block(self) -> Block:
        """A block that is laid out after the others of the current IR block."""
        self._current.append(Block(self.function.new_label()))
        return self._current[-1]

    def phis_for(self, phi: Phi) -> list[Instr]:
        """One G_PHI per register. They get their inputs from `pass_to_phis`."""
        if phi not in self._phis:
            regs = [self.function.new_register(type) for type in register_types(phi.type)]
            self._phis[phi] = [Instr(G.PHI, [reg], [], [], phi.loc) for reg in regs]
        return self._phis[phi]

    def pass_to_phis(self, origin: IRBlock, target: IRBlock, through: Block) -> None:
        """Note what the phis of `target` get from `origin`, whose edge leaves from `through`."""
        for phi in target.phis():
            values = self.regs(phi.value_from(origin))
            for instr, value in zip(self.phis_for(phi), values, strict=True):
                add_incoming(instr, value, through)

    def add_records(self, records: list[DebugRecord]) -> None:
        """Translate debug records. That never builds an instruction."""
        for source in records:
            if source.kind == debug_records.STATEMENT:
                marker = Record(source.instance, source.expression, None, statement=source.loc)
                self.records.append(marker)
                continue
            value = self._debug_value(source.value)
            expression = source.expression
            is_declare = source.kind == debug_records.DECLARE
            if is_declare and source.value in self.homes:
                value = self.homes[source.value]
                expression = expression._replace(operations=_DEREFERENCE + expression.operations)
            bits = 64 if value is None else value.type.bits
            record = Record(source.instance, expression, value, bits, is_declare)
            address = None if value is None else value.address
            if is_declare and address is not None and isinstance(address.base, FrameSlot):
                self.function.declared.append(record)
            else:
                self.records.append(record)

    def _debug_value(self, value: Value) -> Reg | None:
        if isinstance(value, (constants.ConstantInt, constants.ConstantFloat, constants.Null)):
            try:
                return self.reg(value)
            except UnsupportedFeature:
                return None
        if not isinstance(value, constants.Constant):
            regs = self.values.get(value, ())
            return regs[0] if len(regs) == 1 else None
        base = value
        while isinstance(base, constants.ConstantExpr):
            base = base.operands[0]
        # A reference from debug information must not make the linker look for a symbol.
        if isinstance(base, Global) and self.symbols.is_defined(base) and not base.thread_local:
            sum = self.symbols.evaluate(value)
            if sum is not None and len(sum.added) == 1 and not sum.subtracted:
                return self.function.address(sum.added[0], sum.offset)
        return None

    def finish(self) -> Function:
        for block in self.source.blocks:
            if block in self._blocks:
                self.function.blocks += self._blocks[block]
                for part in self._blocks[block]:
                    step.current.note_implied(part, block)
            elif block.address is not None:
                self.function.unreached_labels.append(self.symbols.of_block(block).name)
        return self.function


def add_incoming(phi: Instr, value: Reg, block: Block) -> None:
    assert isinstance(phi.uses, list)
    phi.uses.append(value)
    phi.detail.append(block)
