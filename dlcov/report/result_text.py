"""`check` and `diff` as text: one screen, worst first."""

import shlex
from collections import Counter
from collections.abc import Iterator

from dlcov.gate.advice import next_steps
from dlcov.model.finding import Finding, LineLoss, VariableLoss
from dlcov.model.result import Result
from dlcov.model.run import RunInfo, RunStatus
from dlcov.report import summary_text
from dlcov.report.pass_changes import pass_changes_text
from dlcov.text import plural, safe, share, shorten, some

_FINDINGS_SHOWN = 5
_WARNINGS_SHOWN = 3
_DETAILS_SHOWN = 3


def result_text(result: Result, verbose: bool = False) -> str:
    baseline = None if result.baseline is None else result.baseline.snapshot
    link = [] if result.link is None else [f"Its pages: {result.link}"]
    lines = [_headline(result), *link, "", *summary_text.figures(result.snapshot, baseline)]
    # With findings to show, the screen is theirs.
    if verbose or result.passed:
        lines += summary_text.diagnostics(result.snapshot, 10 if verbose else 2)
    if verbose:
        lines += summary_text.histogram(result.snapshot)
    if result.pass_changes is not None:
        lines += ["", *pass_changes_text(result.pass_changes)]
    for section in (_findings(result, verbose), _conclusion(result)):
        if text := list(section):
            lines += ["", *text]
    return "\n".join(map(safe, lines))


def describe_run(name: str, info: RunInfo) -> str:
    where = " at ".join(filter(None, (info.branch, info.commit and info.commit[:8])))
    facts = [where, "modified" if info.dirty else ""]
    facts.append("accepted" if info.status is RunStatus.ACCEPTED else "")
    described = ", ".join(filter(None, facts))
    return f"{name} ({described})" if described else name


def _headline(result: Result) -> str:
    run = describe_run(result.name, result.run.info)
    if result.baseline is None or result.baseline_name is None:
        if result.passed and result.run.info.dirty:
            return (
                f"NO BASELINE: nothing to compare with. Tracked files are modified, so {run}"
                " is a baseline only for checks in which those files are modified too"
            )
        if result.passed:
            return f"NO BASELINE: nothing to compare with; {run} is the baseline from now on"
        return f"FAILED: {run}, with no baseline"
    baseline = describe_run(result.baseline_name, result.baseline.info)
    return f"{'PASSED' if result.passed else 'FAILED'}: {run} against baseline {baseline}"


def _findings(result: Result, verbose: bool) -> Iterator[str]:
    failing = [finding for finding in result.findings if finding.fails]
    others = [finding for finding in result.findings if not finding.fails]
    if verbose:
        shown = result.findings
    elif failing:
        shown = _worst_of_each_rule(failing, _FINDINGS_SHOWN)
    else:
        shown = _worst_of_each_rule(others, _WARNINGS_SHOWN)
    for finding in shown:
        yield from _finding(finding, verbose)
    shown_ids = {finding.id for finding in shown}
    hidden = [finding for finding in result.findings if finding.id not in shown_ids]
    counts = Counter(finding.rule for finding in hidden if finding.fails)
    rest = [f"{count:,} more {rule}" for rule, count in counts.items()]
    for kind, is_waived in (("warning", False), ("waived finding", True)):
        count = sum(not finding.fails and bool(finding.waived) == is_waived for finding in hidden)
        rest += [plural(count, kind)] if count else []
    if rest:
        yield f"...  {', '.join(rest)} (-v lists them)"


def _worst_of_each_rule(findings: list[Finding], most: int) -> list[Finding]:
    """Choose in rounds, so that one rule cannot crowd out the others."""
    seen: Counter[str] = Counter()
    rounds = []
    for position, finding in enumerate(findings):
        rounds.append((seen[finding.rule], position))
        seen[finding.rule] += 1
    chosen = sorted(rounds)[: max(most, len(seen))]
    return [findings[position] for position in sorted(position for _, position in chosen)]


def _finding(finding: Finding, verbose: bool) -> Iterator[str]:
    level = "FAIL" if finding.fails else "warn" if finding.waived is None else "ok  "
    subject = "" if finding.file is None else f"{finding.file}: "
    yield f"{level} {subject}{finding.message}  [{finding.id}]"
    if finding.waived is not None:
        yield f"       {finding.waived}"
    elif finding.remedy is not None:
        yield f"       To fix it, {finding.remedy}."
    details = [_line(loss, finding) for loss in finding.losses]
    details += map(_variable, finding.variables)
    if verbose:
        yield from (f"       {detail}" for detail in details)
        if finding.artifacts:
            yield f"       in {', '.join(finding.artifacts)}"
        if finding.next_command:
            yield f"       $ {shlex.join(finding.next_command)}"
    elif finding.losses and finding.waived is None:
        telling = (loss for loss in finding.losses if loss.line == finding.telling_line)
        first = next(telling, finding.losses[0])
        more = [str(line) for line in finding.lines if line != first.line]
        also = f"; also {some(more, _DETAILS_SHOWN)}" if more else ""
        yield f"       {_line(first, finding)}{also}"
    elif details and finding.waived is None:
        yield f"       {some(details, 2)}"


def _line(loss: LineLoss, finding: Finding) -> str:
    place = f"line {loss.line}" if loss.file == finding.file else f"{loss.file}:{loss.line}"
    function = "" if loss.function is None else f" in {shorten(loss.function, 60)}"
    cause = ", ".join(filter(None, (loss.pass_name, loss.fate)))
    landing = "no breakpoint can be set"
    if loss.lands_on is not None:
        landing = f"a breakpoint lands on {loss.lands_on}"
    return f"{place}{function}{f' ({cause})' if cause else ''}: {landing}"


def _variable(loss: VariableLoss) -> str:
    change = "vanished"
    if not loss.vanished:
        before = share(loss.old_covered_bytes, loss.old_scope_bytes)
        change = f"{before} -> {share(loss.covered_bytes, loss.scope_bytes)}"
    return f"`{loss.name}` in {shorten(loss.function, 40)} {change}"


def not_evaluated_text(result: Result) -> list[str]:
    rules: dict[str, list[str]] = {}
    for rule, reason in result.not_evaluated.items():
        rules.setdefault(reason, []).append(rule)
    return [f"Not evaluated: {', '.join(names)}, since {why}." for why, names in rules.items()]


def _conclusion(result: Result) -> Iterator[str]:
    yield from not_evaluated_text(result)
    for suggestion in result.suggestions:
        yield f"note {suggestion}"
    steps = next_steps(result)
    for group in steps.groups:
        yield f"Cause of {plural(len(group.findings), 'finding')}: {group.cause}  [{group.id}]"
    yield from steps.causes
    yield from steps.reasons
    if steps.question is not None:
        yield steps.question
    elif steps.command:
        yield f"Next: {shlex.join(steps.command)}"
        yield from (f"      {note}" for note in steps.command_notes)
    if steps.advise_command:
        yield f"To find flags that bring it back: {shlex.join(steps.advise_command)}"
    if result.recorded and steps.can_accept:
        accept = ["dlcov", "accept", str(result.run.info.id), *result.history_options]
        yield f"If this is intended: {shlex.join(accept)}"
    if steps.can_accept and steps.ignore_lines:
        yield "To accept exactly this loss in a pull request, commit under [ignore] in dlcov.toml:"
        yield from (f"      {line}" for line in steps.ignore_lines)
