"""Debugging information entries, and the sections that hold them and their lists."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from elftools.dwarf.enums import ENUM_DW_AT, ENUM_DW_FORM, ENUM_DW_TAG

from compiler.debuginfo.encoding import Code, directive, section, sleb, uleb, with_unit_length
from compiler.x86.data import string_literal

_VERSION = "\t.short 5"
_DW_UT_COMPILE = 1
_END_OF_LIST = "\t.byte 0"
_OFFSET_PAIR = 4  # in both kinds of list
_DW_RLE_BASE_ADDRESS = 5
_DW_RLE_START_LENGTH = 7
_DW_LLE_BASE_ADDRESS = 6


class Span(NamedTuple):
    """Code between two assembler expressions."""

    start: str
    end: str


class Symbolic(NamedTuple):
    """An attribute's value as an assembler expression, in the form addr, data4 or sec_offset."""

    form: str
    expression: str


class Die:
    """Names go without their `DW_TAG_` and `DW_AT_`. A value's type picks its form."""

    __slots__ = ("attributes", "children", "label", "tag")

    def __init__(self, tag: str, parent: Die | None = None) -> None:
        self.tag = tag
        self.attributes: dict[str, bool | int | str | Code | Symbolic | Die] = {}
        self.children: list[Die] = []
        self.label = ""
        if parent is not None:
            parent.children.append(self)

    def set(self, **attributes: bool | int | str | Code | Symbolic | Die | None) -> Die:
        """None, False and the empty string leave an attribute out."""
        for name, value in attributes.items():
            if value is not None and value is not False and value != "":
                self.attributes[name] = value
        return self


class Sections:
    """The DWARF of one unit, less the line table, which the assembler builds."""

    def __init__(self) -> None:
        self._ranges: list[str] = []
        self._locations: list[str] = []
        self._strings: dict[str, str] = {}
        self._abbreviations: dict[tuple[object, ...], int] = {}
        self._abbreviation_lines: list[str] = []
        self._labels = 0

    def set_code(self, die: Die, base: str, spans: Sequence[Span]) -> None:
        """Say which code of the function at `base` belongs to `die`."""
        if len(spans) == 1:
            start, end = spans[0]
            die.set(low_pc=Symbolic("addr", start), high_pc=Symbolic("data4", f"{end}-{start}"))
            return
        die.set(ranges=self._start_list(self._ranges))
        self._ranges.append(f"\t.byte {_DW_RLE_BASE_ADDRESS}\n\t.quad {base}")
        self._ranges += [_offset_pair(base, span) for span in spans]
        self._ranges.append(_END_OF_LIST)

    def set_unit_code(self, die: Die, functions: Sequence[Span]) -> None:
        """Each function has its own entry, since the linker may move or discard any of them."""
        if not functions:
            return
        die.set(low_pc=Symbolic("addr", "0"), ranges=self._start_list(self._ranges))
        for start, end in functions:
            self._ranges.append(f"\t.byte {_DW_RLE_START_LENGTH}\n\t.quad {start}")
            self._ranges.append(f"\t.uleb128 {end}-{start}")
        self._ranges.append(_END_OF_LIST)

    def location_list(self, base: str, entries: Sequence[tuple[Span, Code]]) -> Symbolic:
        reference = self._start_list(self._locations)
        self._locations.append(f"\t.byte {_DW_LLE_BASE_ADDRESS}\n\t.quad {base}")
        for span, code in entries:
            self._locations += [_offset_pair(base, span), code.with_length()]
        self._locations.append(_END_OF_LIST)
        return reference

    def write(self, unit: Die) -> list[str]:
        unit.set(stmt_list=Symbolic("sec_offset", ".L$.debug_line"))
        header = [_VERSION, f"\t.byte {_DW_UT_COMPILE}, 8", "\t.long .L$.debug_abbrev"]
        lines = with_unit_length(".debug_info", header + self._write_tree(unit))
        lines += [section(".debug_abbrev"), ".L$.debug_abbrev:", *self._abbreviation_lines]
        lines.append(_END_OF_LIST)
        for name, lists in (
            (".debug_rnglists", self._ranges),
            (".debug_loclists", self._locations),
        ):
            if lists:
                lines += with_unit_length(name, [_VERSION, "\t.byte 8, 0", "\t.long 0", *lists])
        lines.append('\t.section .debug_str,"MS",@progbits,1')
        for text, label in self._strings.items():
            lines.append(f"{label}: .asciz {string_literal(text)}")
        return [*lines, section(".debug_line"), ".L$.debug_line:"]

    def _new_label(self) -> str:
        self._labels += 1
        return f".L$debug{self._labels}"

    def _start_list(self, lines: list[str]) -> Symbolic:
        label = self._new_label()
        lines.append(f"{label}:")
        return Symbolic("sec_offset", label)

    def _label_of(self, die: Die) -> str:
        die.label = die.label or self._new_label()
        return die.label

    def _write_tree(self, root: Die) -> list[str]:
        lines = []
        pending: list[Die | None] = [root]
        while pending:
            die = pending.pop()
            if die is None:
                lines.append(_END_OF_LIST)
                continue
            values = [self._encode(value) for value in die.attributes.values()]
            code = self._abbreviation(die, [form for form, _ in values])
            lines.append(f"{self._label_of(die)}: .uleb128 {code}")
            lines += [text for _, text in values if text]
            if die.children:
                pending += [None, *reversed(die.children)]
        return lines

    def _encode(self, value: bool | int | str | Code | Symbolic | Die) -> tuple[str, str]:
        """The form, and the directives."""
        if value is True:
            return "flag_present", ""
        if isinstance(value, int):
            return (
                ("sdata", directive(sleb(value))) if value < 0 else ("udata", f"\t.uleb128 {value}")
            )
        if isinstance(value, str):
            if value not in self._strings:
                self._strings[value] = self._new_label()
            return "strp", f"\t.long {self._strings[value]}"
        if isinstance(value, Die):
            return "ref4", f"\t.long {self._label_of(value)}-.L$.debug_info"
        if isinstance(value, Code):
            return "exprloc", value.with_length()
        return value.form, f"\t{'.quad' if value.form == 'addr' else '.long'} {value.expression}"

    def _abbreviation(self, die: Die, forms: list[str]) -> int:
        key = (die.tag, bool(die.children), *die.attributes, *forms)
        code = self._abbreviations.get(key)
        if code is None:
            code = self._abbreviations[key] = len(self._abbreviations) + 1
            numbers = [code, ENUM_DW_TAG[f"DW_TAG_{die.tag}"], int(bool(die.children))]
            for name, form in zip(die.attributes, forms, strict=True):
                numbers += [ENUM_DW_AT[f"DW_AT_{name}"], ENUM_DW_FORM[f"DW_FORM_{form}"]]
            self._abbreviation_lines.append(directive(b"".join(map(uleb, [*numbers, 0, 0]))))
        return code


def _offset_pair(base: str, span: Span) -> str:
    return f"\t.byte {_OFFSET_PAIR}\n\t.uleb128 {span.start}-{base}, {span.end}-{base}"
