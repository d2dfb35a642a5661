"""The settings of every command, held to the table of rules."""

import os

from dlcov.errors import UsageError
from dlcov.settings import Settings, read_settings, refuse_unknown

__all__ = ["Settings", "load_settings"]


def load_settings(config: str | os.PathLike[str] | None = None, **flags: object) -> Settings:
    """Gather the settings for the working directory. A flag that is None was not given."""
    return read_settings(config, flags, _check_rules)


def _check_rules(settings: Settings, where: str) -> None:
    if not settings.rules and not settings.thresholds:
        return
    # The rules bring in the whole gate, which `trace` and `locate` otherwise do without.
    from dlcov.gate.rules import RULES, THRESHOLDS

    refuse_unknown(settings.rules, list(RULES), f"{where}, in rules")
    refuse_unknown(settings.thresholds, list(THRESHOLDS), f"{where}, in thresholds")
    for name, value in settings.thresholds.items():
        if THRESHOLDS[name].is_percent:
            is_valid, expected = 0 <= value <= 100, "a number from 0 to 100"
        else:
            is_valid, expected = value >= 0 and value % 1 == 0, "a whole number, 0 or more"
        if not is_valid:
            raise UsageError(f"{where}: the threshold {name} must be {expected}, not {value}")
