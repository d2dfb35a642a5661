"""One function's figures over many runs. They have no table, and are read from the units."""

import re
from collections import defaultdict
from dataclasses import replace

import msgspec
from msgspec import structs

from dlcov.binary.demangle import demangle
from dlcov.debugger.layout import Layout
from dlcov.debugger.marks import source_functions
from dlcov.errors import UsageError
from dlcov.model.blobs import Blobs, inflate
from dlcov.model.counts import Totals
from dlcov.model.history import Point, Subject
from dlcov.model.listing import SourceFunction
from dlcov.model.snapshot import Snapshot
from dlcov.model.unit import Unit
from dlcov.source.scope import GatedSources
from dlcov.store.history import Store
from dlcov.store.walking import RunWalker
from dlcov.text import some, suggestion

_UNTYPED = re.compile(r"\[abi:\w+\]|\(anonymous namespace\)::")
_PARAMETERS_END = re.compile(r"\)(?: const| volatile| &&?)*$")
_TEMPLATE_ARGUMENTS = re.compile(r"(?<!operator)(?<!operator<) ?<[^<>]*>")


def function_points(store: Store, runs: list[Point], asked: Subject) -> tuple[Subject, list[Point]]:
    """Return the function's full name and file, and its counts in those runs that have it."""
    walker = RunWalker(store)
    snapshots = [walker.outline(point.run.id or 0) for point in runs]
    gated = GatedSources([store.load(runs[0].run.id or 0).snapshot])
    file, names = _find(walker, snapshots, asked, gated)
    by_unit: dict[str, list[SourceFunction]] = {}
    points = []
    for point, snapshot in zip(runs, snapshots, strict=True):
        digests = walker.units_with(snapshot, file)
        for digest in digests - by_unit.keys():
            by_unit[digest] = _in_unit(walker.blobs, digest, file, names, gated)
        parts = [part for digest in digests for part in by_unit[digest]]
        if parts:
            totals = sum((part.totals for part in parts), Totals())
            lines = set[int]().union(*(part.lines for part in parts))
            counts = structs.asdict(structs.replace(totals, lines=len(lines)))
            points.append(replace(point, counts=counts))
    return Subject(file, demangle(min(names))), points


def _find(
    walker: RunWalker, snapshots: list[Snapshot], asked: Subject, gated: GatedSources
) -> tuple[str, set[str]]:
    """Return the file and the linkage names of the one definition that goes by this name."""
    typed = asked.function or ""
    seen: set[str] = set()
    known: set[str] = set()
    for snapshot in snapshots:
        definitions: dict[tuple[str, int], set[str]] = defaultdict(set)
        digests = walker.units_with(snapshot, asked.file)
        for digest in digests - seen:
            unit = walker.blobs.get(digest, Unit)
            for origin in unit.origins:
                file = unit.files[origin.file]
                if asked.file in (None, file) and file in gated:
                    spellings = _spellings(origin.name)
                    known.add(spellings[-1])
                    if any(name == typed or name.endswith(f"::{typed}") for name in spellings):
                        definitions[file, origin.line].add(origin.name)
        seen |= digests
        # Two artifacts built from different versions of a file define it at different lines.
        distinct = {(file, min(names)): names for (file, _), names in definitions.items()}
        if len(distinct) > 1:
            choices = some((f"{demangle(name)} in {file}" for file, name in sorted(distinct)), 4)
            raise UsageError(f"{typed} could be {choices}; give its full name, or its --file")
        for (file, _), names in distinct.items():
            return file, names
    raise UsageError(f"none of these runs has a function {typed}{suggestion(typed, known)}")


def _spellings(name: str) -> list[str]:
    """Return the ways to write a function's name, from the linkage name to the barest."""
    full = demangle(name)
    signature = _UNTYPED.sub("", full)
    bare = instance = _without_parameters(signature)
    while (shorter := _TEMPLATE_ARGUMENTS.sub("", bare)) != bare:
        bare = shorter
    return [name, full, signature, instance, bare]


def _without_parameters(signature: str) -> str:
    end = _PARAMETERS_END.search(signature)
    depth = 0
    for at in range(end.start(), 0, -1) if end else ():
        depth += {")": 1, "(": -1}.get(signature[at], 0)
        if depth == 0:
            return signature[:at]
    return signature


def _in_unit(
    blobs: Blobs, digest: str, file: str, names: set[str], gated: GatedSources
) -> list[SourceFunction]:
    # Most units never name the function, and searching their JSON is far quicker than a layout.
    packed = inflate(blobs.packed(digest))
    if not any(msgspec.json.encode(name) in packed for name in names):
        return []
    functions = source_functions(Layout([blobs.get(digest, Unit)], gated)).values()
    return [
        function
        for function in functions
        if function.file == file and not names.isdisjoint(function.names)
    ]
