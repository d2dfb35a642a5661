"""`trace`: which breakpoints stopped, as text or JSON."""

import shlex
from collections import defaultdict
from collections.abc import Iterator

import msgspec

from dlcov.model.stops import StopTotals, StopTrace, StopVerdict, TracedLine
from dlcov.text import plural, safe, share, some

_MOST_LINES = 5
_MOST_FILES = 20
_MOST_RANGES = 12
_PROBLEMS = {
    StopVerdict.NEVER_STOPS: "Ran, but never stop: their breakpoints are in code that did not run",
    StopVerdict.FALSE_STOP: "Stop, but did not run: code moved, or the breakpoint slides",
    StopVerdict.NO_ROW: "Ran, but have no row: a breakpoint slides to a later line",
}


def stops_json(trace: StopTrace) -> bytes:
    return msgspec.json.format(msgspec.json.encode(trace)) + b"\n"


def stops_text(trace: StopTrace, verbose: bool = False) -> str:
    lines = list(_summary(trace))
    if trace.totals.ran is None:
        lines += ["", *_stopping_lines(trace, verbose)]
        lines += ["", "To see which lines ran and do not stop, add --reference and an -O0 build."]
    for verdict, heading in _PROBLEMS.items():
        problems = [line for line in trace.lines if line.verdict is verdict]
        if problems:
            lines += ["", heading, *_problems(problems, verbose)]
    return "\n".join(map(safe, lines))


def stop_figures(totals: StopTotals) -> str:
    """Sum up a trace in one line."""
    if totals.ran is None:
        return f"on {plural(totals.stops, 'line')}"
    return (
        f"on {share(totals.stops, totals.ran)} of the {plural(totals.ran, 'line')} that ran;"
        f" {totals.never_stops:,} with a row never stop; {plural(totals.false_stops, 'false stop')}"
    )


def _summary(trace: StopTrace) -> Iterator[str]:
    totals, variables = trace.totals, trace.variables
    programs = some(program.path for program in trace.programs) or "no program"
    if totals.ran is None:
        yield f"A breakpoint stops on {plural(totals.stops, 'line')} of {programs}."
    else:
        ran = plural(totals.ran, "line")
        yield f"A breakpoint stops on {share(totals.stops, totals.ran)} of the {ran} that ran."
        slid = sum(line.slides_to is not None for line in trace.lines if line.ran)
        later = f", {slid:,} of them on a later line, since gdb ignores their rows" if slid else ""
        yield f"  {totals.stops:>7,}  stop{later}"
        yield f"  {totals.no_row:>7,}  have no row"
        yield f"  {totals.never_stops:>7,}  have a row, but never stop"
        yield f"  {totals.false_stops:>7,}  more stop, but did not run"
    if variables.in_scope:
        located = share(variables.located, variables.in_scope)
        yield f"At those stops, {located} of the variables in scope have a location."
    if trace.unstable:
        varying = plural(len(trace.unstable), "line")
        yield f"Set aside: {varying} on which runs of one program disagree."
    if not trace.is_whole:
        yield "A run was cut short, so a line may not stop only because it was not reached."
    if totals.ran is not None:
        yield f"Traced {programs}; exit code {trace.exit_code}."
    elif trace.exit_code:
        yield f"The exit code was {trace.exit_code}."


def _problems(problems: list[TracedLine], verbose: bool) -> Iterator[str]:
    shown = problems if verbose else problems[:_MOST_LINES]
    places = [
        f"{line.file}:{line.line}" + (f" (slides to {line.slides_to})" if line.slides_to else "")
        for line in shown
    ]
    width = max(map(len, places))
    for place, line in zip(places, shown, strict=True):
        yield f"  {place:<{width}}  $ {shlex.join(line.next_command)}"
    if len(shown) < len(problems):
        yield f"  and {len(problems) - len(shown):,} more; -v lists them all"


def _stopping_lines(trace: StopTrace, verbose: bool) -> Iterator[str]:
    by_file: dict[str, list[int]] = defaultdict(list)
    for line in trace.lines:
        by_file[line.file].append(line.line)
    files = list(by_file) if verbose else list(by_file)[:_MOST_FILES]
    is_shortened = len(files) < len(by_file)
    for file in files:
        ranges = _ranges(by_file[file])
        most = len(ranges) if verbose else _MOST_RANGES
        is_shortened |= len(ranges) > most
        yield f"  {file}: {', '.join(ranges[:most])}{', ...' if len(ranges) > most else ''}"
    if is_shortened:
        yield f"  -v lists every line of the {plural(len(by_file), 'file')}"


def _ranges(numbers: list[int]) -> list[str]:
    """Write 3, 4, 5, 9 as "3-5" and "9"."""
    known = set(numbers)
    firsts = [number for number in numbers if number - 1 not in known]
    lasts = [number for number in numbers if number + 1 not in known]
    pairs = zip(firsts, lasts, strict=True)
    return [str(first) if first == last else f"{first}-{last}" for first, last in pairs]
