"""Likely causes of a regression that the DWARF itself shows: another compiler, other flags."""

import re

from dlcov.gate.targets import Pair
from dlcov.report.plain import some

_FLAG = re.compile(r"(?<!\S)-\S+")
# Flags that differ from file to file, or from checkout to checkout, without changing the code.
_INCIDENTAL = re.compile(r"-(I|o|M|W|i|c$|frandom-seed|f\w+-prefix-map|fdebug-compilation-dir)")
_GCC_LANGUAGE = re.compile(r"^GNU (C\S*|GIMPLE) ")


def toolchain_changes(pairs: list[Pair]) -> list[str]:
    before: set[str] = set()
    after: set[str] = set()
    for pair in pairs:
        if pair.old is not None:
            old = {name for one in pair.old.artifacts for name in one.producers}
            new = {name for one in pair.new.artifacts for name in one.producers}
            if old and new and old != new:
                before |= old
                after |= new
    changes = []
    for what, split in (("compiler", _compiler), ("flags", _flags)):
        was = set[str]().union(*map(split, before))
        now = set[str]().union(*map(split, after))
        gone, come = some(sorted(was - now), 4), some(sorted(now - was), 4)
        if gone and come:
            changes.append(f"The {what} changed: {gone} -> {come}")
        elif come or (gone and what == "flags"):
            changes.append(f"The {what} changed: {'added ' + come if come else 'removed ' + gone}")
    return changes


def _compiler(producer: str) -> set[str]:
    name = _FLAG.split(producer, maxsplit=1)[0].strip()
    return {_GCC_LANGUAGE.sub("GCC ", name)}


def _flags(producer: str) -> set[str]:
    return {flag for flag in _FLAG.findall(producer) if not _INCIDENTAL.match(flag)}
