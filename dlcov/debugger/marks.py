"""Mark each source line of a run as breakable or lost, and gather the lines by function."""

from collections import defaultdict
from dataclasses import replace
from itertools import pairwise

from msgspec import structs

from dlcov.debugger.functions import charge_lines
from dlcov.debugger.landing import Landings
from dlcov.debugger.layout import Layout, SourceSpan
from dlcov.debugger.losses import lost_by_line
from dlcov.debugger.stops import stops_by_file
from dlcov.model.counts import Totals
from dlcov.model.ledger import Fate, LostLine
from dlcov.model.listing import FileListing, LineMark, Mark, SourceFunction, SourceView
from dlcov.model.run import Run
from dlcov.model.snapshot import Snapshot
from dlcov.model.stops import FileStops, StopVerdict
from dlcov.source.files import display_lines
from dlcov.source.scope import GatedSources
from dlcov.source.text import SourceText, hash_source, match_lines


def list_sources(run: Run, exclude: tuple[str, ...] = ()) -> dict[str, FileListing]:
    """Return a listing for each of the project's sources that has, or should have, a line."""
    snapshot = run.snapshot
    gated = GatedSources([snapshot], exclude)
    layout = Layout(list(snapshot.units()), gated)
    landings = Landings(layout.units)
    functions = source_functions(layout)
    stale = {key for artifact in snapshot.artifacts for key in artifact.stale}
    by_passes: dict[str, list[LostLine]] = defaultdict(list)
    for lost in lost_by_line(snapshot).values():
        by_passes[lost.file].append(lost)

    traced = stops_by_file(snapshot)

    listings = {}
    for file in snapshot.files:
        if file.path in gated:
            spans = layout.spans.get(file.path, [])
            reference = snapshot.blobs.get(file.reference, list[int]) if file.reference else []
            reference += traced.get(file.path, FileStops()).no_row
            marks = _marks(file.path, spans, reference, by_passes[file.path], landings)
            listings[file.path] = FileListing(file, marks, stale=file.path in stale)
    # A finding is about one artifact, so it stands even where another artifact keeps the line.
    for loss in (loss for finding in run.findings for loss in finding.losses):
        if loss.file in listings:
            mark = LineMark(Mark.LOST, True, loss.pass_name, loss.fate, loss.lands_on)
            listings[loss.file].marks[loss.line] = mark
    for path, listing in listings.items():
        _add_stops(listing.marks, traced.get(path, FileStops()))
        digest = None if listing.stale else listing.file.text
        text = None if digest is None else snapshot.blobs.get(digest, SourceText)
        charge_lines(listing, text, layout, functions, by_passes[path])
    return {path: listing for path, listing in listings.items() if listing.marks}


def source_functions(layout: Layout) -> dict[SourceSpan, SourceFunction]:
    functions = {
        span: SourceFunction(span.names, span.file, span.start, span.lines)
        for span in layout.all_spans()
    }
    for body in layout.bodies:
        code = body.function
        if body.home is not None:
            functions[body.home].totals += Totals(
                code.code_bytes, code.located_bytes, code.line_zero_bytes, code.unmapped_bytes
            )
        for variable in code.variables:
            declarer = layout.span_of(body.unit, variable.origin)
            if declarer is not None:
                functions[declarer].totals += Totals(
                    variable_scope_bytes=variable.scope_bytes,
                    variable_covered_bytes=variable.covered_bytes,
                    variable_entry_value_bytes=variable.entry_value_bytes,
                )
    for function in functions.values():
        function.totals = structs.replace(function.totals, lines=len(function.lines))
    return functions


def _marks(
    file: str,
    spans: list[SourceSpan],
    reference: list[int],
    by_passes: list[LostLine],
    landings: Landings,
) -> dict[int, LineMark]:
    def loss(line: int, pass_name: str | None = None, fate: Fate | None = None) -> LineMark:
        return LineMark(Mark.LOST, False, pass_name, fate, landings.lands_on(file, line))

    marks = {line: loss(line) for line in reference}
    for span in spans:
        marks.update((line, loss(line, fate=Fate.NOT_STATEMENT)) for line in span.other_lines)
    for lost in by_passes:
        marks[lost.line] = replace(loss(lost.line, lost.pass_name, lost.fate), trivial=lost.trivial)
    for line in sorted(line for span in spans for line in span.lines):
        marks[line] = LineMark(
            Mark.BREAKABLE,
            lands_on=landings.lands_on(file, line),
            slides=landings.slides_to(file, line) != line,
        )
    return marks


def _add_stops(marks: dict[int, LineMark], stops: FileStops) -> None:
    for verdict in StopVerdict:
        for line in marks.keys() & stops.lines_with(verdict):
            marks[line] = replace(marks[line], stop=verdict)


def view_source(snapshot: Snapshot, listing: FileListing, data: bytes | None) -> SourceView:
    """Put the marks on a text. If it was edited since the run, they follow their lines."""
    exact = any(snapshot.ledger(ref).exact for ref in snapshot.ledgers[:1])
    view = SourceView(listing.file.path, listing, None, listing.marks, exact=exact)
    if data is None:
        return view
    view.text = display_lines(data)
    if listing.file.text is None:
        return view
    recorded, now = (
        snapshot.blobs.get(listing.file.text, SourceText),
        hash_source(data, listing.file.path),
    )
    if recorded.hashes != now.hashes:
        moved = match_lines(recorded, now)
        view.edited = True
        view.renumbering = _renumbering(moved, max(recorded.numbers, default=0), len(view.text))
        view.marks = {
            moved[line]: replace(mark, lands_on=moved.get(mark.lands_on or 0, mark.lands_on))
            for line, mark in listing.marks.items()
            if line in moved
        }
    return view


def _renumbering(moved: dict[int, int], old_length: int, new_length: int) -> dict[int, int]:
    """Add the lines that were edited away, each between the surviving lines around it."""
    numbers = {}
    surviving = [(0, 0), *sorted(moved.items()), (old_length + 1, new_length + 1)]
    for (old, new), (next_old, next_new) in pairwise(surviving):
        for offset in range(next_old - old):
            numbers[old + offset] = max(min(new + offset, next_new - 1), 1)
    return numbers
