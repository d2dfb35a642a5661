"""Checks the invariants that every pass may assume and must keep.

Blocks
- A block ends in its only terminator. Phis come first, then a pad if it has one.
- Its links agree with its instructions, and its `edges` with the terminators that lead to it.
- Nothing leads to the entry block. Unwind edges lead to pads, and no other edge does.

Values
- Operand and result types obey `type_rules`.
- Use lists agree with operands. An operand belongs to this function or this module.
- In reachable code, a definition dominates its uses.
- A phi has one entry for each predecessor.

Debug info
- A real location lies, through its inlined-at chain, in the function's subprogram.
- A location has a line or a kind, never both.
- A record has a real location in its variable's function, and hangs on no phi.
- A statement marker has a line.
- A record's value is in the function. As in LLVM, it need not dominate the record.
"""

from collections import Counter

from compiler.errors import InputError
from compiler.ir.block import Block
from compiler.ir.constants import BlockAddress, Constant
from compiler.ir.debug_loc import DebugLoc
from compiler.ir.debug_records import LABEL, STATEMENT, DebugRecord
from compiler.ir.dominators import DominatorTree
from compiler.ir.instruction import Instruction
from compiler.ir.instructions import PADS, Phi, Terminator
from compiler.ir.metadata import Node
from compiler.ir.module import Function, Global, Module
from compiler.ir.opcodes import Opcode
from compiler.ir.printer import print_instruction
from compiler.ir.type_rules import type_problem
from compiler.ir.values import NO_USERS, Value

_PAD_OPERANDS = {
    Opcode.CATCHPAD: Opcode.CATCHSWITCH,
    Opcode.CATCHRET: Opcode.CATCHPAD,
    Opcode.CLEANUPRET: Opcode.CLEANUPPAD,
}


class VerifyError(InputError):
    """IR that breaks an invariant."""


def verify_module(module: Module) -> None:
    """Raise VerifyError for the first broken invariant."""
    for function in module.definitions():
        verify_function(function, module)


def verify_function(function: Function, module: Module) -> None:
    _FunctionVerifier(function, module).verify()


class _FunctionVerifier:
    def __init__(self, function: Function, module: Module) -> None:
        self.function = function
        self.module = module
        self.blocks = set(function.blocks)
        self.args: set[Value] = set(function.args)
        self.order: dict[Instruction, int] = {}
        self.subprogram = function.subprogram
        self.checked_locations: set[int] = set()

    def verify(self) -> None:
        for block in self.function.blocks:
            self._check_links(block)
        for block in self.function.blocks:
            self._check_edges(block)
        self.tree = DominatorTree(self.function)
        for inst in self.order:
            problem = (
                type_problem(inst)
                or self._place_problem(inst)
                or self._use_problem(inst)
                or self._location_problem(inst.loc)
            )
            for record in inst.records or ():
                problem = problem or self._record_problem(record)
            if problem is not None:
                raise self._error(f"'{print_instruction(inst)}': {problem}")

    def _error(self, problem: str) -> VerifyError:
        return VerifyError(f"invalid IR in @{self.function.name}: {problem}")

    def _block_error(self, block: Block, problem: str) -> VerifyError:
        name = block.name or f"number {self.function.blocks.index(block)}"
        return self._error(f"block {name} {problem}")

    def _check_links(self, block: Block) -> None:
        previous = None
        for inst in block.instructions():
            if inst.parent is not block or inst.prev is not previous or inst in self.order:
                raise self._block_error(block, "has broken links")
            if isinstance(previous, Terminator):
                raise self._block_error(block, "goes on after a terminator")
            self.order[inst] = len(self.order)
            previous = inst
        if not isinstance(previous, Terminator) or block.last is not previous:
            raise self._block_error(block, "has no terminator")
        if block.function is not self.function or block.trailing_records:
            raise self._block_error(block, "has broken links")

    def _check_edges(self, block: Block) -> None:
        terminator = block.terminator
        for target, count in Counter(terminator.targets).items():
            if target not in self.blocks:
                raise self._block_error(block, "branches out of the function")
            if target.edges.get(terminator) != count:
                raise self._block_error(block, "has an edge that its target does not list")
        for index, target in enumerate(terminator.targets):
            if target.is_pad != _unwinds(terminator, index):
                raise self._block_error(block, "must unwind to a pad, and branch to no pad")
        if any(edge not in self.order for edge in block.edges):
            raise self._block_error(block, "has an edge from a deleted terminator")
        if block.edges and block is self.function.entry:
            raise self._block_error(block, "is the entry block, and has a predecessor")

    def _place_problem(self, inst: Instruction) -> str | None:
        if isinstance(inst, Phi) or inst.opcode in PADS:
            if inst.prev is not None and not isinstance(inst.prev, Phi):
                return "only phis may come before it"
            if inst.opcode in PADS and self.function.personality is None:
                return "its function has no personality"
        if isinstance(inst, Phi):
            predecessors = inst.block.predecessors
            if len(inst.blocks) != len(predecessors) or set(inst.blocks) != set(predecessors):
                return "it needs one entry for each predecessor"
            if inst.records:
                return "a debug record is in front of a phi"
        pad = _PAD_OPERANDS.get(inst.opcode)
        if pad is not None and getattr(inst.operands[0], "opcode", None) != pad:
            return f"its operand must be a {pad}"
        return None

    def _use_problem(self, inst: Instruction) -> str | None:
        for index, operand in enumerate(inst.operands):
            if operand.users is NO_USERS:
                continue
            if not self._is_present(operand):
                return f"operand {index} is deleted, or belongs elsewhere"
            if inst not in operand.users:
                return f"operand {index} does not list this use"
            if isinstance(operand, Instruction) and not self._reaches_use(operand, inst, index):
                return f"operand {index} does not dominate this use"
        if any(user not in self.order for user in inst.users):
            return "it is used by an instruction that is not in the function"
        return None

    def _is_present(self, value: Value) -> bool:
        if isinstance(value, Global):
            return self.module.globals.get(value.name) is value
        if isinstance(value, BlockAddress):
            return value.block.first is not None
        return value in self.order or value in self.args or isinstance(value, Constant)

    def _reaches_use(self, definition: Instruction, user: Instruction, index: int) -> bool:
        if not isinstance(user, Phi):
            return self._dominates(definition, user)
        edge = user.blocks[index].terminator
        return edge is definition or self._dominates(definition, edge)

    def _dominates(self, definition: Instruction, point: Instruction) -> bool:
        block = point.block
        if not self.tree.is_reachable(block):
            return True
        if definition.parent is block:
            return self.order[definition] < self.order[point]
        if definition.opcode == Opcode.INVOKE:
            return self.tree.edge_dominates(definition.block, definition.targets[0], block)
        return self.tree.dominates(definition.block, block)

    def _location_problem(self, loc: object) -> str | None:
        if id(loc) in self.checked_locations:
            return None
        if not isinstance(loc, DebugLoc):
            return f"its location is {loc!r}, which is not a DebugLoc"
        if (loc.kind is None) != (loc.line > 0 and loc.scope is not None):
            return "its location needs either a line and a scope, or a kind"
        if loc.scope is not None:
            scope = loc.frames()[0].scope
            if scope is None or self.subprogram is None or scope.subprogram is not self.subprogram:
                return "its location is in another function"
        self.checked_locations.add(id(loc))
        return None

    def _record_problem(self, record: DebugRecord) -> str | None:
        if record.kind == STATEMENT:
            has_line = record.loc.line > 0
            return self._location_problem(record.loc) if has_line else "its marker has no line"
        variable: Node = record.variable
        value = record.value
        if variable.kind != ("DILabel" if record.kind == LABEL else "DILocalVariable"):
            return "a debug record before it names no variable"
        if record.loc.scope is None or record.loc.scope.subprogram is not variable.subprogram:
            return "a debug record before it has no location in its variable's function"
        if not self._is_present(value):
            return "a debug record before it has a deleted value"
        return self._location_problem(record.loc)


def _unwinds(terminator: Terminator, index: int) -> bool:
    if terminator.opcode == Opcode.INVOKE:
        return index == 1
    return terminator.opcode in (Opcode.CATCHSWITCH, Opcode.CLEANUPRET)
