"""One artifact's code, laid over its source.

A line belongs to the function that starts last at or before it in its file. That needs no
inlining information, and holds for GCC's rows of zero length, which no DIE covers.
"""

from bisect import bisect_right
from collections import defaultdict
from dataclasses import dataclass, field

from dlcov.model.unit import Function, Unit
from dlcov.source.scope import GatedSources


@dataclass(eq=False)
class Span:
    """A function's text: from where its definition starts to the last line that has a row."""

    file: str
    start: int
    end: int
    names: list[str] = field(default_factory=list)  # several for a template
    lines: set[int] = field(default_factory=set)  # with an is_stmt row
    other_lines: set[int] = field(default_factory=set)

    @property
    def name(self) -> str | None:
        return self.names[0] if self.names else None


@dataclass(eq=False)
class Body:
    """A function as it was emitted."""

    unit: Unit
    function: Function
    home: Span | None  # its own text
    spans: set[Span]  # that, and the text of all that was inlined into it


class Layout:
    """The spans of the gated sources, and the bodies, of some units."""

    def __init__(self, units: list[Unit], gated: GatedSources) -> None:
        self.spans: dict[str, list[Span]] = defaultdict(list)
        self.by_name: dict[str, list[Span]] = defaultdict(list)
        self._starts: dict[str, list[int]] = {}
        self._gated = gated
        self._add_spans(units)
        self.bodies = [self._body(unit, one) for unit in units for one in unit.functions]

    def all_spans(self) -> list[Span]:
        return [span for spans in self.spans.values() for span in spans]

    def span_at(self, file: str, line: int) -> Span | None:
        at = bisect_right(self._starts.get(file, []), line) - 1
        span = self.spans[file][at] if at >= 0 else None
        return span if span is not None and line <= span.end else None

    def span_of(self, unit: Unit, origin: int) -> Span | None:
        if origin < 0:
            return None
        return self.span_at(unit.files[unit.origins[origin].file], unit.origins[origin].line)

    def has_line(self, file: str, line: int) -> bool:
        span = self.span_at(file, line)
        return span is not None and line in span.lines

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
                span = Span(file, start, start, sorted(starts[file][start]))
                self.spans[file].append(span)
                for name in span.names:
                    self.by_name[name].append(span)

    def _body(self, unit: Unit, function: Function) -> Body:
        home = self.span_of(unit, function.origin)
        declared = (self.span_of(unit, origin) for origin in function.inlined)
        spans = {span for span in (home, *declared) if span is not None}
        for entry in function.lines:
            file = unit.files[entry.file]
            if file not in self._starts:
                continue
            starts, in_file = self._starts[file], self.spans[file]
            for lines, are_statements in ((entry.statements, True), (entry.others, False)):
                for line in lines:
                    span = in_file[bisect_right(starts, line) - 1]
                    (span.lines if are_statements else span.other_lines).add(line)
                    span.end = max(span.end, line)
                    spans.add(span)
        return Body(unit, function, home, spans)
