"""A Module as text, which the parser reads back. Without annotations, so does LLVM."""

from compiler.ir.constants import ConstantExpr
from compiler.ir.debug_loc import FROM_FRONT_END
from compiler.ir.debug_records import LABEL, STATEMENT, DebugRecord
from compiler.ir.escapes import quote_name, quote_string
from compiler.ir.instruction import Instruction
from compiler.ir.instruction_printer import InstructionPrinter, spell_attributes, words
from compiler.ir.module import Alias, Function, Global, GlobalVariable, Module
from compiler.ir.types import VOID


def print_module(module: Module, *, annotations: bool = True) -> str:
    """The same module always gives the same text."""
    return _ModulePrinter(annotations).module(module)


def print_instruction(inst: Instruction) -> str:
    """One instruction of a function, without metadata. For messages."""
    printer = _ModulePrinter(annotations=False)
    printer.name_locals(inst.block.function)
    return printer.assignment(inst)


def _linkage(symbol: Global) -> str:
    # Only a variable's declaration must say that it is external.
    says_external = isinstance(symbol, GlobalVariable) and symbol.is_declaration
    linkage = symbol.linkage if symbol.linkage != "external" or says_external else ""
    return words(linkage, "dso_local" if symbol.dso_local else "", symbol.visibility)


def _storage(symbol: Global) -> str:
    model = symbol.thread_local
    thread_local = model and f"thread_local({model})".removesuffix("(generaldynamic)")
    address_space = symbol.type.text.removeprefix("ptr").strip()
    return words(_linkage(symbol), thread_local, symbol.unnamed_addr, address_space)


def _placement(symbol: Global) -> list[str]:
    properties = [
        symbol.section and f"section {quote_string(symbol.section)}",
        symbol.comdat and f"comdat(${quote_name(symbol.comdat)})",
        "" if symbol.align is None else f"align {symbol.align}",
    ]
    return [text for text in properties if text]


class _ModulePrinter(InstructionPrinter):
    def __init__(self, annotations: bool) -> None:
        super().__init__(annotations)
        self._with_markers = annotations

    def module(self, module: Module) -> str:
        types = [
            f"{struct} = type {struct.body_text() if struct.is_sized else 'opaque'}"
            for struct in module.struct_types.values()
        ]
        paragraphs = [
            self._header(module),
            types,
            [f"${quote_name(name)} = comdat {kind}" for name, kind in module.comdats.items()],
            [self._variable(variable) for variable in module.variables],
            [self._alias(alias) for alias in module.aliases],
            *[self._function(function) for function in module.functions],
            [f"attributes {name} = {{ {text} }}" for text, name in self.attribute_groups.items()],
            [
                f"!{name} = !{{{', '.join(map(self.metadata.reference, nodes))}}}"
                for name, nodes in module.named_metadata.items()
            ],
            self.metadata.definitions(),
        ]
        return "\n".join(["\n".join(lines) + "\n" for lines in paragraphs if lines])

    def assignment(self, inst: Instruction) -> str:
        text = self.operation(inst)
        return text if inst.type is VOID else f"{self.name(inst)} = {text}"

    def _header(self, module: Module) -> list[str]:
        properties = {
            "source_filename": module.source_filename,
            "target datalayout": module.data_layout,
            "target triple": module.triple,
        }
        lines = [f"{name} = {quote_string(text)}" for name, text in properties.items() if text]
        return lines + [f"module asm {quote_string(line)}" for line in module.inline_asm]

    def _attachments(self, symbol: Global) -> list[str]:
        return [
            f"!{name} {self.metadata.reference(node)}"
            for name, nodes in symbol.metadata.items()
            for node in nodes
        ]

    def _variable(self, variable: GlobalVariable) -> str:
        definition = words(
            f"{self.name(variable)} =",
            _storage(variable),
            "externally_initialized" if variable.externally_initialized else "",
            "constant" if variable.is_constant else "global",
            variable.value_type.text,
            "" if variable.initializer is None else self.name(variable.initializer),
        )
        parts = [definition, *_placement(variable), *self._attachments(variable)]
        if variable.code_model:
            parts.insert(1, f"code_model {quote_string(variable.code_model)}")
        return words(", ".join(parts), self.attribute_group(variable.attributes))

    def _alias(self, alias: Alias) -> str:
        spell = self.name if isinstance(alias.target, ConstantExpr) else self.operand
        target = f"{alias.value_type}, {spell(alias.target)}"
        return words(f"{self.name(alias)} =", _storage(alias), alias.keyword, target)

    def _function(self, function: Function) -> list[str]:
        self.name_locals(function)
        if function.is_declaration:
            return [words("declare", *self._attachments(function), self._signature(function))]
        lines = [words("define", self._signature(function), *self._attachments(function), "{")]
        has_debug_info = function.subprogram is not None
        for block in function.blocks:
            if block is not function.entry:
                lines.append("")
            lines.append(self.name(block)[1:] + ":")
            for inst in block.instructions():
                records = inst.records or []
                shown = [item for item in records if self._with_markers or item.kind != STATEMENT]
                lines += map(self._record, shown)
                lines.append(self._statement(inst, has_debug_info))
        return [*lines, "}"]

    def _signature(self, function: Function) -> str:
        params = [
            words(
                arg.type.text,
                spell_attributes(arg.attributes),
                "" if function.is_declaration else self.name(arg),
            )
            for arg in function.args
        ]
        if function.function_type.is_vararg:
            params.append("...")
        prologue, personality = function.prologue, function.personality
        return words(
            _linkage(function),
            function.convention,
            spell_attributes(function.result_attributes),
            function.function_type.result.text,
            f"{self.name(function)}({', '.join(params)})",
            function.unnamed_addr,
            self.attribute_group(function.attributes),
            *_placement(function),
            "" if prologue is None else f"prologue {self.operand(prologue)}",
            "" if personality is None else f"personality {self.operand(personality)}",
        )

    def _statement(self, inst: Instruction, has_debug_info: bool) -> str:
        parts = ["  " + self.assignment(inst)]
        # Without debug info this annotation would stand on every line.
        if has_debug_info or inst.loc != FROM_FRONT_END:
            location = self.metadata.location(inst.loc)
            if location:
                parts.append(f"!dbg {location}")
        for name, node in (inst.metadata or {}).items():
            parts.append(f"!{name} {self.metadata.reference(node)}")
        return ", ".join(parts)

    def _record(self, record: DebugRecord) -> str:
        if record.kind == STATEMENT:
            return f"    #dbg_stmt({self.metadata.location(record.loc)})"
        parts = [self.metadata.reference(record.variable)]
        if record.kind != LABEL:
            expression = self.metadata.expression(record.expression)
            parts = [self.operand(record.value), *parts, expression]
        parts.append(self.metadata.location(record.loc))
        return f"    #dbg_{record.kind}({', '.join(parts)})"
