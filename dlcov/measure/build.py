"""Measuring a build."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from msgspec import structs

from dlcov.binary.companions import Companions
from dlcov.binary.discover import Candidate, discover
from dlcov.binary.errors import UnsupportedError
from dlcov.binary.extent import Extent
from dlcov.binary.facts import Survey
from dlcov.binary.search import CompanionSearch
from dlcov.errors import MeasureError
from dlcov.measure.bare_sources import BareSourceFinder
from dlcov.measure.counting import BuildEntry, count_once
from dlcov.measure.options import MeasureOptions
from dlcov.measure.results import (
    add_annotated,
    add_counts,
    add_histograms,
    add_totals,
    unite_files,
    worst_diagnostics,
)
from dlcov.measure.schedule import Scheduler
from dlcov.model.blobs import Blobs
from dlcov.model.cache import Cache
from dlcov.model.counts import DEFINITIONS
from dlcov.model.snapshot import Artifact, Kind, LedgerRef, Snapshot, SourceFile, Status, Summary
from dlcov.settings import Settings
from dlcov.source.tree import files_by_name
from dlcov.workers import Workers


def measure_build(
    paths: Sequence[Path],
    settings: Settings,
    workers: Workers,
    cache: Cache | None = None,
    blobs: Blobs | None = None,
) -> Snapshot:
    """Measure every artifact at or under some paths.

    One that is damaged or unsupported is listed with the cause. Only a path that does not exist
    raises. The result does not depend on the workers, the cache or the reader.
    """
    snapshot = Snapshot(blobs=Blobs() if blobs is None else blobs)
    scheduler = Scheduler(MeasureOptions.of(settings), workers, cache, snapshot.blobs)
    files_by_name.cache_clear()
    candidates = discover(paths, settings.exclude)
    entries, failures = _measure(candidates, scheduler, settings)
    count_once(entries)
    snapshot.blobs.preload(
        entry.measurement.contents
        for entry in entries
        if entry.counted_in is None or entry.survey.kind.linked
    )
    finder = BareSourceFinder(settings.paths)
    artifacts = [*(_artifact(entry, finder, snapshot) for entry in entries), *failures]
    snapshot.artifacts = sorted(artifacts, key=lambda artifact: artifact.path)
    snapshot.modified = {candidate.path: candidate.modified for candidate in candidates}
    _add_up(snapshot, [entry for entry in entries if entry.counted_in is None], settings.variables)
    return snapshot


def _measure(
    candidates: list[Candidate], scheduler: Scheduler, settings: Settings
) -> tuple[list[BuildEntry], list[Artifact]]:
    extents = [candidate.extent for candidate in candidates if candidate.problem is None]
    outcomes = dict(zip(extents, scheduler.survey(extents), strict=True))
    surveys = {extent: found for extent, found in outcomes.items() if isinstance(found, Survey)}
    members = {candidate.extent: candidate.name for candidate in candidates if candidate.is_member}
    search = CompanionSearch(scheduler.look, surveys, settings.debug_dirs, settings.paths, members)
    work = {extent: search.find(extent, found) for extent, found in surveys.items()}
    programs = _programs_by_debug_file(work, surveys)
    measured = scheduler.measure(
        {extent: work[extent] for extent in work if extent not in programs}
    )
    entries: list[BuildEntry] = []
    failures: list[Artifact] = []
    for candidate in candidates:
        extent = candidate.extent
        found = candidate.problem or outcomes[extent]
        if isinstance(found, MeasureError):
            failures.append(failure_of(candidate, Kind.OTHER, found))
            continue
        measurement = measured[programs.get(extent, extent)]
        if isinstance(measurement, MeasureError):
            failures.append(failure_of(candidate, found.kind, measurement))
        else:
            entries.append(
                BuildEntry(candidate, str(scheduler.digests[extent]), found, measurement)
            )
    by_extent = {entry.candidate.extent: entry for entry in entries}
    for debug_file, program in programs.items():
        if debug_file in by_extent:
            by_extent[debug_file].counted_in = by_extent[program]
    _set_stale_debug_files_aside(entries, work)
    return entries, failures


def _set_stale_debug_files_aside(entries: list[BuildEntry], work: dict[Extent, Companions]) -> None:
    """A program that is measured through its objects must not count again in its old dSYM."""
    programs = {
        _place(stale): entry
        for entry in entries
        if entry.measurement.status is Status.MEASURED
        for stale in work[entry.candidate.extent].stale
    }
    for entry in entries if programs else ():
        if entry.survey.is_debug_file and entry.counted_in is None:
            entry.counted_in = programs.get(_place(entry.candidate.extent))


def _place(extent: Extent) -> tuple[str, int]:
    return os.path.realpath(extent.file), extent.offset


def _programs_by_debug_file(
    work: dict[Extent, Companions], surveys: dict[Extent, Survey]
) -> dict[Extent, Extent]:
    """Return the build's debug files that are measured as part of a program, with that program."""
    wanted = {
        _place(companions.debug_file): program
        for program, companions in reversed(work.items())
        if companions.debug_file is not None
    }
    with_lines = (extent for extent, found in surveys.items() if wanted and found.has_line_section)
    places = {extent: _place(extent) for extent in with_lines}
    return {extent: wanted[found] for extent, found in places.items() if found in wanted}


def failure_of(candidate: Candidate, kind: Kind, problem: MeasureError) -> Artifact:
    status = Status.UNSUPPORTED if isinstance(problem, UnsupportedError) else Status.DAMAGED
    return Artifact(candidate.path, kind, status, str(problem))


def _artifact(entry: BuildEntry, finder: BareSourceFinder, snapshot: Snapshot) -> Artifact:
    counted_in = None if entry.counted_in is None else entry.counted_entry().path
    measured = entry.measurement
    artifact = measured.artifact(entry.path, entry.survey.kind, counted_in)
    if measured.undescribed and measured.readiness:
        bare = finder.find(measured.undescribed, snapshot.contents(artifact), snapshot.blobs)
        artifact.readiness = structs.replace(measured.readiness, bare_sources=bare)
    return artifact


def _add_up(snapshot: Snapshot, counted: list[BuildEntry], has_variables: bool) -> None:
    parts = [entry.measurement for entry in counted]
    files = unite_files(part.files for part in parts)
    lines = sum(share.totals.lines for share in files.values())
    snapshot.files = [SourceFile(key, share.totals) for key, share in files.items()]
    snapshot.ledgers = _ledgers(counted)
    snapshot.summary = Summary(
        DEFINITIONS,
        totals=structs.replace(add_totals(part.totals for part in parts), lines=lines),
        annotated=add_annotated(share for part in parts for share in part.annotated),
        has_variables=has_variables,
        histogram=add_histograms(part.histogram for part in parts) if has_variables else [],
        diagnostic_counts=add_counts(part.diagnostic_counts for part in parts),
        diagnostics=worst_diagnostics(
            diagnostic for part in parts for diagnostic in part.diagnostics
        ),
    )


def _ledgers(counted: list[BuildEntry]) -> list[LedgerRef]:
    """List each distinct ledger once. The artifact tells apart those of one source."""
    holders: dict[LedgerRef, str] = {}
    for entry in counted:
        for ledger in entry.measurement.ledgers:
            holders.setdefault(ledger, entry.path)
    compiles = Counter(ledger.unit for ledger in holders)
    seen = Counter[tuple[str, str]]()
    ledgers = []
    for ledger, path in holders.items():
        seen[ledger.unit, path] += 1
        output = path if seen[ledger.unit, path] == 1 else f"{path}#{seen[ledger.unit, path]}"
        ledgers.append(structs.replace(ledger, output=output if compiles[ledger.unit] > 1 else ""))
    return sorted(ledgers, key=lambda ledger: (ledger.unit, ledger.output))
