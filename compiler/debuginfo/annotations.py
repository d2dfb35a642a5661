"""The `.debug_dlcov` section. docs/annotation-section.md defines its format."""

import enum
from itertools import groupby
from typing import NamedTuple

from compiler.debuginfo.dies import Span
from compiler.debuginfo.encoding import directive, uleb, with_unit_length
from compiler.debuginfo.lines import FileTable
from compiler.ir.debug_loc import Kind, SourceLine
from compiler.tracking.ledger import Fate, Ledger, LostLine, Misplacement, Stage
from compiler.x86.emit import Notes
from compiler.x86.machine import Op

_HEADER = ["\t.short 1", "\t.byte 8, 0"]
_STAGES = [Stage.FRONT_END, Stage.IR, Stage.MACHINE]
_REASONS = [Kind.UNEXPLAINED, Kind.COMPILER_GENERATED, Kind.DROPPED, Kind.UNKNOWN, Kind.MERGED]
_MISPLACEMENTS = [Misplacement.NEW_PATH, Misplacement.UNMERGED]
_WRONG_LOCATIONS, _LOST_VARIABLES = 1, 2
_FATES = [
    Fate.UNKNOWN,
    Fate.DELETED,
    Fate.MERGED,
    Fate.DROPPED,
    Fate.UNEXPLAINED,
    Fate.NOT_STATEMENT,
]


class _Tag(enum.IntEnum):
    STRINGS = 1
    UNIT = 2
    FILES = 3
    PASSES = 4
    CODE = 5
    LINES = 6
    LOST = 7
    ADDED = 8
    DROP = 9
    MARKED = 10
    WRONG = 11
    VARIABLE = 12
    CHECKED = 13


class _Gap(NamedTuple):
    """Code without a line."""

    span: Span
    reason: Kind
    pass_name: str


class FunctionGaps(NamedTuple):
    name: str
    span: Span
    gaps: list[_Gap]


class UnitIdentity(NamedTuple):
    path: str  # normalized, as in the ledger
    name: str
    directory: str
    producer: str


def find_gaps(name: str, code: list[Op], notes: Notes) -> FunctionGaps:
    gaps = []
    position = 0
    for (reason, pass_name), ops in groupby(code, lambda op: (op.loc.kind, op.loc.pass_name)):
        start, position = position, position + len(list(ops))
        if reason is not None:
            span = Span(notes.label_at(start), notes.label_at(position))
            gaps.append(_Gap(span, reason, pass_name))
    return FunctionGaps(name, Span(notes.label_at(0), notes.label_at(len(code))), gaps)


def _record(tag: _Tag, *fields: int) -> str:
    """Every `u8` is below 128, where it looks like a `uleb`."""
    payload = b"".join(map(uleb, fields))
    return directive(uleb(tag) + uleb(len(payload)) + payload)


class AnnotationWriter:
    def __init__(self, unit: UnitIdentity, files: FileTable, ledger: Ledger) -> None:
        self._unit = unit
        self._file_table = files
        self._ledger = ledger
        self._strings = {"": 0}
        self._files = {unit.path: 0}
        self._passes = {name: index for index, name in enumerate(ledger.passes)}

    def write(self, functions: list[FunctionGaps]) -> list[str]:
        # The records come first here, since the tables are made from what they mention.
        records = [line for function in functions for line in self._code(function)]
        records += self._ledger_records() + self._checker_records()
        return with_unit_length(".debug_dlcov", _HEADER + self._tables() + records)

    def _string(self, text: str) -> int:
        return self._strings.setdefault(text, len(self._strings))

    def _file(self, path: str) -> int:
        return self._files.setdefault(path, len(self._files))

    def _line(self, line: SourceLine | None) -> list[int]:
        return [0, 0] if line is None else [self._file(line.path), line.line]

    def _pass(self, name: str) -> int:
        """Annotations in IR text can name a pass that didn't run in this compilation."""
        return self._passes.setdefault(name, len(self._passes))

    def _tables(self) -> list[str]:
        unit = self._unit
        files = [self._string(self._file_table.name_of(path)) for path in self._files]
        passes = []
        for name in self._passes:
            passes += [self._string(name), _STAGES.index(self._ledger.passes.get(name, Stage.IR))]
        tables = [
            _record(_Tag.UNIT, *map(self._string, (unit.name, unit.directory, unit.producer))),
            _record(_Tag.FILES, len(files), *files),
            _record(_Tag.PASSES, len(self._passes), *passes),
        ]
        text = "".join(f"{string}\0" for string in self._strings)
        strings = uleb(len(self._strings)) + text.encode("utf-8", "surrogateescape")
        return [directive(uleb(_Tag.STRINGS) + uleb(len(strings)) + strings), *tables]

    def _code(self, function: FunctionGaps) -> list[str]:
        base, end = function.span
        payload_start, payload_end = f"{base}_annotation", f"{end}_annotation"
        lines = [
            f"\t.uleb128 {_Tag.CODE}, {payload_end}-{payload_start}",
            f"{payload_start}: .uleb128 {self._string(function.name)}",
            f"\t.quad {base}",
            f"\t.uleb128 {end}-{base}, {len(function.gaps)}",
        ]
        for (start, stop), reason, pass_name in function.gaps:
            why = f"{_REASONS.index(reason)}, {self._pass(pass_name)}"
            lines.append(f"\t.uleb128 {start}-{base}, {stop}-{start}, {why}")
        return [*lines, f"{payload_end}:"]

    def _ledger_records(self) -> list[str]:
        ledger, string = self._ledger, self._string
        groups: dict[tuple[str, str], list[int]] = {}
        for (path, number), function in sorted(ledger.front_end_lines.items()):
            groups.setdefault((path, function), []).append(number)
        records = []
        for (path, function), numbers in groups.items():
            steps = [line - before for line, before in zip(numbers, [0, *numbers], strict=False)]
            records.append(
                _record(_Tag.LINES, self._file(path), string(function), len(steps), *steps)
            )
        records += [self._loss(_Tag.LOST, lost) for lost in ledger.lost]
        records += [self._loss(_Tag.MARKED, lost) for lost in ledger.marked]
        for added in ledger.added:
            fields = [*self._line(added.line), string(added.function), self._pass(added.pass_name)]
            records.append(_record(_Tag.ADDED, *fields))
        return records

    def _loss(self, tag: _Tag, lost: LostLine) -> str:
        fields = [*self._line(lost.line), self._string(lost.function), self._pass(lost.pass_name)]
        opcodes = [len(lost.opcodes), *map(self._string, lost.opcodes)]
        return _record(tag, *fields, _FATES.index(lost.fate), *opcodes)

    def _checker_records(self) -> list[str]:
        ledger, string = self._ledger, self._string
        records = [_record(_Tag.CHECKED, _WRONG_LOCATIONS | _LOST_VARIABLES)]
        for wrong in ledger.wrong:
            fields = [self._pass(wrong.pass_name), string(wrong.function), string(wrong.opcode)]
            kind = _MISPLACEMENTS.index(wrong.kind)
            records.append(_record(_Tag.WRONG, *fields, *self._line(wrong.line), kind))
        for lost in ledger.variables:
            fields = [self._pass(lost.pass_name), string(lost.function), string(lost.variable)]
            fields += self._line(lost.line)
            values = (lost.former_value, "poison") if lost.former_value else ("", "")
            fields += [string(value and f"dbg {lost.variable} = {value}") for value in values]
            records.append(_record(_Tag.VARIABLE, *fields))
        for drop in ledger.drops:
            fields = [self._pass(drop.pass_name), string(drop.function), string(drop.opcode)]
            records.append(_record(_Tag.DROP, *fields, *self._line(drop.line), string(drop.origin)))
        return records
