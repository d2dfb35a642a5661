"""A module as assembly text."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from compiler.ir import module as ir
from compiler.ir.debug_loc import DebugLoc
from compiler.mir.errors import UnsupportedFeature
from compiler.mir.symbols import Symbols
from compiler.x86 import data
from compiler.x86.cleanup_table import CleanupTable, personality_pointer
from compiler.x86.machine import ConstantPool, MachineFunction, Op
from compiler.x86.syntax import spell


class Sections(NamedTuple):
    """Whether each function, and each variable, gets a section of its own."""

    per_function: bool = False
    per_variable: bool = False


class InlineAssembly(NamedTuple):
    """Text that the user wrote, as an index into a list of lines. At file scope it has no `loc`."""

    position: int
    loc: DebugLoc | None = None


class Listing(NamedTuple):
    """A module's assembly. An item of `lines` may hold line breaks."""

    lines: Sequence[str]
    inline: Sequence[InlineAssembly] = ()

    @property
    def text(self) -> str:
        return "\n".join(self.lines) + "\n"

    def inline_at(self, line_number: int) -> int | None:
        """The index in `inline` of what covers this line of `text`, counted from 1."""
        indexes = {item.position: index for index, item in enumerate(self.inline)}
        for position, line in enumerate(self.lines):
            line_number -= line.count("\n") + 1
            if line_number <= 0:
                return indexes.get(position)
        return None


class Notes:
    """Labels and directives that debug information wants in a function's code. They take no bytes.

    Each goes in front of the op at its position. The position after the last op is the end.
    """

    def __init__(self, function: MachineFunction) -> None:
        self._prefix = function.generic.label
        self.labels: dict[int, str] = {}
        self.directives: dict[int, str] = {}

    def label_at(self, position: int) -> str:
        return self.labels.setdefault(position, f"{self._prefix}_at{position}")


class Emitter:
    """Collects `lines`: first `write_function` for each function, and then `write_data`."""

    def __init__(self, module: ir.Module, symbols: Symbols, sections: Sections) -> None:
        self.pool = ConstantPool()
        self.lines = ["\t.text", *module.inline_asm]
        self.inline = [InlineAssembly(position) for position in range(1, len(self.lines))]
        self._module = module
        self._symbols = symbols
        self._sections = sections
        self._personalities: dict[str, None] = {}

    def write_function(self, source: ir.Function, function: MachineFunction, notes: Notes) -> None:
        name = self._symbols.of(source).name
        suffix = f".{source.name}" if self._sections.per_function or source.comdat else ""
        lines = self.lines
        lines.append(data.section(source.section or f".text{suffix}", "ax", source))
        lines += data.binding(source, name)
        lines += [f"\t.balign {source.align or 16}", f"\t.type {name},@function", f"{name}:"]
        lines += [f"{label}:" for label in function.generic.unreached_labels]
        lines.append("\t.cfi_startproc")
        cleanups = self._cleanup_table(source, function)
        lines += [] if cleanups is None else cleanups.directives()
        self._write_code(function, notes, {} if cleanups is None else cleanups.bounds)
        lines += ["\t.cfi_endproc", f"\t.size {name}, .-{name}"]
        if cleanups is not None:
            lines += [data.section(f".gcc_except_table{suffix}", "a", source), *cleanups.table()]
        for table in function.jump_tables:
            lines += [data.section(f".rodata{suffix}", "a", source), "\t.balign 4"]
            lines.append(f"{table.label}:")
            lines += [f"\t.long {target.label}-{table.label}" for target in table.targets]

    def _cleanup_table(self, source: ir.Function, function: MachineFunction) -> CleanupTable | None:
        if not function.landing_pads:
            return None
        if not isinstance(source.personality, ir.Global):
            raise UnsupportedFeature("a personality that is no function")
        personality = self._symbols.of(source.personality).name
        self._personalities[personality] = None
        return CleanupTable(function, personality)

    def _write_code(
        self, function: MachineFunction, notes: Notes, bounds: Mapping[Op, tuple[str, str]]
    ) -> None:
        lines = self.lines
        position = 0
        for block in function.blocks:
            lines.append(f"{block.label}:")
            for op in block.ops:
                if op.is_silent:
                    continue
                if position in notes.labels:
                    lines.append(f"{notes.labels[position]}:")
                if position in notes.directives:
                    lines.append(notes.directives[position])
                if op.opcode == "asm":
                    self.inline.append(InlineAssembly(len(lines), op.loc))
                if op in bounds:
                    lines.append(f"{bounds[op][0]}:\n\t{spell(op)}\n{bounds[op][1]}:")
                else:
                    lines.append(f"\t{spell(op)}")
                if op.cfi:
                    lines.append(f"\t{op.cfi}")
                position += 1
        if position in notes.labels:
            lines.append(f"{notes.labels[position]}:")

    def write_data(self) -> None:
        writer = data.DataWriter(
            self.lines, self._module, self._symbols, self._sections.per_variable
        )
        for value in self._module.globals.values():
            try:
                self._write_global(writer, value)
            except UnsupportedFeature as error:
                error.symbol = value.name
                raise
        for personality in self._personalities:
            self.lines += personality_pointer(personality)
        for contents, label in self.pool.labels.items():
            size = len(contents)
            self.lines += [
                f'\t.section .rodata.cst{size},"aM",@progbits,{size}',
                f"\t.balign {size}",
            ]
            self.lines += [f"{label}:", f"\t.ascii {data.string_literal(contents)}"]
        self.lines.append('\t.section .note.GNU-stack,"",@progbits')

    def _write_global(self, writer: data.DataWriter, value: ir.Global) -> None:
        if value.is_declaration:
            self.lines += data.binding(value, self._symbols.of(value).name)
        elif isinstance(value, ir.Alias):
            writer.write_alias(value)
        elif isinstance(value, ir.GlobalVariable) and self._symbols.is_defined(value):
            writer.write_variable(value)
