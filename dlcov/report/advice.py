"""The answer of `dlcov advise`, as text and as JSON."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict

from dlcov.blame.advice.results import Advice, DebugFigures, Fit, FlagOption, Slowdown
from dlcov.report.build_snippets import build_snippets, place_for
from dlcov.text import plural, safe, some

_FITS = {Fit.WITHIN: "within the budget", Fit.OVER: "over the budget", Fit.UNDECIDED: "undecided"}
_MOST_SKIPPED = 5


def advice_json(advice: Advice) -> dict[str, object]:
    timing = {"max_slowdown": advice.max_slowdown, "clock": advice.clock}
    return {
        "schema": 1,
        "compiler": advice.compiler,
        "focus": advice.focus,
        "files": advice.total_files,
        "measured_files": len(advice.files),
        "screened_files": advice.screened_files,
        "sampled": advice.sampled,
        "time_budget": advice.time_budget,
        "current": asdict(advice.current),
        "options": [_option_json(option) for option in advice.options],
        "debug_flags": list(advice.debug_flags),
        "recommended": advice.recommended,
        "alternative": list(advice.alternative.flags) if advice.alternative else None,
        "paste": build_snippets(advice, advice.recommended) if advice.recommended else {},
        "timing": timing if advice.clock else None,
        "untried": [asdict(entry) for entry in advice.untried],
        "skipped": [asdict(entry) for entry in advice.skipped],
        "notes": advice.notes,
    }


def _option_json(option: FlagOption) -> dict[str, object]:
    slowdown = option.slowdown
    return {
        "flags": list(option.flags),
        "effect": option.effect,
        **asdict(option.figures),
        "same_code": option.same_code,
        "estimated": option.estimated,
        "warning": option.warning,
        "slowdown": slowdown and slowdown.percent,
        "noise": slowdown and slowdown.noise,
        "timing": slowdown and {**asdict(slowdown), "within_noise": slowdown.is_noise},
    }


def advice_text(advice: Advice, verbose: bool = False) -> str:
    parts = [
        _summary(advice),
        _table(advice),
        _remarks(advice, verbose),
        _timings(advice),
        _recommendation(advice),
        _alternative(advice),
    ]
    paragraphs = ("\n".join(safe(line.rstrip()) for line in part) for part in parts)
    return "\n\n".join(filter(None, paragraphs))


def _summary(advice: Advice) -> Iterator[str]:
    subject = f"{advice.focus}: " if advice.focus else ""
    yield f"{subject}{plural(len(advice.files), 'file')}, compiled by {advice.compiler}"
    if advice.sampled:
        yield (
            f"Sampled: {len(advice.files):,} of {advice.total_files:,} files, to finish in about"
            f" {advice.time_budget:g} s. Every figure is for the sample; see --time-budget."
        )
    size = plural(advice.current.code_bytes, "byte")
    state = "Now"
    if advice.debug_flags:
        flags = " ".join(advice.debug_flags)
        yield f"The build has no debug info, so every figure is with {flags}."
        state = "With that"
    yield f"{state}: {_figures(advice, advice.current)}, {size} of code"


def _figures(advice: Advice, figures: DebugFigures) -> str:
    own = f" ({figures.own_lines:,} of your own)" if advice.counts_own_lines else ""
    coverage = figures.variable_coverage
    variables = "no variables" if coverage is None else f"variables {coverage:.1f}% covered"
    return f"{plural(figures.lines, 'line')}{own}, {variables}"


def _table(advice: Advice) -> Iterator[str]:
    rows = [["own lines" if advice.counts_own_lines else "lines", "", "variables", "code", "flags"]]
    for option in (option for option in advice.options if not option.is_set):
        gain = option.gain
        lines = gain.own_lines if advice.counts_own_lines else gain.lines
        rows.append(
            [
                f"{'~' if option.estimated else ''}{lines:+,}",
                f"{gain.own_lines_percent:+z.1f}%",
                f"{gain.variable_points:+z.1f}",
                "identical" if option.same_code else f"{gain.code_percent:+.1f}%",
                f"{' '.join(option.flags)}  ({'MISLEADING' if option.warning else option.effect})",
            ]
        )
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for *numbers, flags in rows if rows[1:] else ():
        yield "  ".join([*map(str.rjust, numbers, widths), flags])


def _remarks(advice: Advice, verbose: bool) -> Iterator[str]:
    if any(option.estimated for option in advice.options):
        yield (
            f"~ Estimated from {advice.screened_files:,} of the {len(advice.files):,} files."
            " --thorough tries every flag on all."
        )
    for option in advice.options:
        if option.warning:
            yield f"Never recommended: {' '.join(option.flags)}. With it, {option.warning}."
    if verbose:
        yield from (f"Not tried: {' '.join(each.flags)}: {each.reason}" for each in advice.untried)
    elif advice.untried:
        names = some(" ".join(each.flags) for each in advice.untried)
        yield f"Not tried, or failed (-v says why): {names}"
    shown = advice.skipped if verbose else advice.skipped[:_MOST_SKIPPED]
    yield from (f"Skipped {skip.file}: {skip.reason}" for skip in shown)
    if len(shown) < len(advice.skipped):
        yield f"Skipped {len(advice.skipped) - len(shown):,} more (-v)"


def _gain(advice: Advice, option: FlagOption) -> str:
    gain = option.gain
    lines = gain.own_lines if advice.counts_own_lines else gain.lines
    noun = "own line" if advice.counts_own_lines else "line"
    code = "identical code" if option.same_code else f"code size {gain.code_percent:+.1f}%"
    return (
        f"{'+' if lines >= 0 else ''}{plural(lines, noun)}"
        f" ({gain.own_lines_percent:+.1f}%), variables {gain.variable_points:+z.1f} points, {code}"
    )


def _speed(slowdown: Slowdown) -> str:
    interval = f"{slowdown.low:+.1f}% to {slowdown.high:+.1f}% in {slowdown.rounds} rounds"
    if slowdown.is_noise:
        return f"no difference beyond the noise of ±{slowdown.noise:.1f}% ({interval})"
    direction = "slower" if slowdown.percent > 0 else "faster"
    return f"{abs(slowdown.percent):.1f}% {direction}, noise ±{slowdown.noise:.1f}% ({interval})"


def _timings(advice: Advice) -> Iterator[str]:
    timed = [(option, option.slowdown) for option in advice.options if option.slowdown]
    if timed:
        clock = "CPU" if advice.clock == "cpu" else "wall-clock"
        yield (
            f"The benchmark's {clock} time against a budget of {advice.max_slowdown:g}%,"
            " with 95% confidence intervals:"
        )
    for option, slowdown in timed:
        yield f"  {' '.join(option.flags)}"
        yield f"    {_gain(advice, option)}"
        yield f"    {_FITS[slowdown.fit]}: {_speed(slowdown)}"


def _recommendation(advice: Advice) -> Iterator[str]:
    choice = advice.choice
    kind = "is shown to fit the budget" if advice.clock else "leaves the code identical"
    if not advice.recommended:
        yield f"Recommended: nothing. No flag that gains lines or variables {kind}."
        return
    yield f"Recommended: {' '.join(advice.recommended)}"
    if choice is None:
        yield f"  That turns debug info on. No flag that gains more {kind}."
    else:
        yield f"  {_gain(advice, choice)}"
        yield f"  That makes {_figures(advice, choice.figures)}."
        if choice.slowdown:
            yield f"  Speed: {_speed(choice.slowdown)}"
    yield from _paste(advice, advice.recommended)


def _paste(advice: Advice, flags: Sequence[str]) -> Iterator[str]:
    for system, lines in build_snippets(advice, flags).items():
        yield ""
        yield f"  # {place_for(advice, system)}"
        yield from (f"  {line}" for line in lines)


def _alternative(advice: Advice) -> Iterator[str]:
    option = advice.alternative
    if option is None:
        return
    if option.slowdown:
        yield f"This may fit the budget too, but the noise hides it: {' '.join(option.flags)}"
        remedies = "a longer benchmark" if advice.clock == "cpu" else "--cpu-time"
        yield f"  To decide, try {remedies}, a larger --timing-budget or a quieter machine."
        return
    yield f"If the code may change: {' '.join(option.flags)}"
    yield f"  {_gain(advice, option)}"
    yield "  Size says nothing about speed. To time this set and stronger ones, add"
    yield "  --rebuild SCRIPT --benchmark COMMAND --max-slowdown 5%"
    if not advice.recommended:
        yield from _paste(advice, option.flags)
