"""Run the rules, and decide which findings fail."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from dlcov.gate.causes import nearby_edits, toolchain_changes
from dlcov.gate.comparison import Comparison
from dlcov.gate.rules.debug_info import no_debug_info
from dlcov.gate.rules.floors import fail_under
from dlcov.gate.rules.line_zero import line_zero
from dlcov.gate.rules.lines import lost_lines
from dlcov.gate.rules.malformed import malformed
from dlcov.gate.rules.missing_code import missing_code
from dlcov.gate.rules.passes import name_passes, pass_regression, unexplained
from dlcov.gate.rules.variables import variables
from dlcov.model.finding import Finding, Rule
from dlcov.model.run import Acceptance
from dlcov.model.snapshot import Snapshot
from dlcov.settings import Settings

_COMPARING: dict[Rule, Callable[[Comparison], Iterable[Finding]]] = {
    Rule.NO_DEBUG_INFO: no_debug_info,
    Rule.MISSING_CODE: missing_code,
    Rule.MALFORMED: malformed,
    Rule.PASS_REGRESSION: pass_regression,
    Rule.LOST_LINES: lost_lines,
    Rule.VARIABLES: variables,
    Rule.LINE_ZERO: line_zero,
}

#: A rebase brings other people's changes, so an accepted loss may come back this much larger.
_ACCEPTANCE_SLACK = 0.1


@dataclass
class Verdict:
    findings: list[Finding] = field(default_factory=list)  # worst first
    not_evaluated: dict[Rule, str] = field(default_factory=dict)  # with the reason
    causes: list[str] = field(default_factory=list)
    acceptances_used: list[str] = field(default_factory=list)

    @property
    def fails(self) -> bool:
        return any(finding.fails for finding in self.findings)


def judge(
    old: Snapshot | None, new: Snapshot, settings: Settings, accepted: Sequence[Acceptance] = ()
) -> Verdict:
    """Apply the rules that need no baseline and, if there is one, all the others."""
    verdict = Verdict()
    found = [*fail_under(new, settings.fail_under), *unexplained(new, settings.exclude)]
    comparison = None if old is None else Comparison(old, new, settings)
    if comparison is not None:
        verdict.causes = toolchain_changes(comparison.pairs)
        for rule, apply in _COMPARING.items():
            if settings.rules.get(rule) == "off":
                continue
            has_data = [_has_data(rule, snapshot) for snapshot in (comparison.old, new)]
            if all(has_data):
                found += apply(comparison)
            elif any(has_data):
                side = "this run" if has_data[0] else "the baseline"
                what = "variables" if rule is Rule.VARIABLES else "per-pass figures"
                verdict.not_evaluated[rule] = f"{side} has no {what}"
    verdict.findings = _merge(one for one in found if settings.rules.get(one.rule) != "off")
    name_passes(verdict.findings, new)
    for finding in verdict.findings:
        _decide(finding, settings, accepted, verdict)
    if comparison is not None and not verdict.causes:
        verdict.causes = nearby_edits(comparison, verdict.findings)
    order = list(Rule)
    verdict.findings.sort(
        key=lambda one: (not one.fails, order.index(one.rule), -one.amount, one.id)
    )
    return verdict


def _has_data(rule: Rule, snapshot: Snapshot) -> bool:
    if rule is Rule.VARIABLES:
        return snapshot.summary.has_variables
    return rule is not Rule.PASS_REGRESSION or bool(snapshot.ledgers)


def _merge(findings: Iterable[Finding]) -> list[Finding]:
    """Report a finding once, at its worst, with every artifact that shows it."""
    merged: dict[str, Finding] = {}
    for finding in findings:
        other = merged.get(finding.id, finding)
        worse, better = sorted((other, finding), key=lambda one: (not one.fails, -one.amount))
        worse.artifacts = list(dict.fromkeys(worse.artifacts + better.artifacts))
        merged[finding.id] = worse
    return list(merged.values())


def _decide(
    finding: Finding, settings: Settings, accepted: Sequence[Acceptance], verdict: Verdict
) -> None:
    level = settings.rules.get(finding.rule)
    if level == "warn":
        finding.fails = False
    elif level == "fail" and finding.rule in (Rule.NO_DEBUG_INFO, Rule.MISSING_CODE):
        finding.fails = True
    if finding.id in settings.ignore:
        finding.fails = False
        finding.waived = f"ignored: {settings.ignore[finding.id]}"
    # A floor and an unexplained location do not depend on the baseline, so none excuses them.
    if not finding.fails or finding.rule not in _COMPARING:
        return
    for acceptance in accepted:
        if any(_covers(earlier, finding) for earlier in acceptance.findings):
            finding.fails = False
            finding.waived = f"accepted in run {acceptance.run or acceptance.uuid}"
            if acceptance.uuid not in verdict.acceptances_used:
                verdict.acceptances_used.append(acceptance.uuid)
            return


def _covers(accepted: Finding, finding: Finding) -> bool:
    """Tell whether this is the loss that was accepted, rather than another in the same place."""
    if accepted.id != finding.id:
        return False
    if finding.evidence and accepted.evidence:
        new = (Counter(finding.evidence) - Counter(accepted.evidence)).total()
        return new <= _ACCEPTANCE_SLACK * len(accepted.evidence)
    is_all_or_nothing = finding.rule in (Rule.NO_DEBUG_INFO, Rule.MISSING_CODE, Rule.MALFORMED)
    if is_all_or_nothing:
        return not accepted.evidence
    return finding.amount <= (1 + _ACCEPTANCE_SLACK) * accepted.amount
