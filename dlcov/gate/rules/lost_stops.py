"""`lost-stops`: lines on which a breakpoint stopped in the baseline's trace, and no longer does."""

from collections import defaultdict
from collections.abc import Iterator

from dlcov.debugger.stops import stops_by_file
from dlcov.gate.comparison import Comparison
from dlcov.gate.rule import Prerequisite, Rule
from dlcov.model.finding import Finding, finding_id
from dlcov.model.snapshot import Snapshot
from dlcov.model.stops import FileStops
from dlcov.text import plural, some

Place = tuple[str, int]


def lost_stops(comparison: Comparison) -> Iterator[Finding]:
    summary = comparison.new.summary.stops
    knows_what_ran = summary is not None and summary.totals.ran is not None
    now = stops_by_file(comparison.new)
    stopped: dict[str, set[int]] = defaultdict(set)
    for file, line in _unchanged_stops(comparison):
        stopped[file].add(line)
    for file, lines in sorted(stopped.items()):
        stops = now.get(file, FileStops())
        if knows_what_ran:
            lost = lines.intersection(stops.never_stops + stops.no_row)
        else:
            lost = lines.difference(stops.unjudged, stops.unstable)
        if lost and file in comparison.gated:
            yield _finding(file, sorted(lost), stops, knows_what_ran)


def _unchanged_stops(comparison: Comparison) -> list[Place]:
    """Return the baseline's stops that no edit reaches, as today's source numbers them."""
    before = stops_by_file(comparison.old)
    places: dict[Place, Place | None] = {}
    for file, stops in before.items():
        is_same = comparison.has_same_code(file)
        for line in stops.stops + stops.unjudged:
            places[file, line] = (file, line) if is_same else None
    reached = set()
    for difference in comparison.differences:
        changes = difference.delta.changes
        for span in difference.delta.before.layout.all_spans():
            placement = changes.placements.get(span)
            for line in span.lines:
                if placement is None or span in changes.changed or line not in placement.lines:
                    reached.add((span.file, line))
                elif (span.file, line) in places:
                    places[span.file, line] = (placement.file, placement.lines[line])
    return [new for old, new in places.items() if new is not None and old not in reached]


def _finding(file: str, lost: list[int], stops: FileStops, knows_what_ran: bool) -> Finding:
    count, numbers = plural(len(lost), "line"), some(map(str, lost), 5)
    doubt = "" if knows_what_ran else "; trace with --reference to see whether they still run"
    # Another rule reports a line that lost its row, so lead with one that kept it.
    with_rows = set(stops.never_stops).intersection(lost)
    return Finding(
        id=finding_id(RULE.name, file),
        rule=RULE.name,
        fails=False,
        message=f"a breakpoint no longer stops on {count}: {numbers}{doubt}",
        file=file,
        lines=lost,
        telling_line=min(with_rows or lost),
        amount=len(lost),
    )


def _has_whole_trace(snapshot: Snapshot) -> bool:
    return snapshot.summary.stops is not None and snapshot.summary.stops.complete


RULE = Rule(
    name="lost-stops",
    description="Lines that stopped in the baseline's trace still run, and no longer stop",
    compare_builds=lost_stops,
    needs=Prerequisite("trace of a whole run (--trace)", _has_whole_trace),
    can_be_stricter=True,
    has_own_cause=True,
)
