"""The entries for functions: their scopes, inlined calls, variables and labels."""

from compiler.debuginfo import expressions, locations
from compiler.debuginfo.dies import Die, Sections, Span, Symbolic
from compiler.debuginfo.lines import FileTable
from compiler.debuginfo.scopes import Scope, build_scopes, lexical_scope
from compiler.debuginfo.types import Types
from compiler.ir.debug_loc import InlineSite
from compiler.ir.debug_records import VariableInstance
from compiler.ir.metadata import Node
from compiler.x86.call_sites import find_call_sites, has_tail_calls
from compiler.x86.emit import Notes
from compiler.x86.machine import MachineFunction, Op

_DW_INL_INLINED = 1
_LOCALS = ("DILocalVariable", "DILabel")


def _tag_of(local: Node) -> str:
    if local.kind == "DILabel":
        return "label"
    return "formal_parameter" if local.number("arg") else "variable"


def _in_order(locals: list[Node]) -> list[Node]:
    """Parameters first and by number, since their order is the signature's."""
    return sorted(
        dict.fromkeys(locals), key=lambda node: (not node.number("arg"), node.number("arg"))
    )


class Functions:
    """`concrete` has the entry of each emitted function, and `abstract` of each inlined one."""

    def __init__(self, unit: Die, sections: Sections, files: FileTable, types: Types) -> None:
        self.unit = unit
        self.sections = sections
        self.files = files
        self.types = types
        self.concrete: dict[Node, Die] = {}
        # Also has the lexical blocks and the locals of those functions.
        self.abstract: dict[Node, Die] = {}
        self._calls: dict[str, list[Die]] = {}
        self._retained: dict[Node, dict[Node | None, list[Node]]] = {}

    def add(
        self, subprogram: Node, function: MachineFunction, code: list[Op], notes: Notes
    ) -> None:
        die = self.concrete[subprogram] = self._declare_function(subprogram)
        die.set(frame_base=expressions.FRAME_BASE)
        _Body(self, function, code, notes).fill(die, build_scopes(subprogram, code))
        signature = subprogram.ref("type")
        types = None if signature is None else signature.ref("types")
        if types is not None and len(types.items) > 1 and types.items[-1] is None:
            Die("unspecified_parameters", die)
        if subprogram.has_flag("DISPFlagOptimized") and not has_tail_calls(function):
            self._add_calls(die.set(call_all_tail_calls=True), function, notes)

    def _add_calls(self, parent: Die, function: MachineFunction, notes: Notes) -> None:
        for callee, position, arguments in find_call_sites(function):
            die = Die("call_site", parent)
            die.set(call_return_pc=Symbolic("addr", notes.label_at(position)))
            self._calls.setdefault(callee, []).append(die)
            for reg, value in arguments.items():
                Die("call_site_parameter", die).set(
                    location=expressions.in_register(reg), call_value=expressions.argument(value)
                )

    def link_calls(self, definitions: dict[str, Node]) -> None:
        """Point each call at its callee. `definitions` are by the assembler's names."""
        for name, calls in self._calls.items():
            if name in definitions:
                callee = self.concrete[definitions[name]]
            else:
                callee = Die("subprogram", self.unit).set(
                    name=name, external=True, declaration=True
                )
            for die in calls:
                die.set(call_origin=callee)

    def origin_of(self, node: Node) -> Die:
        """The abstract entry of an inlined function, or of a block or local in one."""
        if node not in self.abstract:
            if node.kind == "DISubprogram":
                self.abstract[node] = self._declare_function(node).set(inline=_DW_INL_INLINED)
                for local in _in_order(self.retained_in(node)):
                    self.origin_of(local)
                return self.abstract[node]
            scope = lexical_scope(node.ref("scope"))
            assert scope is not None
            parent = self.origin_of(scope)
            if node.kind in _LOCALS:
                self.abstract[node] = self.declare_local(node, parent)
            else:
                self.abstract[node] = Die("lexical_block", parent)
        return self.abstract[node]

    def retained_in(self, scope: Node) -> list[Node]:
        """The locals that the front end wants listed even if no record is left of them."""
        subprogram = scope.subprogram or scope
        if subprogram not in self._retained:
            by_scope = self._retained[subprogram] = {}
            for node in subprogram.refs("retainedNodes"):
                if node.kind in _LOCALS:
                    by_scope.setdefault(lexical_scope(node.ref("scope")), []).append(node)
        return self._retained[subprogram].get(scope, [])

    def declare_local(self, node: Node, parent: Die) -> Die:
        die = self.types.declare(Die(_tag_of(node), parent), node)
        type = self.types.die_for(node.ref("type"))
        return die.set(type=type, artificial=node.has_flag("DIFlagArtificial"))

    def _declare_function(self, node: Node) -> Die:
        die = self.types.declare(Die("subprogram", self.unit), node)
        signature = node.ref("type")
        types = None if signature is None else signature.ref("types")
        if types is not None and types.items and isinstance(result := types.items[0], Node):
            die.set(type=self.types.die_for(result))
        return die.set(
            linkage_name=node.string("linkageName").removeprefix("\x01"),
            prototyped=node.has_flag("DIFlagPrototyped"),
            external=not node.has_flag("DISPFlagLocalToUnit"),
            noreturn=node.has_flag("DIFlagNoReturn"),
            artificial=node.has_flag("DIFlagArtificial"),
        )


class _Body:
    """The entries below one emitted function."""

    def __init__(
        self, owner: Functions, function: MachineFunction, code: list[Op], notes: Notes
    ) -> None:
        self._owner = owner
        self._notes = notes
        self._base = notes.label_at(0)
        self._entries = locations.entries_by_variable(function, 2 * len(code))
        self._recorded: dict[tuple[Node | None, InlineSite | None], list[Node]] = {}
        for variable, site in self._entries:
            scope = lexical_scope(variable.ref("scope"))
            self._recorded.setdefault((scope, site), []).append(variable)
        self._label_positions = _label_positions(function)

    def fill(self, die: Die, scope: Scope) -> None:
        spans = [self._span(part.start, part.stop) for part in scope.ranges]
        self._owner.sections.set_code(die, self._base, spans)
        for local in self._locals_of(scope):
            self._add_local(die, scope, local)
        self._add_children(die, scope)

    def _locals_of(self, scope: Scope) -> list[Node]:
        recorded = self._recorded.get((scope.node, scope.inlined_at), [])
        return _in_order(self._owner.retained_in(scope.node) + recorded)

    def _add_children(self, parent: Die, scope: Scope) -> None:
        for child in scope.children:
            is_call = child.node.kind == "DISubprogram"
            if not is_call and not self._locals_of(child):
                self._add_children(parent, child)
                continue
            die = Die("inlined_subroutine" if is_call else "lexical_block", parent)
            if child.inlined_at is not None:
                die.set(abstract_origin=self._owner.origin_of(child.node))
                call = child.inlined_at.loc
                if is_call and call.scope is not None:
                    die.set(call_file=self._owner.files.number_of(call.scope))
                    die.set(call_line=call.line, call_column=call.column or None)
            self.fill(die, child)

    def _add_local(self, parent: Die, scope: Scope, node: Node) -> None:
        if scope.inlined_at is None:
            die = self._owner.declare_local(node, parent)
            if node.has_flag("DIFlagArtificial"):
                self._owner.types.lengths[node] = die
        else:
            die = Die(_tag_of(node), parent).set(abstract_origin=self._owner.origin_of(node))
        instance = VariableInstance(node, scope.inlined_at)
        if instance in self._label_positions:
            die.set(low_pc=Symbolic("addr", self._notes.label_at(self._label_positions[instance])))
            return
        start, end = scope.ranges[0].start, scope.ranges[-1].stop
        entries = locations.combine(self._entries.get(instance, []), start, end, node.size_in_bits)
        if len(entries) == 1 and (entries[0].start, entries[0].end) == (start, end):
            die.set(location=entries[0].code)
        elif entries:
            located = [(self._span(entry.start, entry.end), entry.code) for entry in entries]
            die.set(location=self._owner.sections.location_list(self._base, located))

    def _span(self, start: int, end: int) -> Span:
        return Span(self._address_of(start), self._address_of(end))

    def _address_of(self, point: int) -> str:
        if point % 2:
            return f"{self._notes.label_at(point // 2 + 1)}-1"
        return self._notes.label_at(point // 2)


def _label_positions(function: MachineFunction) -> dict[VariableInstance, int]:
    positions = {}
    position = 0
    for op in function.ops():
        for record in op.records or ():
            if record.instance.variable.kind == "DILabel":
                positions[record.instance] = position
        position += not op.is_silent
    return positions
