"""Restores SSA form after a block was copied, so that each of its values has two definitions."""

from collections.abc import Mapping
from functools import cached_property

from compiler.analysis.dominators import DominatorTree
from compiler.ir.block import Block
from compiler.ir.builder import Builder
from compiler.ir.constants import poison
from compiler.ir.debug_loc import DebugLoc
from compiler.ir.instruction import Instruction, at_start
from compiler.ir.instructions import Phi
from compiler.ir.values import Value
from compiler.passes.records import make_optimized_out, records_in


class SSAUpdater:
    """`copy` does what `original` does, and `values` says what each result is there.

    The edges must be final, and the phis of both blocks' successors complete.
    """

    def __init__(self, original: Block, copy: Block, values: Mapping[Value, Value]) -> None:
        self._original = original
        self._copy = copy
        self._values = values
        self._phis: dict[tuple[Instruction, Block], Phi] = {}
        self._unfilled: list[tuple[Instruction, Phi]] = []

    @cached_property
    def _tree(self) -> DominatorTree:
        return DominatorTree(self._original.function)

    @cached_property
    def _joins(self) -> set[Block]:
        return set(self._tree.iterated_frontier([self._original, self._copy]))

    def update(self) -> None:
        """Give every use beyond the original block the definition that reaches it."""
        definitions = self._original.instructions()
        for definition in definitions:
            for user in list(definition.users):
                self._update_use(definition, user)
        while self._unfilled:
            definition, phi = self._unfilled.pop()
            for source in phi.block.predecessors:
                phi.add_incoming(self._require(definition, source), source)
        if any(definition.debug_users for definition in definitions):
            self._update_records(definitions)

    def phi_for(self, definition: Value, block: Block) -> Phi | None:
        """The phi that `update` made for a value in a block, if the code needed one."""
        return self._phis.get((definition, block)) if isinstance(definition, Instruction) else None

    def _update_use(self, definition: Instruction, user: Instruction) -> None:
        if isinstance(user, Phi):
            for index, source in enumerate(user.blocks):
                # An entry for the copy already has its value, even if that is an original.
                if user.operands[index] is definition and source is not self._copy:
                    user.set_operand(index, self._require(definition, source))
        elif user.parent is not self._original and user.parent is not self._copy:
            user.replace_operand(definition, self._require(definition, user.block))

    def _update_records(self, definitions: list[Instruction]) -> None:
        """A record takes a definition or a phi that is there. It never causes a phi."""
        moved: set[Value] = set(definitions)
        inside = set(records_in(self._original))
        if all(record in inside for value in moved for record in value.debug_users or ()):
            return
        for block in self._original.function.blocks:
            if block is self._original or block is self._copy:
                continue
            for record in records_in(block):
                if record.value in moved:
                    assert isinstance(record.value, Instruction)
                    value = self._find(record.value, self._defining_block(block))
                    if value is None:
                        make_optimized_out(record)
                    else:
                        record.set_value(value)

    def _defining_block(self, block: Block) -> Block | None:
        """The nearest dominator, or the block itself, with a definition or room for a phi."""
        ends = (self._original, self._copy)
        if block in ends:
            return block
        current = block if self._tree.is_reachable(block) else None
        while current is not None and current not in ends and current not in self._joins:
            current = self._tree.parent(current)
        return current

    def _find(self, definition: Instruction, block: Block | None) -> Value | None:
        if block is None:
            return poison(definition.type)
        if block is self._original:
            return definition
        if block is self._copy:
            return self._values[definition]
        return self._phis.get((definition, block))

    def _require(self, definition: Instruction, at_end_of: Block) -> Value:
        block = self._defining_block(at_end_of)
        value = self._find(definition, block)
        if value is None:
            assert block is not None
            # The phi only reunites two copies of one computation, which keep the line.
            value = Builder(at_start(block), DebugLoc.compiler_generated()).phi(definition.type)
            value.name = definition.name
            self._phis[definition, block] = value
            self._unfilled.append((definition, value))
        return value
