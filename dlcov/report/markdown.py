"""`check` and `diff` as Markdown: a short, ranked summary for a pull request."""

import re
import shlex
from collections.abc import Iterator
from urllib.parse import quote

from dlcov.gate.advice import next_steps
from dlcov.model.finding import Finding
from dlcov.model.history import CODE_METRICS
from dlcov.model.result import Result
from dlcov.report.figures import change_text, figure, run_counts
from dlcov.report.pass_changes import pass_changes_cells
from dlcov.report.result_text import describe_run, not_evaluated_text
from dlcov.text import plural, safe, shorten, some

_FINDINGS_SHOWN = 10
_LINES_SHOWN = 5
_LONGEST_TEXT = 300
_URL_SIGNS = ":/?=&%#@[]"

# An underscore inside a word marks nothing up.
_MARKUP = re.compile(r"[\\*\[\]~$#!]|(?<![^\W_])_|_(?![^\W_])")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "|": "&#124;", "`": "&#96;"})
# The forges link mentions, addresses and emoji after they have parsed the Markdown. An invisible
# word joiner is all that stops them.
_LINKED = re.compile(r"(?<=@)|(?<=#)|(?<=www)(?=\.)|(?<=:)(?=//|[\w+-]+:(?!:))")


def escape(text: str) -> str:
    """Return Markdown that shows exactly this text, in a paragraph or in a table's cell."""
    unlinked = _LINKED.sub("\u2060", safe(shorten(text, _LONGEST_TEXT)))
    return _MARKUP.sub(r"\\\g<0>", unlinked).translate(_ENTITIES).replace("\u2060", "&#8288;")


def result_markdown(result: Result) -> str:
    sections = (_heading(result), _figures(result), _passes(result), _findings(result))
    return "\n\n".join(filter(None, (*map("\n".join, sections), *_notes(result)))) + "\n"


def _heading(result: Result) -> Iterator[str]:
    run = describe_run(result.name, result.run.info)
    verdict = "✅ dlcov passed" if result.passed else "❌ dlcov failed"
    against = "with no baseline, so nothing was compared"
    if result.baseline is not None:
        against = f"against {describe_run(result.baseline_name or '', result.baseline.info)}"
    elif result.passed:
        verdict = "⚠️ dlcov has no baseline"
    yield f"### {verdict}"
    yield ""
    yield f"Series {escape(result.run.info.series)}: {escape(run)} {escape(against)}."


def _figures(result: Result) -> Iterator[str]:
    now = run_counts(result.run.info)
    then = {} if result.baseline is None else run_counts(result.baseline.info)
    metrics = [metric for metric in CODE_METRICS if metric.of(now) is not None]
    cells = []
    for metric in metrics:
        before, after = metric.of(then), metric.of(now) or 0
        change = (
            "" if before in (None, after) else f" ({change_text(metric, after - (before or 0))})"
        )
        cells.append(figure(metric, now) + change)
    yield _row([metric.label.capitalize() for metric in metrics])
    yield _row(["---:"] * len(metrics))
    yield _row(cells)


def _passes(result: Result) -> Iterator[str]:
    if result.pass_changes is not None:
        headings, *rows = pass_changes_cells(result.pass_changes)
        yield _row(headings)
        yield _row(["---", *["---:"] * (len(headings) - 1)])
        yield from (_row([escape(name), *numbers]) for name, *numbers in rows)


def _row(cells: list[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _findings(result: Result) -> Iterator[str]:
    if not result.findings:
        return
    yield _row(["", "Rule", "Where", "What changed"])
    yield _row(["---"] * 4)
    for finding in result.findings[:_FINDINGS_SHOWN]:
        level = "❌" if finding.fails else "⚠️" if finding.waived is None else "✅"
        remark = finding.waived or (finding.remedy and f"to fix it, {finding.remedy}")
        message = f"{finding.message} ({remark})" if remark else finding.message
        yield _row([level, finding.rule, escape(_place(finding)), escape(message)])
    if hidden := result.findings[_FINDINGS_SHOWN:]:
        yield ""
        failing = sum(finding.fails for finding in hidden)
        yield f"And {plural(len(hidden), 'more finding')}, {failing:,} of them failing."


def _place(finding: Finding) -> str:
    place = finding.file or some(finding.artifacts, 2)
    if finding.lines:
        place += ":" + some(map(str, finding.lines), _LINES_SHOWN)
    return place if finding.function is None else f"{place} in {shorten(finding.function, 60)}"


def _notes(result: Result) -> Iterator[str]:
    steps = next_steps(result)
    notes = [f"Cause of {plural(len(g.findings), 'finding')}: {g.cause}" for g in steps.groups]
    notes += not_evaluated_text(result)
    notes += steps.causes
    notes += [*steps.reasons, *result.suggestions]
    yield "\n".join(f"- {escape(note)}" for note in notes)
    if steps.command:
        yield from _block("To find the cause:", [shlex.join(steps.command)])
    if steps.advise_command:
        yield from _block("To find flags that bring it back:", [shlex.join(steps.advise_command)])
    if steps.can_accept and steps.ignore_lines:
        intro = "If exactly this loss is intended, commit this to dlcov.toml, with your reason:"
        yield from _block(intro, ["[ignore]", *steps.ignore_lines])
    if result.link is not None:
        yield f"[The run's pages](<{quote(result.link, safe=_URL_SIGNS)}>)"


def _block(intro: str, lines: list[str]) -> Iterator[str]:
    yield intro
    # Not a fenced block, which the command's own text could end.
    text = "\n".join(safe(line).translate(_ENTITIES) for line in lines)
    yield f"<pre>{text}</pre>"
