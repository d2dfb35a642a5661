"""Failing findings, grouped by their cause, so that one line of dlcov.toml can accept them all."""

from collections import defaultdict

from dlcov.gate.causes import UNRECORDED, NearbyEdits, toolchain_changes
from dlcov.gate.comparison import Comparison
from dlcov.gate.rules import RULES
from dlcov.model.finding import Finding, Group, finding_id


def group_findings(comparison: Comparison, failing: list[Finding]) -> list[Group]:
    """Put each finding in one group. The findings and the groups are worst first."""
    retooled = {pair.new.path: pair for pair in comparison.pairs if pair.toolchain}
    members: dict[str | bool, list[Finding]] = defaultdict(list)
    for finding in failing:
        is_retooled = not retooled.keys().isdisjoint(finding.artifacts or retooled)
        members[finding.rule if RULES[finding.rule].has_own_cause else is_retooled].append(finding)
    groups = []
    for key, findings in members.items():
        if isinstance(key, str):
            cause = RULES[key].description
        elif key:
            cause = ". ".join(toolchain_changes(retooled.values()))
        else:
            edits = NearbyEdits(comparison, findings).sentences(outside_functions_only=True)
            cause = next(iter(edits), UNRECORDED)
        groups.append(Group(_group_id(findings), cause, [finding.id for finding in findings]))
        for finding in findings:
            finding.group = groups[-1].id
    return groups


def _group_id(findings: list[Finding]) -> str:
    """Digest exactly what was lost, so that the id stands for no other loss in the same files.

    It holds no line number, so an edit elsewhere or a rebase leaves it as it is.
    """
    parts = []
    for finding in sorted(findings, key=lambda finding: finding.id):
        # The same variables, or the same file's bytes at line 0, can get much worse again.
        is_exact = finding.losses or RULES[finding.rule].all_or_nothing
        parts += [finding.id, "" if is_exact else str(finding.amount.bit_length())]
        parts += finding.evidence
    return finding_id("group", *parts)
