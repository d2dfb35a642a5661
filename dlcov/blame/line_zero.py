"""What line-0 code is, as seen by compiling its unit again.

A compile is believed function by function. The plain one must have the program's own rows, and each
of the others must have the plain one's code.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from dlcov.blame.assembly import CAUSE_OF_COLUMN, MIRROR
from dlcov.blame.commands import CompileCommand
from dlcov.blame.recompiles import FunctionCode, Recompile, Recompiled, Way, recompile, steady_name
from dlcov.measure.listing import ListedRow
from dlcov.measure.pieces import Piece
from dlcov.measure.symbolizer import Symbolizer
from dlcov.model.located import CandidateLine, Cause
from dlcov.settings import Settings
from dlcov.text import path_text, some
from dlcov.workers import Workers

#: In this order: the lowest line is listed first, and a spill is a spill whatever its lines.
_TELLING_WAYS = (Way.LOWEST_LINE, Way.HIGHEST_LINE, Way.ASSEMBLY)


@dataclass
class ObservedCause:
    cause: Cause
    lines: list[CandidateLine] = field(default_factory=list)


@dataclass
class _Function:
    """A function of the program that has addresses to explain."""

    piece: Piece
    addresses: list[int] = field(default_factory=list)
    plain: FunctionCode | None = None  # set once a compile has reproduced it

    @property
    def name(self) -> str:
        return steady_name(self.piece.symbol.name)


class LineZeroObserver:
    def __init__(self, program: Symbolizer, settings: Settings, workers: Workers) -> None:
        self.by_address: dict[int, ObservedCause] = {}
        self.notes: list[str] = []
        self._program = program
        self._settings = settings
        self._workers = workers

    def observe(self, addresses: Iterable[int], commands: Sequence[CompileCommand]) -> None:
        """Compile the units that hold some line-0 addresses, and fill in `by_address`."""
        reproduced = self._reproduce(self._functions_by_source(addresses), commands)
        tasks = {
            replace(plain, way=way): functions
            for plain, functions in reproduced.items()
            for way in _TELLING_WAYS
        }
        results = self._workers.map(recompile, list(tasks), "Compiling again")
        for (task, functions), compiled in zip(tasks.items(), results, strict=True):
            if compiled.failure and task.way is Way.LOWEST_LINE:
                self.notes.append(f"merged lines cannot be observed: {compiled.failure}")
            for function in functions:
                self._read_function(function, task.way, compiled)

    def _functions_by_source(self, addresses: Iterable[int]) -> dict[str, list[_Function]]:
        found: dict[str, dict[Piece, _Function]] = {}
        for address in addresses:
            source, piece = self._program.source_at(address), self._program.piece_at(address)
            if source is not None and piece is not None:
                function = found.setdefault(source, {}).setdefault(piece, _Function(piece))
                function.addresses.append(address)
        return {source: list(functions.values()) for source, functions in sorted(found.items())}

    def _reproduce(
        self, wanted: dict[str, list[_Function]], commands: Sequence[CompileCommand]
    ) -> dict[Recompile, list[_Function]]:
        """Find which command makes each function. A build may compile a source in several ways."""
        sources: dict[Recompile, str] = {}
        for command in commands:
            source = self._settings.paths.key(path_text(command.source or ""))
            if source in wanted:
                names = frozenset(function.name for function in wanted[source])
                sources[Recompile(command, Way.PLAIN, names, self._settings)] = source
        results = self._workers.map(recompile, list(sources), "Compiling")
        reproduced: dict[Recompile, list[_Function]] = {}
        failures: dict[str, str | None] = {}
        for (task, source), compiled in zip(sources.items(), results, strict=True):
            failures[source] = compiled.failure
            for function in wanted[source]:
                if function.plain is None and self._match(function, compiled):
                    reproduced.setdefault(task, []).append(function)
        if unbuilt := sorted(wanted.keys() - failures.keys()):
            self.notes.append(f"the build has no command that compiles {some(unbuilt)}")
        for source, failure in failures.items():
            if any(function.plain is None for function in wanted[source]):
                self.notes.append(_why_not_reproduced(source, failure))
        return reproduced

    def _match(self, function: _Function, compiled: Recompiled) -> bool:
        linked = FunctionCode.of(self._program, function.piece)
        copies = compiled.functions.get(function.name, [])
        function.plain = next((copy for copy in copies if copy.has_layout_of(linked)), None)
        return function.plain is not None

    def _read_function(self, function: _Function, way: Way, compiled: Recompiled) -> None:
        plain = function.plain
        assert plain is not None
        for copy in compiled.functions.get(function.name, []):
            if copy.has_layout_of(plain) if way is Way.ASSEMBLY else copy.code == plain.code:
                for address in function.addresses:
                    if (row := copy.row_at(address - function.piece.start)) is not None:
                        self._read_row(address, way, row)
                return

    def _read_row(self, address: int, way: Way, row: ListedRow) -> None:
        if way is Way.ASSEMBLY:
            if (cause := CAUSE_OF_COLUMN.get(row.column)) is not None:
                earlier = self.by_address.get(address)
                # Padding only lies under the row of the instruction before it.
                lines = earlier.lines if earlier and cause is not Cause.PADDING else []
                self.by_address[address] = ObservedCause(cause, lines)
        elif row.line and row.file is not None:
            number = row.line if way is Way.LOWEST_LINE else MIRROR - row.line
            line = CandidateLine(row.file, number, Cause.MERGED.value, observed=True)
            observed = self.by_address.setdefault(address, ObservedCause(Cause.MERGED))
            if line not in observed.lines:
                observed.lines.append(line)


def _why_not_reproduced(source: str, failure: str | None) -> str:
    if failure is not None:
        return f"{source} cannot be compiled again: {failure}"
    return (
        f"{source} now compiles to other code or lines than the program has, so nothing is"
        " observed where they differ. Was it edited, or is the program from another build?"
    )
