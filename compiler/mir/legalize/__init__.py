"""Legalization: rewrite generic instructions until the target has one for each.

Afterwards no integer is over 64 bits, and each operation that looks at the bits above its operands'
width has a width of the machine. Every replacement has the location of what it replaces.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence

from compiler.ir.debug_loc import DebugLoc
from compiler.mir import opcodes as G
from compiler.mir.builder import Builder
from compiler.mir.errors import UnsupportedFeature
from compiler.mir.function import Block, Function, Instr, Record, Reg, postorder
from compiler.mir.legalize import division, floating, integers, memory, wide
from compiler.mir.legalize.operation import Operation, is_wide
from compiler.mir.types import S64, LowType

Rule = Callable[[Builder, Operation], Reg]


def legalize(function: Function) -> None:
    """Keeps the CFG."""
    legalizer = _Legalizer(function)
    # Definitions come before their uses in this order, except for those of phis.
    for block in reversed(postorder(function.blocks)):
        legalizer.rewrite(block)
    legalizer.finish()


def is_legal(instr: Instr) -> bool:
    opcode = instr.opcode
    if opcode == G.LOAD:
        return memory.is_accessible(instr.defs[0].type)
    if opcode == G.STORE:
        return memory.is_accessible(instr.uses[0].type)
    if opcode in G.PURE:
        return _rule_for(opcode, instr.defs[0].type, instr.uses, instr.detail) is None
    return opcode != G.PHI or not is_wide(instr.defs[0].type)


def _rule_for(opcode: str, type: LowType, uses: Sequence[Reg], detail: Hashable) -> Rule | None:
    if not uses or opcode in (G.MERGE, G.CROSS_BANK):
        return None
    if detail == division.BY_CONSTANT:
        return division.remainder
    source = uses[-1].type
    if type.is_float or source.is_float:
        return floating.rule_for(opcode, type, source)
    rule = integers.rule_for(opcode, source)
    if rule is None and (type.bits > 64 or source.bits > 64):
        return wide.RULES[opcode]
    return rule


class _Legalizer(Builder):
    """A builder that legalizes what the rules build, so that a rule need take only one step."""

    def __init__(self, function: Function) -> None:
        super().__init__(function, DebugLoc.temporary())
        self._renamed: dict[Reg, Reg] = {}
        # Each wide phi with the phis of its limbs, whose inputs may not exist yet.
        self._split_phis: dict[Instr, list[Instr]] = {}

    def substitute(
        self, opcode: str, type: LowType, uses: Sequence[Reg], detail: Hashable
    ) -> Reg | None:
        rule = _rule_for(opcode, type, uses, detail)
        return None if rule is None else rule(self, Operation(opcode, type, uses, str(detail)))

    def load(self, type: LowType, address: Reg, is_volatile: bool = False) -> Reg:
        if memory.is_accessible(type):
            return super().load(type, address, is_volatile)
        return memory.load_in_parts(self, type, address, is_volatile)

    def store(self, value: Reg, address: Reg) -> None:
        if memory.is_accessible(value.type):
            super().store(value, address)
        else:
            memory.store_in_parts(self, value, address)

    def rewrite(self, block: Block) -> None:
        if all(map(is_legal, block.instructions)):
            if self._renamed:
                for user in block.instructions:
                    self._rename_uses(user)
            return
        self.open(block, 0)
        while (instr := self.take_next()) is not None:
            self.loc = instr.loc
            if is_legal(instr):
                self._rename_uses(instr)
                self.insert(instr)
                continue
            self.forget(instr)
            self._rename_uses(instr)
            try:
                self._replace(instr)
            except UnsupportedFeature as error:
                error.locate(instr.loc)
                raise

    def finish(self) -> None:
        for phi, limb_phis in self._split_phis.items():
            self._rename_uses(phi)
            inputs = [wide.split(self, value) for value in phi.uses]
            for index, limb_phi in enumerate(limb_phis):
                limb_phi.uses = [limbs[index] for limbs in inputs]
        if not self._renamed:
            return
        for instr in self.function.instructions():
            if instr.opcode == G.PHI:
                self._rename_uses(instr)
            if instr.records:
                instr.records = [self._rename_record(record) for record in instr.records]
        self.function.declared = [self._rename_record(item) for item in self.function.declared]

    def _replace(self, instr: Instr) -> None:
        if instr.opcode == G.STORE:
            self.store(*instr.uses)
            return
        old = instr.defs[0]
        if instr.opcode == G.LOAD:
            new = self.load(old.type, instr.uses[0], instr.detail)
        elif instr.opcode == G.PHI:
            limbs = [self.function.new_register(S64) for _ in range(wide.limb_count(old.type))]
            self._split_phis[instr] = [self.emit(G.PHI, [reg], [], instr.detail) for reg in limbs]
            new = self.build(G.MERGE, old.type, *limbs)
        else:
            new = self.build(instr.opcode, old.type, *instr.uses, detail=instr.detail)
        self._renamed[old] = new

    def _rename_uses(self, instr: Instr) -> None:
        renamed = self._renamed
        instr.uses = [renamed.get(reg, reg) for reg in instr.uses]

    def _rename_record(self, record: Record) -> Record:
        if record.value is not None and record.value in self._renamed:
            return record._replace(value=self._renamed[record.value])
        return record
