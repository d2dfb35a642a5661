"""Ids under [ignore] that dlcov 0.1.0 gave, which named a source by its path after a prefix map."""

import posixpath

from msgspec import structs

from dlcov.gate.rules import RULES
from dlcov.model.finding import finding_id
from dlcov.model.snapshot import Remapped, Snapshot
from dlcov.settings import Settings
from dlcov.source.alignment import common_ends


def with_earlier_ids(settings: Settings, snapshot: Snapshot) -> Settings:
    """Return the settings with today's id beside each earlier one."""
    facts = (artifact.readiness for artifact in snapshot.artifacts if settings.ignore)
    maps = {_prefixes(found.remapped) for found in facts if found and found.remapped}
    ignore = dict(settings.ignore)
    for mapped, real in sorted(maps):
        for path in (file.path for file in snapshot.files if file.path.startswith(real)):
            for rule in RULES:
                if reason := ignore.get(finding_id(rule, mapped + path.removeprefix(real))):
                    ignore.setdefault(finding_id(rule, path), reason)
    return structs.replace(settings, ignore=ignore) if maps else settings


def _prefixes(example: Remapped) -> tuple[str, str]:
    """Return what the debug info has before a source's path, and what the project has there."""
    written, key = posixpath.normpath(example.written).split("/"), example.key.split("/")
    shared, _ = common_ends(written[::-1], key[::-1])
    mapped, real = ("".join(f"{part}/" for part in path[:-shared]) for path in (written, key))
    return mapped, real
