"""The `.file` and `.loc` directives from which the assembler builds the line table."""

from compiler.ir.debug_loc import SourceLine
from compiler.ir.metadata import Node
from compiler.x86.data import string_literal
from compiler.x86.emit import Notes
from compiler.x86.machine import Op


class FileTable:
    """Numbers the source files by their normalized paths. File 0 is the unit's own."""

    def __init__(self, main: Node) -> None:
        self.directory = main.string("directory")
        self._numbers: dict[str, int] = {}
        self._names: list[str] = []
        self._checksums: list[str] = []
        self.number_of(main)

    def number_of(self, node: Node) -> int:
        """The number of a DIFile, or of the file of a scope, type or variable."""
        number = self._numbers.get(node.path)
        if number is None:
            file: Node | None = node
            while file is not None and file.kind != "DIFile":
                file = file.ref("file") or file.ref("scope")
            if file is None:
                return 0
            number = self._numbers[node.path] = len(self._names)
            is_relative = file.string("directory") == self.directory
            self._names.append(file.string("filename") if is_relative else node.path)
            is_md5 = file.string("checksumkind") == "CSK_MD5"
            self._checksums.append(file.string("checksum") if is_md5 else "")
        return number

    def name_of(self, path: str) -> str:
        """A normalized path, as the line table spells it."""
        return self._names[self._numbers[path]] if path in self._numbers else path

    def directives(self) -> list[str]:
        lines = []
        for number, name in enumerate(self._names):
            directory = f"{string_literal(self.directory)} " if number == 0 else ""
            # A line table has checksums for all of its files or for none.
            checksum = f" md5 0x{self._checksums[number]}" if all(self._checksums) else ""
            lines.append(f"\t.file {number} {directory}{string_literal(name)}{checksum}")
        return lines


class LineTable:
    """`statements` maps each line with an is_stmt row to its function. `lines` have any row."""

    def __init__(self, files: FileTable) -> None:
        self._files = files
        self.statements: dict[SourceLine, str] = {}
        self.lines: set[SourceLine] = set()

    def add_function(self, code: list[Op], body: Op | None, notes: Notes) -> None:
        """An op without a line gets line 0, and never inherits its neighbour's."""
        file = 0
        previous = ""
        for position, op in enumerate(code):
            loc = op.loc
            if loc.line and loc.scope is not None:
                file = self._files.number_of(loc.scope)
            place = f"{file} {loc.line} {loc.column}"
            if place != previous or op.is_stmt:
                flag = " prologue_end" if op is body else ""
                notes.directives[position] = f"\t.loc {place}{flag} is_stmt {int(op.is_stmt)}"
                self._note_row(op)
            # Inline assembly may have rows of its own.
            previous = "" if op.opcode == "asm" else place

    def _note_row(self, op: Op) -> None:
        line, scope = op.loc.source_line, op.loc.scope
        if line is None or scope is None:
            return
        self.lines.add(line)
        if op.is_stmt and line not in self.statements:
            subprogram = scope.subprogram
            self.statements[line] = "" if subprogram is None else subprogram.string("name")
