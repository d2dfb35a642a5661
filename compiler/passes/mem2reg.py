"""Turn allocas that are only loaded and stored into SSA values.

Phis go on the iterated dominance frontier of the stores, where the variable is live. Each store
and each phi leaves a #dbg_value. A phi merges the locations of the stores that reach it; an edge
that no store reaches brings undef, and a compiler-generated location.
"""

from functools import reduce
from typing import NamedTuple

from compiler.analysis.effects import is_lifetime_marker
from compiler.ir import step
from compiler.ir.block import Block
from compiler.ir.builder import Builder
from compiler.ir.constants import poison, undef
from compiler.ir.debug_loc import DebugLoc
from compiler.ir.debug_records import DECLARE, VALUE, DebugRecord, Operation
from compiler.ir.dominators import DominatorTree
from compiler.ir.instruction import at_start
from compiler.ir.instructions import Alloca, Load, Phi, Store
from compiler.ir.module import Function
from compiler.ir.values import Value
from compiler.passes.folding import only_incoming_value
from compiler.passes.records import add_records_at_start, delete_records

_DEREF = Operation("DW_OP_deref")


def run(function: Function) -> None:
    allocas = [alloca for alloca in candidates(function) if is_promotable(alloca)]
    if allocas:
        _Promotion(function, allocas).run()


def candidates(function: Function) -> list[Alloca]:
    """The allocas that may leave memory.

    A debugger gets an overwritten parameter from the caller's debug information, and the caller of
    `main` has none. So its parameters stay, which costs a few stores in all of a run.
    """
    allocas = [inst for inst in function.entry if isinstance(inst, Alloca)]
    if function.name != "main":
        return allocas
    homes = {user.pointer for arg in function.args for user in arg.users if isinstance(user, Store)}
    return [alloca for alloca in allocas if alloca not in homes]


def is_promotable(alloca: Alloca) -> bool:
    type = alloca.allocated_type
    if type.is_aggregate or alloca.static_size != type.size:
        return False
    for user in alloca.users:
        if isinstance(user, Load):
            is_plain = user.is_simple and user.type is type
        elif isinstance(user, Store):
            is_plain = user.is_simple and user.value.type is type and user.value is not alloca
        else:
            is_plain = is_lifetime_marker(user)
        if not is_plain:
            return False
    return True


class _Definition(NamedTuple):
    """What a variable holds, and the location of the store that put it there (None: a phi)."""

    value: Value
    loc: DebugLoc | None


class _Variable:
    __slots__ = ("alloca", "current", "declares", "exposed_in", "stored_in")

    def __init__(self, alloca: Alloca, uninitialized: DebugLoc) -> None:
        self.alloca = alloca
        self.current = _Definition(undef(alloca.allocated_type), uninitialized)
        self.declares = [record for record in alloca.debug_users or () if record.kind == DECLARE]
        self.stored_in: set[Block] = set()
        self.exposed_in: list[Block] = []  # blocks that load it before any store of their own

    def records_for(self, value: Value) -> list[DebugRecord]:
        return [
            DebugRecord(VALUE, value, declare.variable, declare.expression, declare.loc)
            for declare in self.declares
            if not declare.expression.operations
        ]

    def live_in_blocks(self) -> set[Block]:
        live = set(self.exposed_in)
        worklist = list(live)
        while worklist:
            for source in worklist.pop().predecessors:
                if source not in live and source not in self.stored_in:
                    live.add(source)
                    worklist.append(source)
        return live


class _Edge(NamedTuple):
    """An edge to follow, and how long the undo log was when its source was done."""

    source: Block | None
    target: Block
    log_length: int


class _Promotion:
    def __init__(self, function: Function, allocas: list[Alloca]) -> None:
        self.function = function
        self.tree = DominatorTree(function)
        uninitialized = DebugLoc.compiler_generated()
        self.variables: dict[Value, _Variable] = {
            alloca: _Variable(alloca, uninitialized) for alloca in allocas
        }
        self.phis: dict[Block, dict[Phi, _Variable]] = {}
        self.sources: dict[Phi, list[_Definition]] = {}
        # Going back undoes the changes made since. A copy of all the definitions for each
        # successor would take memory for allocas times successors.
        self.log: list[tuple[_Variable, _Definition]] = []

    def run(self) -> None:
        self._find_accesses()
        for variable in self.variables.values():
            _keep_indirect_declares(variable)
            self._place_phis(variable)
        self._rename()
        self._finish_phis()
        for variable in self.variables.values():
            # What is left are lifetime markers, and accesses in unreachable code.
            for user in list(variable.alloca.users):
                user.replace_with(poison(user.type))
            variable.alloca.erase()
        declares = [record for variable in self.variables.values() for record in variable.declares]
        delete_records(self.function, declares)

    def _find_accesses(self) -> None:
        for block in self.tree.blocks:
            for inst in block.instructions():
                if isinstance(inst, Store):
                    if variable := self.variables.get(inst.operands[1]):
                        variable.stored_in.add(block)
                elif isinstance(inst, Load):
                    variable = self.variables.get(inst.operands[0])
                    if variable and block not in variable.stored_in:
                        variable.exposed_in.append(block)

    def _place_phis(self, variable: _Variable) -> None:
        frontier = self.tree.iterated_frontier(variable.stored_in) if variable.exposed_in else []
        live = variable.live_in_blocks() if frontier else set()
        for block in frontier:
            if block in live:
                builder = Builder(at_start(block), DebugLoc.temporary())
                phi = builder.phi(variable.alloca.allocated_type)
                phi.name = variable.alloca.name
                self.phis.setdefault(block, {})[phi] = variable
                self.sources[phi] = []
                add_records_at_start(block, variable.records_for(phi))

    def _rename(self) -> None:
        visited = set()
        worklist = [_Edge(None, self.function.entry, 0)]
        while worklist:
            source, block, log_length = worklist.pop()
            while len(self.log) > log_length:
                variable, definition = self.log.pop()
                variable.current = definition
            phis = self.phis.get(block, {})
            for phi, variable in phis.items():
                assert source is not None
                phi.add_incoming(variable.current.value, source)
                self.sources[phi].append(variable.current)
                step.current.note_shared(phi, variable.current.loc or variable.current.value)
            if block in visited:
                continue
            visited.add(block)
            for phi, variable in phis.items():
                self._define(variable, _Definition(phi, None))
            self._rename_in(block)
            worklist += [_Edge(block, target, len(self.log)) for target in block.successors[::-1]]

    def _define(self, variable: _Variable, definition: _Definition) -> None:
        self.log.append((variable, variable.current))
        variable.current = definition

    def _rename_in(self, block: Block) -> None:
        for inst in block.instructions():
            if isinstance(inst, Load):
                if variable := self.variables.get(inst.operands[0]):
                    inst.replace_with(variable.current.value)
            elif isinstance(inst, Store) and (variable := self.variables.get(inst.operands[1])):
                self._define(variable, _Definition(inst.value, inst.loc))
                if variable.declares:
                    block.add_records(inst, variable.records_for(inst.value), ahead=False)
                inst.erase()

    def _finish_phis(self) -> None:
        phis = [phi for block in self.tree.blocks for phi in self.phis.get(block, ())]
        for phi in phis:
            if len(phi.blocks) < len(phi.block.edges):
                for source in phi.block.predecessors:
                    if not self.tree.is_reachable(source):
                        phi.add_incoming(poison(phi.type), source)
        self._locate_phis(phis)
        for phi in phis:
            value = only_incoming_value(phi)
            if value is not None:
                phi.replace_with(value)

    def _locate_phis(self, phis: list[Phi]) -> None:
        """Stores also reach a phi through other phis, and each back edge may take another round."""
        locations: dict[Value, DebugLoc] = {}
        pending = dict.fromkeys(phis)
        while pending:
            current, pending = pending, {}
            for phi in current:
                reaching = [loc or locations.get(value) for value, loc in self.sources[phi]]
                known = [loc for loc in dict.fromkeys(reaching) if loc is not None]
                if not known:
                    continue
                before = locations.get(phi)
                phi.loc = locations[phi] = reduce(DebugLoc.merge, known)
                if before is None or _extent(before) != _extent(phi.loc):
                    users = [user for user in phi.users if isinstance(user, Phi)]
                    pending.update({user: None for user in users if user in self.sources})


def _extent(loc: DebugLoc) -> tuple[int, int, bool]:
    """What can only widen as more locations are merged in, so that the rounds end."""
    return loc.line, loc.column, loc.is_empty


def _keep_indirect_declares(variable: _Variable) -> None:
    """Where the alloca holds a variable's address, and is set once, declare that address."""
    indirect = [record for record in variable.declares if record.expression.operations]
    if not indirect:
        return
    stores = [user for user in variable.alloca.users if isinstance(user, Store)]
    for record in indirect:
        first, *rest = record.expression.operations
        if len(stores) == 1 and first == _DEREF:
            variable.declares.remove(record)
            record.expression = record.expression._replace(operations=tuple(rest))
            record.set_value(stores[0].value)
