"""Run the rules, and decide which findings fail."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain

from dlcov.gate.causes import NearbyEdits, toolchain_changes
from dlcov.gate.comparison import Comparison
from dlcov.gate.earlier_ids import with_earlier_ids
from dlcov.gate.groups import group_findings
from dlcov.gate.ledgers import name_passes
from dlcov.gate.rule import Rule
from dlcov.gate.rules import RULES
from dlcov.model.finding import Finding, Group, RuleName
from dlcov.model.run import Acceptance
from dlcov.model.snapshot import Snapshot
from dlcov.settings import Settings
from dlcov.text import plural

#: A rebase brings other people's changes, so an accepted loss may come back this much larger.
_ACCEPTANCE_SLACK = 0.1


@dataclass
class Verdict:
    findings: list[Finding] = field(default_factory=list)  # worst first
    not_evaluated: dict[str, str] = field(default_factory=dict)  # the reason, by rule
    causes: list[str] = field(default_factory=list)
    groups: list[Group] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    acceptances_used: list[str] = field(default_factory=list)  # of accepted runs, and of groups

    @property
    def fails(self) -> bool:
        return any(finding.fails for finding in self.findings)


def judge(
    old: Snapshot | None,
    new: Snapshot,
    settings: Settings,
    accepted: Sequence[Acceptance] = (),
    settled: Container[str] = (),
) -> Verdict:
    """Apply the rules. `settled` has the groups whose losses the baseline has already."""
    verdict, settings = Verdict(), with_earlier_ids(settings, new)
    rules = [rule for rule in RULES.values() if settings.rules.get(rule.name) != "off"]
    found = [rule.check_build(new, settings) for rule in rules if rule.check_build]
    comparison = None if old is None else Comparison(old, new, settings)
    if comparison is None:
        found += [rule.check_first_build(new, settings) for rule in rules if rule.check_first_build]
    else:
        verdict.causes = list(toolchain_changes(comparison.pairs))
        found.append(_compare(comparison, _evaluable(rules, comparison, verdict), verdict))
    verdict.findings = _merge(chain.from_iterable(found))
    name_passes(verdict.findings, new)
    for finding in verdict.findings:
        _apply_settings(finding, settings, has_baseline=old is not None)
    verdict.findings.sort(key=_worst_first)
    if comparison is not None:
        _explain_and_excuse(comparison, accepted, settled, verdict)
        verdict.findings.sort(key=_worst_first)
    return verdict


def _worst_first(finding: Finding) -> tuple[bool, int, int, str]:
    return not finding.fails, list(RULES).index(finding.rule), -finding.amount, finding.id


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


def _compare(comparison: Comparison, rules: list[Rule], verdict: Verdict) -> Iterator[Finding]:
    for rule in rules:
        if rule.compare_builds is not None:
            yield from rule.compare_builds(comparison)
    kept_out = total = 0
    for difference in comparison.differences:
        for rule in rules:
            if rule.compare_artifact is not None:
                yield from rule.compare_artifact(comparison, difference)
        if difference.delta.toolchain or difference.delta.changes.reoptimized:
            counts = difference.delta.count_lines()
            kept_out, total = kept_out + counts[0], total + counts[1]
    if kept_out:
        _note_kept_out(kept_out, total, rules, verdict)


def _note_kept_out(kept_out: int, total: int, rules: list[Rule], verdict: Verdict) -> None:
    """What another compiler or flag does to edited functions cannot be told from the edits."""
    count = f"edits kept {kept_out:,} of {plural(total, 'line')} out of the comparison"
    verdict.causes.append(f"In the same commit, {count}")
    if 2 * kept_out > total:
        verdict.warnings.append(
            f"the gate could not judge the change of compiler or flags: {count}."
            " Check that change in a commit of its own"
        )
        for rule in (rule for rule in rules if rule.spares_edits):
            verdict.not_evaluated[RuleName(rule.name)] = (
                f"the compiler or its flags changed, and {count}"
            )


def _merge(findings: Iterable[Finding]) -> list[Finding]:
    """Report a finding once, at its worst, with every artifact that shows it."""
    merged: dict[str, Finding] = {}
    artifacts: dict[str, list[str]] = defaultdict(list)
    for finding in findings:
        other = merged.get(finding.id, finding)
        merged[finding.id] = min(other, finding, key=lambda found: (not found.fails, -found.amount))
        artifacts[finding.id] += finding.artifacts
    for finding in merged.values():
        finding.artifacts = list(dict.fromkeys(finding.artifacts + artifacts[finding.id]))
    return list(merged.values())


def _apply_settings(finding: Finding, settings: Settings, has_baseline: bool) -> None:
    level = settings.rules.get(finding.rule)
    if level == "warn":
        finding.fails = False
    elif level == "fail" and RULES[finding.rule].can_be_stricter and has_baseline:
        finding.fails = True
    if finding.id in settings.ignore:
        _waive(finding, f"ignored: {settings.ignore[finding.id]}")


def _waive(finding: Finding, reason: str) -> None:
    finding.fails, finding.waived = False, reason


def _explain_and_excuse(
    comparison: Comparison,
    accepted: Sequence[Acceptance],
    settled: Container[str],
    verdict: Verdict,
) -> None:
    failing = {
        finding.id: finding
        for finding in verdict.findings
        if finding.fails and RULES[finding.rule].needs_baseline
    }
    verdict.groups = group_findings(comparison, list(failing.values()))
    for group in verdict.groups:
        members = [failing[member] for member in group.findings]
        reason = comparison.settings.ignore.get(group.id)
        if reason is not None and group.id not in settled:
            verdict.acceptances_used.append(group.id)
            for finding in members:
                _waive(finding, f"ignored as {group.id}: {reason}")
        for finding in members:
            _excuse_if_accepted(finding, accepted, verdict)
        if not any(finding.fails for finding in members):
            group.waived = members[0].waived
    if losses := [f for f in failing.values() if f.fails and not RULES[f.rule].has_own_cause]:
        verdict.causes += NearbyEdits(comparison, losses).sentences(bool(verdict.causes))


def _excuse_if_accepted(finding: Finding, accepted: Sequence[Acceptance], verdict: Verdict) -> None:
    for acceptance in accepted if finding.fails else ():
        if any(_covers(earlier, finding) for earlier in acceptance.findings):
            _waive(finding, f"accepted in run {acceptance.run or acceptance.uuid}")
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
