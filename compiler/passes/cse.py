"""Common subexpressions: reuse a value that is already there on every path. Keeps the CFG.

That covers pure instructions, loads of what was just loaded or stored, and comparisons that a
dominating branch has decided. The surviving instruction stays where it is, so it keeps its
location; the ledger counts the other one's line as merged into it.
"""

from collections.abc import Hashable
from typing import NamedTuple

from compiler.analysis.aliasing import AliasAnalysis, Region, region_of
from compiler.analysis.conditions import Conditions
from compiler.analysis.effects import has_side_effects, is_pure
from compiler.ir import step
from compiler.ir.block import Block
from compiler.ir.constants import FALSE, TRUE
from compiler.ir.dominators import DominatorTree
from compiler.ir.instruction import Instruction
from compiler.ir.instructions import Compare, Load, Store
from compiler.ir.module import Function
from compiler.ir.types import Type
from compiler.ir.values import Value

# Bounds the work per store, and the values that are kept in registers for a later load.
_MAX_KNOWN_CELLS = 32
_MAX_CANDIDATES = 32


class _Cell(NamedTuple):
    region: Region
    type: Type


def run(function: Function) -> None:
    _Elimination(function).run()


class _Elimination:
    def __init__(self, function: Function) -> None:
        self.tree = DominatorTree(function)
        self.aliases = AliasAnalysis()
        self.conditions = Conditions(self.tree)
        self.expressions: dict[Hashable, list[Instruction]] = {}
        self.memory_at_end: dict[Block, dict[_Cell, Value]] = {}

    def run(self) -> None:
        for block in self.tree.blocks:
            self.conditions.enter(block)
            memory = self._memory_at_start(block)
            for inst in block.instructions():
                if is_pure(inst):
                    self._visit_pure(inst, block)
                elif isinstance(inst, Load) and inst.is_simple:
                    self._visit_load(inst, memory)
                elif has_side_effects(inst):
                    memory = self._after_effect(inst, memory)
            self.memory_at_end[block] = memory

    def _visit_pure(self, inst: Instruction, block: Block) -> None:
        is_compare = isinstance(inst, Compare)
        if isinstance(inst, Compare) and (outcome := self.conditions.outcome(inst)) is not None:
            _reuse(inst, TRUE if outcome else FALSE)
            return
        candidates = self.expressions.setdefault(inst.identity(), [])
        for earlier in reversed(candidates[-_MAX_CANDIDATES:]):
            # Comparing again is cheaper than keeping the outcome in a register.
            is_near_enough = earlier.block is block or not is_compare
            if is_near_enough and self.tree.dominates(earlier.block, block):
                earlier.flags = tuple([flag for flag in earlier.flags if flag in inst.flags])
                _reuse(inst, earlier)
                return
        candidates.append(inst)

    def _memory_at_start(self, block: Block) -> dict[_Cell, Value]:
        """What all predecessors agree on. One that is still to come closes a loop: nothing."""
        states = [self.memory_at_end.get(source, {}) for source in block.predecessors]
        known = dict(states[0]) if states else {}
        for state in states[1:]:
            known = {cell: value for cell, value in known.items() if state.get(cell) is value}
        return known

    def _visit_load(self, load: Load, memory: dict[_Cell, Value]) -> None:
        cell = _Cell(region_of(load), load.type)
        if cell in memory:
            _reuse(load, memory[cell])
        else:
            _remember(memory, cell, load)

    def _after_effect(self, inst: Instruction, memory: dict[_Cell, Value]) -> dict[_Cell, Value]:
        if memory:
            is_safe = self.aliases.unchanged_by(inst)
            memory = {cell: value for cell, value in memory.items() if is_safe(cell.region)}
        if isinstance(inst, Store) and inst.is_simple:
            _remember(memory, _Cell(region_of(inst), inst.value.type), inst.value)
        return memory


def _remember(memory: dict[_Cell, Value], cell: _Cell, value: Value) -> None:
    memory[cell] = value
    if len(memory) > _MAX_KNOWN_CELLS:
        del memory[next(iter(memory))]


def _reuse(inst: Instruction, value: Value) -> None:
    step.current.merged.append(inst.loc)
    inst.replace_with(value)
