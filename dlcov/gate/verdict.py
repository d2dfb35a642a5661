"""Run the rules, and decide which findings fail."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain

from dlcov.gate.causes import nearby_edits, toolchain_changes
from dlcov.gate.comparison import Comparison
from dlcov.gate.ledgers import name_passes
from dlcov.gate.rule import Rule
from dlcov.gate.rules import RULES
from dlcov.model.finding import Finding, RuleName
from dlcov.model.run import Acceptance
from dlcov.model.snapshot import Snapshot
from dlcov.settings import Settings

#: A rebase brings other people's changes, so an accepted loss may come back this much larger.
_ACCEPTANCE_SLACK = 0.1


@dataclass
class Verdict:
    findings: list[Finding] = field(default_factory=list)  # worst first
    not_evaluated: dict[str, str] = field(default_factory=dict)  # the reason, by rule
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
    rules = [rule for rule in RULES.values() if settings.rules.get(rule.name) != "off"]
    found = [rule.check_build(new, settings) for rule in rules if rule.check_build]
    comparison = None if old is None else Comparison(old, new, settings)
    if comparison is not None:
        verdict.causes = toolchain_changes(comparison.pairs)
        found.append(_compare(comparison, _evaluable(rules, comparison, verdict)))
    verdict.findings = _merge(chain.from_iterable(found))
    name_passes(verdict.findings, new)
    for finding in verdict.findings:
        _decide(finding, settings, accepted, verdict)
    if comparison is not None and not verdict.causes:
        verdict.causes = nearby_edits(comparison, verdict.findings)
    order = list(RULES)
    verdict.findings.sort(
        key=lambda finding: (
            not finding.fails,
            order.index(finding.rule),
            -finding.amount,
            finding.id,
        )
    )
    return verdict


def _evaluable(rules: list[Rule], comparison: Comparison, verdict: Verdict) -> list[Rule]:
    """Return the rules whose measurements both runs have, and note those that only one has."""
    evaluable = []
    for rule in rules:
        sides = (comparison.old, comparison.new)
        in_old, in_new = (rule.needs is None or rule.needs.is_in(side) for side in sides)
        if in_old and in_new:
            evaluable.append(rule)
        elif rule.needs is not None and (in_old or in_new):
            side = "this run" if in_old else "the baseline"
            verdict.not_evaluated[RuleName(rule.name)] = f"{side} has no {rule.needs.name}"
    return evaluable


def _compare(comparison: Comparison, rules: list[Rule]) -> Iterator[Finding]:
    for rule in rules:
        if rule.compare_builds is not None:
            yield from rule.compare_builds(comparison)
    for difference in comparison.differences:
        for rule in rules:
            if rule.compare_artifact is not None:
                yield from rule.compare_artifact(comparison, difference)


def _merge(findings: Iterable[Finding]) -> list[Finding]:
    """Report a finding once, at its worst, with every artifact that shows it."""
    merged: dict[str, Finding] = {}
    for finding in findings:
        other = merged.get(finding.id, finding)
        worse, better = sorted((other, finding), key=lambda found: (not found.fails, -found.amount))
        worse.artifacts = list(dict.fromkeys(worse.artifacts + better.artifacts))
        merged[finding.id] = worse
    return list(merged.values())


def _decide(
    finding: Finding, settings: Settings, accepted: Sequence[Acceptance], verdict: Verdict
) -> None:
    rule, level = RULES[finding.rule], settings.rules.get(finding.rule)
    if level == "warn":
        finding.fails = False
    elif level == "fail" and rule.can_be_stricter:
        finding.fails = True
    if finding.id in settings.ignore:
        finding.fails = False
        finding.waived = f"ignored: {settings.ignore[finding.id]}"
    if not finding.fails or not rule.needs_baseline:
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
    if RULES[finding.rule].all_or_nothing:
        return not accepted.evidence
    return finding.amount <= (1 + _ACCEPTANCE_SLACK) * accepted.amount
