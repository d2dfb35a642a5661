"""What each pass lost, as text and as JSON."""

import shlex
from collections.abc import Iterator
from dataclasses import asdict

from dlcov.binary.demangle import demangle
from dlcov.blame.results import BuildTrace, LineCounts, RankedDrop, Reproducer, TracedUnit
from dlcov.model.ledger import Fate, LostLine, LostVariable, WrongLocation
from dlcov.model.pass_figures import PassFigures
from dlcov.model.suspects import Site, SuspectGroup, SuspectKind
from dlcov.text import path_text, plural, safe, share, shorten, some

SCHEMA = 1
_MOST_PASSES = 15
_MOST_GROUPS = 8
_MOST_SITES = 2
_MOST_VARIABLES = 5
_MOST_SKIPPED = 5
_TITLES = {
    SuspectKind.DROP: "Suspect drops, with the line that each instruction should have had:",
    SuspectKind.WRONG: "Wrong locations, with the line that each instruction should have given up:",
}


def passes_json(trace: BuildTrace) -> dict[str, object]:
    return {
        "schema": SCHEMA,
        **_counts_json(trace.counts()),
        "exact": trace.exact,
        "passes": [_pass_json(row) for row in trace.figures()],
        "drops": [drop_json(drop) for drop in trace.drops()],
        "wrong": [wrong_json(wrong) for wrong in trace.wrong()],
        "variables": [_variable_json(lost) for lost in trace.variables()],
        "groups": [_group_json(group) for group in trace.groups()],
        "reproducers": [_reproducer_json(reproducer) for reproducer in trace.reproducers],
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
        "wrong_locations": row.wrong_locations,
        "variables_lost": row.variables_lost,
        "marker_lines": row.marker_lines,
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
        "pattern": drop.pattern or None,
    }


def wrong_json(wrong: WrongLocation) -> dict[str, object]:
    return {
        "pass": wrong.pass_name,
        "function": demangle(wrong.function),
        "symbol": wrong.function,
        "opcode": wrong.opcode,
        "file": wrong.file,
        "line": wrong.line,
        "kind": wrong.kind,
    }


def _variable_json(lost: LostVariable) -> dict[str, object]:
    return {
        "pass": lost.pass_name,
        "function": demangle(lost.function),
        "symbol": lost.function,
        "variable": lost.variable,
        "file": lost.file,
        "line": lost.line,
    }


def _group_json(group: SuspectGroup) -> dict[str, object]:
    sites = [{**asdict(site), "function": demangle(site.function)} for site in group.sites]
    return {
        "kind": group.kind,
        "pass": group.pass_name,
        "pattern": group.pattern,
        "count": group.count,
        "lines_lost": group.lines_lost,
        "sites": sites,
    }


def _reproducer_json(reproducer: Reproducer) -> dict[str, object]:
    group, directory = reproducer.group, reproducer.directory
    return {
        "kind": group.kind,
        "pass": group.pass_name,
        "pattern": group.pattern,
        "directory": path_text(directory) if directory else None,
        "command": reproducer.command or None,
        "obstacle": reproducer.obstacle,
    }


def _unit_json(unit: TracedUnit) -> dict[str, object]:
    ledger = unit.ledger
    return {
        "unit": ledger.unit,
        "output": unit.output,
        "compiler": ledger.compiler,
        **_counts_json(unit.counts()),
        "lost": [_line_json(line) for line in ledger.lost],
        "marker_only": [_line_json(line) for line in ledger.marked],
    }


def _line_json(line: LostLine) -> dict[str, object]:
    return {
        "file": line.file,
        "line": line.line,
        "function": demangle(line.function),
        "pass": line.pass_name,
        "fate": line.fate,
        "trivial": line.trivial,
    }


def passes_text(trace: BuildTrace, verbose: bool = False) -> str:
    parts = [
        _summary(trace),
        _table(trace.figures(), verbose),
        _marker_lines(trace.figures()),
        _groups(trace, SuspectKind.DROP, verbose),
        _groups(trace, SuspectKind.WRONG, verbose),
        _reproducers(trace),
        _variables(trace.variables(), verbose),
        _lost_lines(trace) if verbose else iter(()),
        _skipped(trace, verbose),
        _footnotes(trace),
    ]
    paragraphs = ("\n".join(safe(line.rstrip()) for line in part) for part in parts)
    return "\n\n".join(filter(None, paragraphs))


def _marker_lines(rows: list[PassFigures]) -> Iterator[str]:
    taken = [f"{row.name} {row.marker_lines:,}" for row in rows if row.marker_lines]
    if taken:
        count = plural(PassFigures.total("all", rows).marker_lines, "line")
        yield f"Not lost, but kept only by a statement marker: {count}."
        yield f"Their code was taken by {', '.join(taken)}."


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
        ["pass", "lost", *fates, "trivial", "suspect drops", "wrong", "variables"],
        *body,
        _cells(total, fates),
    ]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for name, *numbers in table:
        yield "  ".join([name.ljust(widths[0]), *map(str.rjust, numbers, widths[1:])])


def _cells(row: PassFigures, fates: list[Fate]) -> list[str]:
    numbers = [row.lines_lost, *(row.fates[fate] for fate in fates)]
    numbers += [row.trivial_lines, row.suspect_drops, row.wrong_locations, row.variables_lost]
    return [row.name, *(f"{number:,}" if number else "." for number in numbers)]


def _groups(trace: BuildTrace, kind: SuspectKind, verbose: bool) -> Iterator[str]:
    groups = [group for group in trace.groups() if group.kind is kind]
    if not groups:
        return
    yield _TITLES[kind]
    shown = groups if verbose else groups[:_MOST_GROUPS]
    for group in shown:
        cost = f", {plural(group.lines_lost, 'line')} lost" if group.lines_lost else ""
        yield f"  {group.pass_name}: {group.pattern} ({plural(group.count, 'time')}{cost})"
        for site in group.sites if verbose else group.sites[:_MOST_SITES]:
            yield from _site(site, verbose)
    if len(shown) < len(groups):
        yield f"  and {plural(len(groups) - len(shown), 'more group')} (-v)"


def _site(site: Site, verbose: bool) -> Iterator[str]:
    where = f"{site.file}:{site.line}" if site.line else "line unknown"
    function = demangle(site.function) if verbose else shorten(demangle(site.function), 50)
    times = f", {site.count} times" if site.count > 1 else ""
    cost = "; the line is lost" if site.costs_line else ""
    yield f"    {where}: {site.opcode} in {function}{times}{cost}"
    frames = (site.origin or "").splitlines()
    yield from (f"      made at {frame}" for frame in (frames if verbose else frames[:1]))


def _reproducers(trace: BuildTrace) -> Iterator[str]:
    if trace.reproducers:
        yield "Reproducers, each run to check it. Its report.md is ready for a bug report:"
    for reproducer in trace.reproducers:
        yield f"  {reproducer.group.pass_name}: {reproducer.group.pattern}"
        if reproducer.directory is None:
            yield f"    none: {reproducer.obstacle}"
        else:
            *words, input_name = reproducer.command
            yield f"    {shlex.join([*words, path_text(reproducer.directory / input_name)])}"


def _variables(variables: list[LostVariable], verbose: bool) -> Iterator[str]:
    if not variables:
        return
    yield "Lost variables, with a line on which each has no value:"
    shown = variables if verbose else variables[:_MOST_VARIABLES]
    for lost in shown:
        function = demangle(lost.function) if verbose else shorten(demangle(lost.function), 50)
        yield f"  {lost.file}:{lost.line}: {lost.variable} in {function}, by {lost.pass_name}"
    if len(shown) < len(variables):
        yield f"  and {len(variables) - len(shown):,} more (-v)"
    yield "`dlcov bisect FILE:LINE --variable NAME` says more, and follows code generation too."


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
