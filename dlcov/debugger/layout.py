"""One artifact's code, laid over its source.

A line belongs to the function that starts last at or before it in its file. That needs no
inlining information, and holds for GCC's rows of zero length, which no DIE covers. A nested
function, such as a lambda, keeps only the lines up to its own end: those after it go back to the
function around it.
"""

from bisect import bisect_right
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import pairwise

from dlcov.binary.demangle import is_local_entity
from dlcov.model.unit import Function, Unit
from dlcov.source.scope import GatedSources


@dataclass(eq=False)
class SourceSpan:
    """A function's text: from where its definition starts to the last line that has a row."""

    file: str
    start: int
    end: int
    names: list[str] = field(default_factory=list)  # several for a template
    lines: set[int] = field(default_factory=set)  # with an is_stmt row
    other_lines: set[int] = field(default_factory=set)
    outer: "SourceSpan | None" = None  # the function that it is defined in

    @property
    def name(self) -> str | None:
        return self.names[0] if self.names else None


@dataclass(eq=False)
class EmittedFunction:
    """A function as it was emitted."""

    unit: Unit
    function: Function
    home: SourceSpan | None  # its own text
    spans: set[SourceSpan]  # that, and the text of all that was inlined into it


class Layout:
    """The spans of the gated sources, and the bodies, of some units."""

    def __init__(self, units: list[Unit], gated: GatedSources) -> None:
        self.units = units
        self.spans: dict[str, list[SourceSpan]] = defaultdict(list)
        self.by_name: dict[str, list[SourceSpan]] = defaultdict(list)
        self._starts: dict[str, list[int]] = {}
        self._gated = gated
        self._add_spans(units)
        self._nest_spans(units)
        self.bodies = [self._body(unit, function) for unit in units for function in unit.functions]

    def all_spans(self) -> list[SourceSpan]:
        return [span for spans in self.spans.values() for span in spans]

    def span_at(self, file: str, line: int) -> SourceSpan | None:
        span = self._owner(file, line)
        return span if span is not None and line <= span.end else None

    def span_of(self, unit: Unit, origin: int) -> SourceSpan | None:
        if origin < 0:
            return None
        return self.span_at(unit.files[unit.origins[origin].file], unit.origins[origin].line)

    def has_line(self, file: str, line: int) -> bool:
        span = self.span_at(file, line)
        return span is not None and line in span.lines

    def _owner(self, file: str, line: int) -> SourceSpan | None:
        at = bisect_right(self._starts.get(file, []), line) - 1
        span = self.spans[file][at] if at >= 0 else None
        while span is not None and span.outer is not None and line > span.end:
            span = span.outer
        return span

    def _add_spans(self, units: list[Unit]) -> None:
        starts: dict[str, dict[int, set[str]]] = defaultdict(lambda: defaultdict(set))
        lowest: dict[str, int] = {}
        for unit in units:
            for origin in unit.origins:
                if origin.line > 0 and unit.files[origin.file] in self._gated:
                    starts[unit.files[origin.file]][origin.line].add(origin.name)
            for function in unit.functions:
                for entry in function.lines:
                    file = unit.files[entry.file]
                    if file in self._gated and (entry.statements or entry.others):
                        first = min(entry.statements[:1] + entry.others[:1])
                        lowest[file] = min(first, lowest.get(file, first))
        for file, first in lowest.items():
            # Rows before any function: an included fragment, or a static initializer.
            if first < min(starts[file], default=first + 1):
                starts[file][first] = set()
        for file in sorted(starts):
            self._starts[file] = sorted(starts[file])
            for start in self._starts[file]:
                # A lambda can start on the first line of the function around it.
                names = sorted(starts[file][start], key=lambda name: (_is_lambda(name), name))
                span = SourceSpan(file, start, start, names)
                self.spans[file].append(span)
                for name in span.names:
                    self.by_name[name].append(span)

    def _nest_spans(self, units: list[Unit]) -> None:
        ends: dict[str, dict[int, int]] = defaultdict(dict)
        for unit in units:
            for nested in unit.nested:
                in_file = ends[unit.files[nested.file]]
                in_file[nested.start] = max(nested.end, in_file.get(nested.start, 0))
        for file, in_file in ends.items():
            for previous, span in pairwise(self.spans.get(file, [])):
                if span.start in in_file:
                    span.outer, span.end = previous, in_file[span.start]
                    while span.outer.outer is not None and span.outer.end < span.start:
                        span.outer = span.outer.outer

    def _body(self, unit: Unit, function: Function) -> EmittedFunction:
        home = self.span_of(unit, function.origin)
        declared = (self.span_of(unit, origin) for origin in function.inlined)
        spans = {span for span in (home, *declared) if span is not None}
        for entry in function.lines:
            file = unit.files[entry.file]
            if file not in self._starts:
                continue
            for lines, are_statements in ((entry.statements, True), (entry.others, False)):
                for line in lines:
                    span = self._owner(file, line)
                    assert span is not None  # _add_spans put one at or above the first row
                    (span.lines if are_statements else span.other_lines).add(line)
                    span.end = max(span.end, line)
                    spans.add(span)
        return EmittedFunction(unit, function, home, spans)


def _is_lambda(name: str) -> bool:
    """GCC gives a lambda in a static function no linkage name."""
    return is_local_entity(name) or name == "operator()"
