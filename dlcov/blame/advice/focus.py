"""The figures of some compiles: of all their code, or of the files and functions asked about."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from dlcov.binary.demangle import demangle
from dlcov.blame.advice.results import DebugFigures
from dlcov.blame.targets import AskedLine
from dlcov.debugger.layout import Layout, SourceSpan
from dlcov.model.counts import percent
from dlcov.model.paths import is_users, matches_any
from dlcov.model.unit import Function, Unit
from dlcov.settings import Settings
from dlcov.source.scope import GatedSources

_BRACKETED = re.compile(r"<[^<>]*>|\[abi:\w+\]")
_AFTER_NAME = re.compile(r"\([^()]*(\(.*)?\)[\w &]*$|::h[0-9a-f]{16}$")
_RUST_IMPL = re.compile(r"^<([\w:]+)(?:<.*>)? as .*>(?=::\w+)")


def plain_name(symbol: str) -> str:
    """Return a function's qualified name, without its parameters or template arguments."""
    name = demangle(symbol).replace("(anonymous namespace)::", "")
    name = _RUST_IMPL.sub(r"\1", _AFTER_NAME.sub("", name))
    while (shorter := _BRACKETED.sub("", name)) != name:
        name = shorter
    return name.removesuffix("::")


@dataclass(frozen=True)
class Focus:
    settings: Settings
    files: Sequence[AskedLine] = ()
    functions: Sequence[str] = ()

    def __str__(self) -> str:
        files = ", ".join(file.written for file in self.files)
        return " in ".join(filter(None, [", ".join(self.functions), files]))

    @property
    def is_narrow(self) -> bool:
        return bool(self.files or self.functions)

    def figures(self, units: list[Unit]) -> DebugFigures:
        """Count as `check` would count the program that these units are linked into."""
        is_wanted = self.selector(units)
        lines: set[tuple[str, int]] = set()
        scope = covered = code_bytes = 0
        for unit, function in _linked(units):
            held = {
                (unit.files[entry.file], number)
                for entry in function.lines
                for number in entry.statements
                if is_wanted(unit.files[entry.file], number)
            }
            lines |= held
            code_bytes += function.code_bytes if held or not self.is_narrow else 0
            for variable in function.variables:
                if is_wanted(*_place(unit, variable.origin)):
                    scope += variable.scope_bytes
                    covered += variable.covered_bytes
        own = {file for file, _ in lines if self.is_own(file)}
        own_lines = sum(file in own for file, _ in lines)
        return DebugFigures(len(lines), own_lines, percent(covered, scope), code_bytes)

    def spans(self, layout: Layout, name: str) -> list[SourceSpan]:
        """Return the definitions, in the files asked about, of the functions with this name."""
        files = self._files(layout.units)
        return [
            span
            for symbol, spans in layout.by_name.items()
            if name in (symbol, demangle(symbol)) or f"::{plain_name(symbol)}".endswith(f"::{name}")
            for span in spans
            if not self.files or span.file in files
        ]

    def _files(self, units: list[Unit]) -> set[str]:
        known = {file for unit in units for file in unit.files}
        keys = (file.key_among(known, self.settings.paths) for file in self.files)
        return {key for key in keys if key is not None}

    def selector(self, units: list[Unit]) -> Callable[[str, int], bool]:
        if not self.functions:
            files = self._files(units)
            return lambda file, _: not self.files or file in files
        layout = layout_of(units)
        spans = [span for name in self.functions for span in self.spans(layout, name)]
        return lambda file, line: any(
            span.file == file and span.start <= line <= span.end for span in spans
        )

    def is_own(self, file: str) -> bool:
        return self.is_narrow or (is_users(file) and not matches_any(file, self.settings.exclude))


def layout_of(units: list[Unit]) -> Layout:
    sources = GatedSources([])
    sources.has_project = False  # a function may be asked about wherever the source root is
    return Layout(units, sources)


def _place(unit: Unit, origin: int) -> tuple[str, int]:
    if origin < 0:
        return "", 0
    return unit.files[unit.origins[origin].file], unit.origins[origin].line


def _linked(units: list[Unit]) -> Iterator[tuple[Unit, Function]]:
    """Yield the functions that a linker keeps: of an inline function's copies, the first."""
    seen = set()
    for unit in units:
        for function in unit.functions:
            identity = function.name, _place(unit, function.origin)
            if function.local or not function.name or identity not in seen:
                seen.add(identity)
                yield unit, function
