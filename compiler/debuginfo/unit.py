"""The debug information of one compilation unit, collected function by function."""

from elftools.dwarf.enums import ENUM_DW_LANG

from compiler.debuginfo import annotations, expressions
from compiler.debuginfo.dies import Die, Sections
from compiler.debuginfo.encoding import Code
from compiler.debuginfo.functions import Functions
from compiler.debuginfo.lines import FileTable, LineTable
from compiler.debuginfo.statements import mark_statements
from compiler.debuginfo.types import Types
from compiler.errors import InternalError
from compiler.ir import module as ir
from compiler.ir.debug_loc import Kind
from compiler.ir.debug_records import Expression
from compiler.ir.metadata import Node
from compiler.mir.symbols import Symbols
from compiler.tracking.ledger import Ledger
from compiler.x86.emit import Notes
from compiler.x86.machine import MachineFunction


class Unit:
    def __init__(self, module: ir.Module, node: Node, symbols: Symbols, producer: str) -> None:
        file = node.ref("file") or node
        self._module = module
        self._node = node
        self._symbols = symbols
        self._identity = annotations.UnitIdentity(
            file.path, file.string("filename"), file.string("directory"), producer
        )
        self.files = FileTable(file)
        self.line_table = LineTable(self.files)
        self._die = Die("compile_unit").set(
            producer=producer,
            language=ENUM_DW_LANG.get(node.string("language"), ENUM_DW_LANG["DW_LANG_C11"]),
            name=self._identity.name,
            comp_dir=self._identity.directory,
        )
        self._sections = Sections()
        self._types = Types(self.files)
        self._functions = Functions(self._die, self._sections, self.files, self._types)
        self._definitions: dict[str, Node] = {}
        self._gaps: list[annotations.FunctionGaps] = []

    def add_function(self, source: ir.Function, function: MachineFunction, notes: Notes) -> None:
        """Describe finished code. The labels and directives that this takes go to `notes`."""
        code = function.code()
        for op in code:
            if op.loc.kind is Kind.TEMPORARY:
                raise InternalError(
                    f"a temporary location from pass '{op.loc.pass_name}' reached the object, "
                    f"in '{source.name}'"
                )
        self.line_table.add_function(code, mark_statements(function), notes)
        self._gaps.append(annotations.find_gaps(source.name.removeprefix("\x01"), code, notes))
        if source.subprogram is not None:
            self._definitions[self._symbols.of(source).name] = source.subprogram
            self._functions.add(source.subprogram, function, code, notes)

    def write(self, ledger: Ledger | None) -> list[str]:
        """The sections. Without a ledger there is no annotation section."""
        # A function's own variables can only serve its inlined copies wrongly.
        self._types.lengths = {
            variable: die
            for variable, die in self._types.lengths.items()
            if variable.subprogram not in self._functions.abstract
        }
        self._functions.link_calls(self._definitions)
        self._add_globals()
        for type in self._node.refs("enums") + self._node.refs("retainedTypes"):
            if type.kind != "DISubprogram":
                self._types.die_for(type)
        self._types.finish(self._die, self._functions.abstract | self._functions.concrete)
        self._sections.set_unit_code(self._die, [function.span for function in self._gaps])
        lines = self._sections.write(self._die)
        if ledger is not None:
            writer = annotations.AnnotationWriter(self._identity, self.files, ledger)
            lines += writer.write(self._gaps)
        return lines

    def _add_globals(self) -> None:
        storage = {
            node: variable
            for variable in self._module.variables
            if self._symbols.is_defined(variable)
            for node in variable.metadata.get("dbg", [])
        }
        for pair in dict.fromkeys([*self._node.refs("globals"), *storage]):
            variable = pair.ref("var")
            # A string literal has an entry without a name.
            if variable is None or not variable.string("name"):
                continue
            location = self._location_of(pair, storage.get(pair))
            for parent in self._parents_of(variable):
                self._types.declare(Die("variable", parent), variable).set(
                    type=self._types.die_for(variable.ref("type")),
                    external=not variable.fields.get("isLocal"),
                    location=location,
                )

    def _parents_of(self, variable: Node) -> list[Die]:
        """A static local is listed in its function, and in the origin of any inlined copies."""
        subprogram = variable.subprogram
        if subprogram is None:
            return [self._die]
        tables = (self._functions.concrete, self._functions.abstract)
        return [table[subprogram] for table in tables if subprogram in table]

    def _location_of(self, pair: Node, storage: ir.GlobalVariable | None) -> Code | None:
        expression = pair.fields.get("expr")
        operations = expression.operations if isinstance(expression, Expression) else ()
        rest = expressions.translate(operations)
        if storage is None or rest is None:
            return rest if operations else None
        name = self._symbols.of(storage).name
        if storage.thread_local:
            offset = expressions.operation("const8u", f"{name}@DTPOFF")
            return offset + expressions.operation("form_tls_address") + rest
        return expressions.operation("addr", name) + rest
