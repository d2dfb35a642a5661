"""`show`: a source with a mark on each line, as text or JSON."""

from collections import Counter
from collections.abc import Iterator

from dlcov.model.listing import LineMark, Mark, SourceView
from dlcov.model.stops import StopVerdict
from dlcov.report.figures import loss_text, stop_text
from dlcov.report.result_json import SCHEMA, Json
from dlcov.text import plural, safe, share, some

_CONTEXT = 2
_GREEN, _YELLOW, _RED, _BOLD_RED, _DIM = "32", "33", "31", "1;31", "2"
_STOP_SIGNS = {StopVerdict.NEVER_STOPS: "~", StopVerdict.FALSE_STOP: "?"}


def source_text(view: SourceView, *, color: bool = False, only_lost: bool = False) -> str:
    def paint(text: str, style: str) -> str:
        return f"\x1b[{style}m{text}\x1b[0m" if color and style else text

    lines = [safe(line) for line in _heading(view)] + [""]
    numbers = _numbers(view, only_lost)
    width = len(str(max(numbers, default=0)))
    for previous, number in zip([0, *numbers], numbers, strict=False):
        if only_lost and previous and number > previous + 1:
            lines.append(paint("...".rjust(width), _DIM))
        mark = view.marks.get(number)
        sign, style = _sign(mark)
        code = safe(view.text[number - 1].expandtabs()) if view.text else ""
        if mark is not None and mark.mark is Mark.LOST:
            note = f"<- {'newly lost' if mark.new else 'lost'}: {safe(loss_text(mark))}"
            code = f"{paint(code, style)}  {paint(note, _DIM)}"
        elif mark is not None and (problem := stop_text(mark)):
            code = f"{code}  {paint(f'<- {problem}', _DIM)}"
        lines.append(f"{paint(f'{number:>{width}}', _DIM)} {paint(sign, style)} {code}".rstrip())
    return "\n".join(lines)


def _sign(mark: LineMark | None) -> tuple[str, str]:
    if mark is None:
        return " ", ""
    if mark.mark is Mark.BREAKABLE:
        return (_STOP_SIGNS[mark.stop], _YELLOW) if mark.stop in _STOP_SIGNS else ("+", _GREEN)
    return ("!", _BOLD_RED) if mark.new else ("-", _RED)


def _numbers(view: SourceView, only_lost: bool) -> list[int]:
    lost = [
        line
        for line, mark in view.marks.items()
        if mark.mark is Mark.LOST or mark.stop in _STOP_SIGNS
    ]
    if not view.text:
        return sorted(lost if only_lost else view.marks)
    near = {line + offset for line in lost for offset in range(-_CONTEXT, _CONTEXT + 1)}
    return [line for line in range(1, len(view.text) + 1) if not only_lost or line in near]


def _heading(view: SourceView) -> Iterator[str]:
    listing, file = view.listing, view.listing.file
    breakable = len(listing.marks) - len(listing.lost)
    counts = f"{plural(breakable, 'breakable line')} (+), {len(listing.lost):,} lost (-)"
    if listing.newly_lost:
        counts += f", {listing.newly_lost:,} of them since the baseline (!)"
    if file.reference_lines:
        counts += f"; line coverage {share(file.kept_lines, file.reference_lines)}"
    yield f"{view.path}: {counts}"
    if file.ran_lines:
        verdicts = Counter(mark.stop for mark in listing.marks.values())
        yield (
            f"Traced: a breakpoint stops on {share(file.stopping_lines, file.ran_lines)} of the"
            f" {plural(file.ran_lines, 'line')} that ran;"
            f" {verdicts[StopVerdict.NEVER_STOPS]:,} with a row never stop (~),"
            f" {plural(verdicts[StopVerdict.FALSE_STOP], 'false stop')} (?)"
        )
    passes = Counter(mark.pass_name for mark in listing.marks.values() if mark.pass_name)
    if passes:
        worst = some((f"{name} {count:,}" for name, count in passes.most_common()), 4)
        yield f"Lost by {worst}{'' if view.exact else '; fates are inferred'}"
    yield from source_notes(view)


def source_notes(view: SourceView) -> Iterator[str]:
    """Say why the marks may not be all that the reader expects."""
    if view.text is None:
        yield "The text of this source is not available, so only its line numbers are listed."
    elif view.edited:
        yield "This source was edited after the run. Marks follow the lines that are unchanged."
    elif view.listing.stale or view.listing.file.text is None:
        yield "This source may have changed since it was built, so marks may be on the wrong lines."
    if not view.listing.file.reference_lines:
        yield (
            "Lines that left no trace in the build are unmarked."
            " To see them, check with --passes or --reference DIR."
        )


def source_json(view: SourceView) -> Json:
    return {
        "schema": SCHEMA,
        "file": view.path,
        "edited": view.edited,
        "exact": view.exact,
        "lines": [
            {
                "line": line,
                "status": mark.mark.value,
                "new": mark.new,
                "pass": mark.pass_name,
                "fate": mark.fate,
                "lands_on": mark.lands_on,
                "verdict": mark.stop,
            }
            for line, mark in sorted(view.marks.items())
        ],
    }
