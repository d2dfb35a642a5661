"""The `.file` and `.loc` directives from which the assembler builds the line table."""

from compiler.ir.debug_loc import DebugLoc, SourceLine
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
    """`statements` maps each line with an is_stmt row to its function. `lines` own some code."""

    def __init__(self, files: FileTable) -> None:
        self._files = files
        self.statements: dict[SourceLine, str] = {}
        self.lines: set[SourceLine] = set()

    def add_function(self, code: list[Op], body: Op | None, notes: Notes) -> None:
        """An op without a line gets line 0, and never inherits its neighbour's."""
        file = 0
        previous: tuple[int, int, int] | None = None
        for position, op in enumerate(code):
            directives: list[str] = []
            for loc, is_stmt in _rows_of(op):
                if loc.line and loc.scope is not None:
                    file = self._files.number_of(loc.scope)
                place = (file, loc.line, loc.column)
                if place == previous and not is_stmt:
                    continue
                flag = " prologue_end" if op is body and not directives else ""
                row = f"{file} {loc.line} {loc.column}{flag} is_stmt {int(is_stmt)}"
                directives.append(f"\t.loc {row}")
                previous = place
                if is_stmt:
                    self._note_statement(loc)
            if directives:
                notes.directives[position] = "\n".join(directives)
                if (line := op.loc.source_line) is not None:
                    self.lines.add(line)
            # Inline assembly may have rows of its own.
            if op.opcode == "asm":
                previous = None

    def _note_statement(self, loc: DebugLoc) -> None:
        line = loc.source_line
        if line is not None and loc.scope is not None and line not in self.statements:
            subprogram = loc.scope.subprogram
            self.statements[line] = "" if subprogram is None else subprogram.string("name")


def _rows_of(op: Op) -> list[tuple[DebugLoc, bool]]:
    """The rows at the op's address, with their is_stmt. All but the last have length zero."""
    if not op.markers:
        return [(op.loc, op.is_stmt)]
    rows = [(loc, True) for loc in op.markers]
    if op.markers[-1].source_line == op.loc.source_line:
        return [*rows[:-1], (op.loc, True)]
    return [*rows, (op.loc, False)]
