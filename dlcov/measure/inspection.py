"""Looking into one file: its rows beside their source, reasons and instructions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

from dlcov.binary.companions import Companions
from dlcov.binary.containers import is_plain_directory
from dlcov.binary.demangle import demangle
from dlcov.binary.discover import Candidate, discover
from dlcov.binary.errors import UnsupportedError
from dlcov.binary.facts import RowFlag, Span, Survey
from dlcov.binary.instructions import Disassembler, can_disassemble
from dlcov.binary.search import CompanionSearch
from dlcov.errors import MeasureError, UsageError
from dlcov.measure.artifact import join_shards, measure_shard
from dlcov.measure.build import failure_of
from dlcov.measure.code import Code
from dlcov.measure.listing import ListedFunction, ListedRow, list_functions
from dlcov.measure.options import MeasureOptions
from dlcov.measure.schedule import Scheduler
from dlcov.measure.units import UnitMeter
from dlcov.model.blobs import Blobs
from dlcov.model.counts import Reason, Totals
from dlcov.model.inspection import (
    Annotation,
    InspectedFunction,
    InspectedRow,
    InspectedVariable,
    Inspection,
)
from dlcov.model.snapshot import Contents, Kind
from dlcov.model.unit import Function, Unit
from dlcov.settings import Settings
from dlcov.source.lines import SourceLines
from dlcov.workers import LocalWorkers

#: pyelftools decodes this much of .debug_line in about two seconds. Past it the user would wait.
MAX_PYELFTOOLS_BYTES = 256 * 2**10


@dataclass(frozen=True)
class InspectionRequest:
    functions: Sequence[str] = ()  # names or globs; none means every function
    rows: bool = True
    disassemble: bool = False

    def wants(self, linkage_name: str) -> bool:
        if not self.functions:
            return True
        readable = demangle(linkage_name)
        qualified = readable.partition("(")[0]
        names = (linkage_name, readable, qualified, qualified.rpartition("::")[2])
        pairs = ((name, pattern) for name in names for pattern in self.functions)
        return any(name == pattern or fnmatchcase(name, pattern) for name, pattern in pairs)


def inspect_file(path: Path, settings: Settings, request: InspectionRequest) -> list[Inspection]:
    """Return the inspection of a file, or one for each member of an archive."""
    if is_plain_directory(path):
        raise UsageError(
            f"{path} is a directory; name a program, a library, an object or an archive"
        )
    candidates = discover([path])
    scheduler = Scheduler(MeasureOptions.of(settings), LocalWorkers(1), None, Blobs())
    search = CompanionSearch(scheduler.look, {}, settings.debug_dirs, settings.paths)
    extents = [candidate.extent for candidate in candidates if candidate.problem is None]
    surveys = dict(zip(extents, scheduler.survey(extents), strict=True))
    work = {
        extent: search.find(extent, survey)
        for extent, survey in surveys.items()
        if isinstance(survey, Survey)
    }
    holders = (scheduler.look(found.debug_file or extent) for extent, found in work.items())
    is_small = sum(holder.line_bytes for holder in holders if holder) <= MAX_PYELFTOOLS_BYTES
    options = MeasureOptions.of(settings, "pyelftools" if is_small else "fast")
    inspections = []
    for candidate in candidates:
        try:
            survey = candidate.problem or surveys[candidate.extent]
            if isinstance(survey, MeasureError):
                raise survey
            inspections.append(_inspect(candidate, work[candidate.extent], options, request))
        except MeasureError as problem:
            inspections.append(Inspection(failure_of(candidate, Kind.OTHER, problem)))
    return inspections


def _inspect(
    candidate: Candidate,
    companions: Companions,
    options: MeasureOptions,
    request: InspectionRequest,
) -> Inspection:
    with Code.open(candidate.extent, companions, options) as code:
        if request.disassemble and code.pieces and not can_disassemble(code.image.processor):
            raise UnsupportedError(f"Capstone cannot disassemble {code.image.processor.name} code")
        whole = join_shards([measure_shard(code)])
        result = whole.measurement
        contents = Contents() if not result.contents else whole.blobs.get(result.contents, Contents)
        sources = SourceLines(options.paths, contents.sources)
        return Inspection(
            artifact=result.artifact(candidate.path, code.image.kind),
            functions=list(_Inspector(code, sources, request).functions()),
            histogram=result.histogram if options.variables else [],
            diagnostic_counts=result.diagnostic_counts,
            diagnostics=result.diagnostics,
            source_problems=sources.problems(list(result.files)),
            reader=options.reader,
        )


class _Inspector:
    def __init__(self, code: Code, sources: SourceLines, request: InspectionRequest) -> None:
        self._code = code
        self._sources = sources
        self._request = request
        self._disassembler = cache(lambda thumb: Disassembler(code.image.processor, thumb))

    def functions(self) -> Iterator[InspectedFunction]:
        """Yield the functions that were asked for, unit by unit and then by address."""
        meter = UnitMeter(self._code)
        for index in (*range(len(self._code.dwarf.units)), None):
            unit = (meter.measure_undescribed() if index is None else meter.measure(index)).unit
            wanted = {
                function.name: function
                for function in unit.functions
                if self._request.wants(function.name)
            }
            for listed in list_functions(self._code, index) if wanted else ():
                if listed.name in wanted:
                    rows = self._rows(listed, wanted[listed.name]) if self._request.rows else []
                    yield _inspected(unit, wanted[listed.name], rows)

    def _rows(self, listed: ListedFunction, function: Function) -> list[InspectedRow]:
        parts: list[ListedRow | Span] = [*listed.rows]
        if function.unmapped_bytes:
            parts += _unmapped(listed)
        parts.sort(key=lambda part: part.start if isinstance(part, Span) else part.address)
        return [self._row(part, listed, function) for part in parts]

    def _row(
        self, part: ListedRow | Span, listed: ListedFunction, function: Function
    ) -> InspectedRow:
        image = self._code.image
        span = part if isinstance(part, Span) else _within(part, listed)
        region = None if image.linked else image.region_at(span.start)
        base = 0 if region is None else region.span.start
        section = None if region is None else image.name_of(region)
        row = InspectedRow(section, span.start - base, span.end - span.start)
        if isinstance(part, ListedRow):
            row.file, row.line, row.column = part.file, part.line, part.column
            row.flags = [str(flag.name).lower() for flag in RowFlag(part.flags)]
            row.source = None if part.file is None else self._sources.text(part.file, part.line)
        if not row.line and function.annotated:
            row.annotations = list(self._annotations(span, listed, base))
        if self._request.disassemble and row.size:
            thumb = any(piece.symbol.tagged for piece in listed.pieces)
            decoded = self._disassembler(thumb).instructions(
                bytes(image.code_in(span)), row.address
            )
            row.instructions = list(decoded)
        return row

    def _annotations(self, span: Span, listed: ListedFunction, base: int) -> Iterator[Annotation]:
        """Yield a reason for each byte of a span."""
        reached = span.start
        for known in self._code.explainer.explanations(listed.pieces):
            start, end = max(known.span.start, span.start), min(known.span.end, span.end)
            if start >= end:
                continue
            if start > reached:
                yield Annotation(reached - base, start - reached, Reason.UNEXPLAINED, "")
            yield Annotation(start - base, end - start, known.reason, known.pass_name)
            reached = end
        if reached < span.end:
            yield Annotation(reached - base, span.end - reached, Reason.UNEXPLAINED, "")


def _within(row: ListedRow, listed: ListedFunction) -> Span:
    """Return a row's bytes without the padding after its function."""
    ends = (piece.end for piece in listed.pieces if piece.start <= row.address <= piece.end)
    return Span(row.address, min(row.address + row.size, max(ends, default=row.address + row.size)))


def _unmapped(listed: ListedFunction) -> Iterator[Span]:
    covered = sorted(Span(row.address, row.address + row.size) for row in listed.rows)
    for piece in listed.pieces:
        reached = piece.start
        for span in covered:
            if span.start > reached and reached < piece.end:
                yield Span(reached, min(span.start, piece.end))
            reached = max(reached, span.end)
        if reached < piece.end:
            yield Span(reached, piece.end)


def _inspected(unit: Unit, function: Function, rows: list[InspectedRow]) -> InspectedFunction:
    origin = None if function.origin < 0 else unit.origins[function.origin]
    variables = [
        InspectedVariable(
            name=variable.name,
            function=demangle(
                function.name if variable.origin < 0 else unit.origins[variable.origin].name
            ),
            parameter=variable.parameter,
            scope_bytes=variable.scope_bytes,
            covered_bytes=variable.covered_bytes,
            entry_value_bytes=variable.entry_value_bytes,
        )
        for variable in function.variables
    ]
    return InspectedFunction(
        name=demangle(function.name),
        linkage_name=function.name,
        unit=unit.name,
        file=None if origin is None else unit.files[origin.file],
        line=None if origin is None else origin.line,
        totals=Totals(
            code_bytes=function.code_bytes,
            located_bytes=function.located_bytes,
            line_zero_bytes=function.line_zero_bytes,
            unmapped_bytes=function.unmapped_bytes,
            lines=sum(len(lines.statements) for lines in function.lines),
            variable_scope_bytes=sum(variable.scope_bytes for variable in variables),
            variable_covered_bytes=sum(variable.covered_bytes for variable in variables),
            variable_entry_value_bytes=sum(variable.entry_value_bytes for variable in variables),
        ),
        annotated=function.annotated,
        line_zero_calls=function.line_zero_calls,
        backward_steps=function.backward_steps,
        variables=variables,
        rows=rows,
    )
