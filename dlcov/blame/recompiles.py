"""Compiling a unit again in ways that say more about line 0, and are meant to change no code."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import groupby
from pathlib import Path

from msgspec import structs

from dlcov.binary.companions import Companions
from dlcov.binary.extent import Extent
from dlcov.binary.facts import Span
from dlcov.blame.assembly import mark_causes, mirror_lines
from dlcov.blame.clang import Clang
from dlcov.blame.commands import CompileCommand
from dlcov.blame.compilers import open_driver
from dlcov.blame.driver import Driver
from dlcov.blame.errors import Untraceable
from dlcov.blame.llvm import LlvmDriver
from dlcov.errors import DlcovError
from dlcov.measure.code import Code
from dlcov.measure.listing import ListedRow
from dlcov.measure.options import MeasureOptions
from dlcov.measure.pieces import Piece
from dlcov.measure.symbolizer import Symbolizer
from dlcov.settings import Settings

#: Where it merges instructions of several lines, LLVM then keeps the lowest in place of line 0.
#: The second option stops an instruction without a location from inheriting that line.
_PICK = ("-pick-merged-source-locations", "-use-unknown-locations=Enable")
_PREPROCESSED_SUFFIXES = {".c": ".i", ".m": ".mi", ".mm": ".mii"}
#: rustc's local LTO adds a hash of the whole module, debug info included.
_MODULE_HASH = re.compile(r"\.llvm\.\d+$")


class Way(Enum):
    PLAIN = auto()
    LOWEST_LINE = auto()  # merged code keeps the lowest of its lines
    HIGHEST_LINE = auto()  # the same, with the source's lines mirrored
    ASSEMBLY = auto()  # spills, reloads and padding get rows of their own


@dataclass(frozen=True, eq=False)
class Recompile:
    command: CompileCommand
    way: Way
    symbols: frozenset[str]  # of the functions to return, as `steady_name` gives them
    settings: Settings


@dataclass(frozen=True)
class FunctionCode:
    size: int
    code: bytes
    rows: list[ListedRow]  # their addresses count from the function's start

    @classmethod
    def of(cls, symbolizer: Symbolizer, piece: Piece) -> "FunctionCode":
        rows = [
            structs.replace(row, address=max(row.address - piece.start, 0))
            for row in symbolizer.rows_of(piece)
        ]
        code = bytes(symbolizer.code.image.code_in(Span(piece.start, piece.end)))
        return cls(piece.end - piece.start, code, rows)

    def row_at(self, offset: int) -> ListedRow | None:
        index = bisect_right(self.rows, offset, key=lambda row: row.address) - 1
        return self.rows[index] if index >= 0 else None

    def has_layout_of(self, other: "FunctionCode") -> bool:
        """Linking changes bytes, and so does assembling, which pads with other no-ops."""
        return self.size == other.size and self._line_changes() == other._line_changes()

    def _line_changes(self) -> list[tuple[int, int]]:
        runs = groupby(self.rows, key=lambda row: row.line)
        return [(next(rows).address, line) for line, rows in runs]


@dataclass
class Recompiled:
    #: By steady name. Each of a crate's objects may have its own copy of a function.
    functions: dict[str, list[FunctionCode]] = field(default_factory=dict)
    failure: str | None = None


def steady_name(symbol: str) -> str:
    return _MODULE_HASH.sub("", symbol)


def recompile(task: Recompile) -> Recompiled:
    found = Recompiled()
    options = MeasureOptions(task.settings.paths, variables=False)
    try:
        with open_driver(task.command, task.settings) as driver:
            for output in _compile(driver, task.way):
                with Code.open(Extent.of_file(output), Companions(), options) as code:
                    _add_functions(found, Symbolizer(code), task.symbols)
    except DlcovError as error:
        is_too_old = _PICK[0] in str(error)
        return Recompiled(failure="that takes LLVM 21 or later" if is_too_old else str(error))
    return found


def _add_functions(found: Recompiled, symbolizer: Symbolizer, wanted: frozenset[str]) -> None:
    for symbol in symbolizer.code.image.functions:
        name, piece = steady_name(symbol.name), symbolizer.piece_at(symbol.address)
        if name in wanted and piece is not None:
            found.functions.setdefault(name, []).append(FunctionCode.of(symbolizer, piece))


def _compile(driver: Driver, way: Way) -> list[Path]:
    if way is Way.PLAIN:
        return driver.objects_with([])
    if way is Way.LOWEST_LINE and isinstance(driver, LlvmDriver):
        return driver.objects_with(driver.llvm_options(_PICK))
    if not isinstance(driver, Clang):
        raise Untraceable("its compiler is not built on LLVM")
    if way is Way.ASSEMBLY:
        return [_through_text(driver, ["-S", "-fverbose-asm"], mark_causes, ".s", [])]
    suffix = _PREPROCESSED_SUFFIXES.get(driver.source.suffix, ".ii")
    return [_through_text(driver, ["-E"], mirror_lines, suffix, driver.llvm_options(_PICK))]


def _through_text(
    driver: Clang,
    stop: list[str],
    rewrite: Callable[[Iterable[bytes]], Iterator[bytes]],
    suffix: str,
    extra: list[str],
) -> Path:
    """Stop the compile at some text, rewrite that, and go on from it to an object."""
    original, output = driver.new_output(), driver.new_output()
    rewritten = output.with_suffix(suffix)
    driver.run(original, stop)
    with original.open("rb") as source, rewritten.open("wb") as target:
        target.writelines(rewrite(source))
    options = [*driver.flags.options, "-w", "-fno-crash-diagnostics", *extra]
    command = [*driver.context.program, *options, "-c", str(rewritten), "-o", str(output)]
    driver.runner.run(command, driver.environment(output))
    return output
