"""Likely causes of a regression: another compiler, other flags, an edit elsewhere in the unit."""

import re

from dlcov.gate.comparison import Comparison
from dlcov.gate.targets import Pair
from dlcov.model.finding import Finding
from dlcov.text import some

_FLAG = re.compile(r"(?<!\S)-\S+")
# Flags that differ from file to file, or from checkout to checkout, without changing the code.
_INCIDENTAL = re.compile(r"-(I|o|M|W|i|c$|frandom-seed|f\w+-prefix-map|fdebug-compilation-dir)")
_GCC_LANGUAGE = re.compile(r"^GNU (C\S*|GIMPLE) ")


def toolchain_changes(pairs: list[Pair]) -> list[str]:
    before: set[str] = set()
    after: set[str] = set()
    for pair in pairs:
        if pair.old is not None:
            old, new = pair.old.producers, pair.new.producers
            if old and new and old != new:
                before |= old
                after |= new
    changes = []
    for what, split in (("compiler", _compiler), ("flags", _flags)):
        was = set[str]().union(*map(split, before))
        now = set[str]().union(*map(split, after))
        if "-flto" in was ^ now:
            was, now = was & {"-flto"}, now & {"-flto"}  # The other flags are out of sight.
        gone, come = some(sorted(was - now), 4), some(sorted(now - was), 4)
        if gone and come:
            changes.append(f"The {what} changed: {gone} -> {come}")
        elif come or (gone and what == "flags"):
            changes.append(f"The {what} changed: {'added ' + come if come else 'removed ' + gone}")
    return changes


def nearby_edits(comparison: Comparison, findings: list[Finding]) -> list[str]:
    """Name the edited sources of the units that fail, since a macro can change any function."""
    failing = {
        finding.file
        for finding in findings
        if finding.fails and (finding.losses or finding.variables)
    }
    edited: set[str] = set()
    for difference in comparison.differences if failing else ():
        units = {body.unit.name: body.unit for body in difference.delta.after.layout.bodies}
        for unit in units.values():
            if not failing.isdisjoint(unit.files):
                known = (file for file in unit.files if file in comparison.texts[0].digests)
                edited.update(file for file in known if not comparison.has_same_code(file))
    if not edited:
        return []
    return [f"Edited in the same unit, which may be the cause: {some(sorted(edited))}"]


def _compiler(producer: str) -> set[str]:
    name = _FLAG.split(producer, maxsplit=1)[0].strip()
    return {_GCC_LANGUAGE.sub("GCC ", name)}


def _flags(producer: str) -> set[str]:
    if producer.startswith("GNU GIMPLE"):
        return {"-flto"}  # The rest of what the link step lists is GCC's own doing.
    return {flag for flag in _FLAG.findall(producer) if not _INCIDENTAL.match(flag)}
