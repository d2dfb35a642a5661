"""The table of rules. `verdict` runs them, and has the last word on what fails."""

from importlib import import_module

from dlcov.gate.rule import Rule, Threshold
from dlcov.settings import Thresholds

#: One line for each file of this package, gravest first.
_FILES = (
    "no_debug_info",
    "missing_code",
    "no_unwind",
    "no_build_id",
    "no_inline_info",
    "malformed",
    "unexplained",
    "fail_under",
    "pass_regression",
    "lost_lines",
    "lost_stops",
    "variables",
    "line_zero",
)

RULES: dict[str, Rule] = {
    rule.name: rule for rule in (import_module(f"{__name__}.{file}").RULE for file in _FILES)
}
THRESHOLDS: dict[str, Threshold] = {
    threshold.name: threshold for rule in RULES.values() for threshold in rule.thresholds
}
Thresholds.defaults = {name: threshold.default for name, threshold in THRESHOLDS.items()}


def can_be_accepted(rule: str) -> bool:
    """Tell whether making a run the baseline puts an end to its findings of this rule."""
    return rule not in RULES or RULES[rule].needs_baseline


def describe_rule(rule: str) -> str:
    """A run from a newer dlcov may name a rule that this one does not have."""
    return RULES[rule].description if rule in RULES else rule
