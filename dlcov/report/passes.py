"""What each pass lost, as text and as JSON."""

from collections import Counter
from collections.abc import Iterator

from dlcov.binary.demangle import demangle
from dlcov.blame.results import BuildTrace, LineCounts, RankedDrop, TracedUnit
from dlcov.model.ledger import Fate
from dlcov.model.pass_figures import PassFigures
from dlcov.text import plural, safe, share, shorten, some

SCHEMA = 1
_MOST_PASSES = 15
_MOST_DROPS = 8
_MOST_SKIPPED = 5


def passes_json(trace: BuildTrace) -> dict[str, object]:
    return {
        "schema": SCHEMA,
        **_counts_json(trace.counts()),
        "exact": trace.exact,
        "passes": [_pass_json(row) for row in trace.figures()],
        "drops": [drop_json(drop) for drop in trace.drops()],
        "units": [_unit_json(unit) for unit in trace.ledgers],
        "skipped": [
            {"file": skip.file, "reason": skip.reason, "failed": skip.failed}
            for skip in trace.skipped
        ],
        "notes": trace.notes,
    }


def _counts_json(counts: LineCounts) -> dict[str, int]:
    return {
        "front_end_lines": counts.front_end,
        "lost_lines": counts.lost,
        "added_lines": counts.added,
        "final_lines": counts.final,
        "residual": counts.residual,
    }


def _pass_json(row: PassFigures) -> dict[str, object]:
    return {
        "pass": row.step.name,
        "stage": row.step.stage,
        "lines_lost": row.lines_lost,
        "fates": {fate: row.fates[fate] for fate in Fate},
        "trivial_lines": row.trivial_lines,
        "suspect_drops": row.suspect_drops,
    }


def drop_json(drop: RankedDrop) -> dict[str, object]:
    return {
        "pass": drop.pass_name,
        "function": demangle(drop.function),
        "symbol": drop.function,
        "opcode": drop.opcode,
        "file": drop.file,
        "line": drop.line,
        "suspect": drop.suspect,
        "costs_line": drop.costs_line,
        "origin": drop.origin,
    }


def _unit_json(unit: TracedUnit) -> dict[str, object]:
    ledger = unit.ledger
    lost = [
        {
            "file": line.file,
            "line": line.line,
            "function": demangle(line.function),
            "pass": line.pass_name,
            "fate": line.fate,
            "trivial": line.trivial,
        }
        for line in ledger.lost
    ]
    return {
        "unit": ledger.unit,
        "output": unit.output,
        "compiler": ledger.compiler,
        **_counts_json(unit.counts()),
        "lost": lost,
    }


def passes_text(trace: BuildTrace, verbose: bool = False) -> str:
    parts = [
        _summary(trace),
        _table(trace.figures(), verbose),
        _drops(trace.suspects(), verbose),
        _lost_lines(trace) if verbose else iter(()),
        _skipped(trace, verbose),
        _footnotes(trace),
    ]
    paragraphs = ("\n".join(safe(line.rstrip()) for line in part) for part in parts)
    return "\n\n".join(filter(None, paragraphs))


def _summary(trace: BuildTrace) -> Iterator[str]:
    counts = trace.counts()
    compilers = some(trace.compilers())
    yield f"{plural(len(trace.ledgers), 'file')}, compiled by {compilers}"
    yield (
        f"{plural(counts.front_end, 'front-end line')} - {counts.lost:,} lost"
        f" + {counts.added:,} added = {counts.final:,} in the"
        f" {'object' if len(trace.ledgers) == 1 else 'objects'};"
        f" residual {counts.residual:,} ({share(counts.residual, counts.front_end)})"
    )


def _table(rows: list[PassFigures], verbose: bool) -> Iterator[str]:
    if not rows:
        yield "No pass lost a line."
        return
    total = PassFigures.total("all", rows)
    fates = [fate for fate in Fate if total.fates[fate]]
    shown = rows if verbose or len(rows) <= _MOST_PASSES + 1 else rows[:_MOST_PASSES]
    body = [_cells(row, fates) for row in shown]
    if rest := rows[len(shown) :]:
        body.append(_cells(PassFigures.total(f"{len(rest)} more (-v)", rest), fates))
    table = [
        ["pass", "lost", *fates, "trivial", "suspect drops"],
        *body,
        _cells(total, fates),
    ]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for name, *numbers in table:
        yield "  ".join([name.ljust(widths[0]), *map(str.rjust, numbers, widths[1:])])


def _cells(row: PassFigures, fates: list[Fate]) -> list[str]:
    numbers = [row.lines_lost, *(row.fates[fate] for fate in fates)]
    numbers += [row.trivial_lines, row.suspect_drops]
    return [row.name, *(f"{number:,}" if number else "." for number in numbers)]


def _drops(suspects: Counter[RankedDrop], verbose: bool) -> Iterator[str]:
    if not suspects:
        return
    yield "Suspect drops, with the line that each instruction should have had:"
    shown = list(suspects) if verbose else list(suspects)[:_MOST_DROPS]
    for drop in shown:
        where = f"{drop.file}:{drop.line}" if drop.line else "line unknown"
        function = demangle(drop.function) if verbose else shorten(demangle(drop.function), 50)
        times = f", {suspects[drop]} times" if suspects[drop] > 1 else ""
        cost = "; the line is lost" if drop.costs_line else ""
        yield f"  {where}: {drop.pass_name}, {drop.opcode} in {function}{times}{cost}"
        frames = (drop.origin or "").splitlines()
        yield from (f"      made at {frame}" for frame in (frames if verbose else frames[:1]))
    if len(shown) < len(suspects):
        yield f"  and {suspects.total() - sum(suspects[drop] for drop in shown):,} more (-v)"


def _lost_lines(trace: BuildTrace) -> Iterator[str]:
    titles = ("Lost lines:", "Lost lines that only held a jump or a marker:")
    for trivial, title in zip((False, True), titles, strict=True):
        if group := trace.lost_lines(trivial):
            yield title
        for line in group:
            within = f", in {demangle(line.function)}" if line.function else ""
            yield f"  {line.file}:{line.line}: {line.pass_name}, {line.fate}{within}"


def _skipped(trace: BuildTrace, verbose: bool) -> Iterator[str]:
    if trace.skipped:
        yield f"Skipped {plural(len(trace.skipped), 'file')}:"
    shown = trace.skipped if verbose else trace.skipped[:_MOST_SKIPPED]
    yield from (f"  {skip.file}: {skip.reason}" for skip in shown)
    if len(shown) < len(trace.skipped):
        yield f"  and {len(trace.skipped) - len(shown):,} more (-v)"


def _footnotes(trace: BuildTrace) -> Iterator[str]:
    origin = "recorded by the compiler" if trace.exact else "inferred"
    yield f"Fates are {origin}. A trivial line only held a jump or a marker."
    yield from trace.hints()
