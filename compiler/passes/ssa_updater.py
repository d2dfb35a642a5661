"""Restores SSA form after a block was copied, so that each of its values has two definitions."""

from collections.abc import Mapping

from compiler.ir.block import Block
from compiler.ir.builder import Builder
from compiler.ir.constants import poison
from compiler.ir.debug_loc import DebugLoc, Kind
from compiler.ir.instruction import Instruction, at_start
from compiler.ir.instructions import Phi
from compiler.ir.values import Value
from compiler.passes.records import make_optimized_out, records_in


class _ReachingDefinitions:
    """For a block, where the value at its end is defined: in one of two blocks, or by a phi.

    It looks only at the blocks between a use and the definitions. A dominator tree for each copy
    would be quadratic in a function with many loops.
    """

    def __init__(self, *defining: Block) -> None:
        # A block leads to an earlier one with the same value, or to itself. None: no definition.
        self._same_as: dict[Block, Block | None] = {block: block for block in defining}

    def defining_block(self, block: Block) -> Block | None:
        if block not in self._same_as:
            self._solve(block)
        return self._follow(block)

    def _solve(self, start: Block) -> None:
        """Assume a phi in each block on the way, then take out those that merge only one value."""
        region = [start]
        self._same_as[start] = start
        for block in region:
            for source in block.predecessors:
                if source not in self._same_as:
                    self._same_as[source] = source
                    region.append(source)
        phis = region[::-1]
        while len(needed := [block for block in phis if not self._drop_phi(block)]) < len(phis):
            phis = needed

    def _drop_phi(self, block: Block) -> bool:
        incoming = {self._follow(source) for source in block.predecessors} - {block}
        if len(incoming) > 1:
            return False
        self._same_as[block] = next(iter(incoming), None)
        return True

    def _follow(self, start: Block) -> Block | None:
        path = []
        block: Block | None = start
        while block is not None and self._same_as[block] is not block:
            path.append(block)
            block = self._same_as[block]
        self._same_as.update(dict.fromkeys(path, block))
        return block


def _phi_location(definition: Instruction) -> DebugLoc:
    """For a phi of the two copies of `definition`."""
    if isinstance(definition, Phi) and definition.loc.kind is Kind.MERGED:
        # It stood for several stores. Only some may reach the new phi, and the stores are gone.
        return DebugLoc.unknown()
    # The phi only reunites two copies of one computation, which keep the line.
    return DebugLoc.compiler_generated()


class SSAUpdater:
    """`copy` does what `original` does, and `values` says what each result is there.

    The edges must be final, and the phis of both blocks' successors complete.
    """

    def __init__(self, original: Block, copy: Block, values: Mapping[Value, Value]) -> None:
        self._original = original
        self._copy = copy
        self._values = values
        self._reaching = _ReachingDefinitions(original, copy)
        self._phis: dict[tuple[Instruction, Block], Phi] = {}
        self._unfilled: list[tuple[Instruction, Phi]] = []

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
        pending = {record: inst for inst in definitions for record in inst.debug_users or ()}
        # A record doesn't know its block, so search outwards until all are found.
        blocks = [self._original, self._copy]
        seen = set(blocks)
        for block in blocks:
            for record in records_in(block):
                definition = pending.pop(record, None)
                if definition is None or block in (self._original, self._copy):
                    continue
                value = self._find(definition, self._reaching.defining_block(block))
                if value is None:
                    make_optimized_out(record)
                else:
                    record.set_value(value)
            if not pending:
                return
            blocks += [successor for successor in block.successors if successor not in seen]
            seen.update(block.successors)

    def _find(self, definition: Instruction, block: Block | None) -> Value | None:
        if block is None:
            return poison(definition.type)
        if block is self._original:
            return definition
        if block is self._copy:
            return self._values[definition]
        return self._phis.get((definition, block))

    def _require(self, definition: Instruction, at_end_of: Block) -> Value:
        block = self._reaching.defining_block(at_end_of)
        value = self._find(definition, block)
        if value is None:
            assert block is not None
            value = Builder(at_start(block), _phi_location(definition)).phi(definition.type)
            value.name = definition.name
            self._phis[definition, block] = value
            self._unfilled.append((definition, value))
        return value
