"""Copies a callee's body into a caller, with locations that lead back through the call."""

from compiler.ir.block import Block
from compiler.ir.cfg import reverse_postorder
from compiler.ir.constants import poison
from compiler.ir.debug_loc import DebugLoc, InlineSite, Kind
from compiler.ir.debug_records import DebugRecord, statement_marker
from compiler.ir.instruction import Instruction
from compiler.ir.instructions import Call, Phi, Terminator
from compiler.ir.module import Function
from compiler.ir.values import Value


class _Locations:
    """Maps the callee's locations to those of one inlined copy."""

    def __init__(self, call: Call, callee: Function) -> None:
        self._call_loc = call.loc.without_atom()
        self._callee_has_lines = callee.subprogram is not None
        self._sites: dict[InlineSite | None, InlineSite] = {}
        subprogram = call.block.function.subprogram
        if subprogram is not None:
            # A chain must end in the caller, even if the call has no place there.
            fallback = DebugLoc.line_zero(Kind.COMPILER_GENERATED, subprogram)
            self._sites[None] = InlineSite(self._call_loc.or_else(fallback))

    @property
    def keeps_variables(self) -> bool:
        return bool(self._sites)

    def __call__(self, loc: DebugLoc) -> DebugLoc:
        if not self._callee_has_lines:
            return self._call_loc  # as for `nodebug`: it is all part of the calling line
        if loc.scope is None:
            return loc
        if not self._sites:
            return DebugLoc.dropped()
        return loc._replace(inlined_at=self._site(loc.inlined_at))

    def _site(self, site: InlineSite | None) -> InlineSite:
        new_sites = []
        outer = site
        while outer is not None and outer not in self._sites:
            new_sites.append(outer)
            outer = outer.loc.inlined_at
        for inner in reversed(new_sites):
            self._sites[inner] = InlineSite(self(inner.loc))
        return self._sites[site]


def clone_body(call: Call, callee: Function, args: list[Value]) -> list[Block]:
    """The callee's reachable blocks, for the function of `call` but not yet in its list."""
    caller = call.block.function
    locations = _Locations(call, callee)
    reachable = reverse_postorder(callee)
    blocks = {block: Block(caller, block.name) for block in reachable}
    values: dict[Value, Value] = dict(zip(callee.args, args, strict=True))
    copies: dict[Instruction, Instruction] = {}
    for block in reachable:
        for inst in block.instructions():
            copy = values[inst] = copies[inst] = _clone(inst, values, blocks)
            copy.loc = locations(inst.loc)
            blocks[block].append(copy)

    def mapped(value: Value) -> Value:
        is_unreachable = isinstance(value, Instruction) and value not in values
        return poison(value.type) if is_unreachable else values.get(value, value)

    # Phis and records can name a value that comes later.
    for inst, copy in copies.items():
        if isinstance(inst, Phi) and isinstance(copy, Phi):
            for value, source in zip(inst.operands, inst.blocks, strict=True):
                if source in blocks:
                    copy.add_incoming(mapped(value), blocks[source])
        if inst.records and locations.keeps_variables:
            copy.records = [
                DebugRecord(
                    old.kind, mapped(old.value), old.variable, old.expression, locations(old.loc)
                )
                for old in inst.records
            ]
    if locations.keeps_variables:
        _mark_entry(blocks[callee.entry], callee, locations)
    caller.last_atom_group = max(caller.last_atom_group, callee.last_atom_group)
    return [blocks[block] for block in callee.blocks if block in blocks]


def _mark_entry(entry: Block, callee: Function, locations: _Locations) -> None:
    """An inlined copy has no prologue to stand for its opening line, so a marker does."""
    subprogram = callee.subprogram
    if subprogram is None or not subprogram.opening_line:
        return
    for inst in entry:
        for index, record in enumerate(inst.records or ()):
            if inst.records and record.statement is not None:
                # In front of the first statement, the parameters have their values.
                if record.loc.line != subprogram.opening_line:
                    opening = DebugLoc.at(subprogram.opening_line, 0, subprogram)
                    inst.records.insert(index, statement_marker(locations(opening)))
                return


def _clone(
    inst: Instruction, values: dict[Value, Value], blocks: dict[Block, Block]
) -> Instruction:
    if isinstance(inst, Phi):
        phi = inst.clone([])
        phi.blocks = []
        return phi
    copy = inst.clone([values.get(operand, operand) for operand in inst.operands])
    if isinstance(copy, Terminator):
        for index, target in enumerate(copy.targets):
            copy.set_target(index, blocks[target])
        copy.metadata = None  # !llvm.loop holds locations in the callee
    return copy
