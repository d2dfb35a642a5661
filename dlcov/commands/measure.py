"""From paths to a Snapshot that is ready for the gate, or to the reason why there is none."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from msgspec import structs

from dlcov.blame.cargo.project import find_cargo_build
from dlcov.blame.commands import find_database
from dlcov.commands.settings import load_settings
from dlcov.commands.workers import open_workers
from dlcov.debugger.coverage import add_coverage, front_end_lines, lines_of, rekeyed
from dlcov.errors import MeasureError, UsageError
from dlcov.gate.measurable import artifact_listing, require_debug_info
from dlcov.measure.build import measure_build
from dlcov.model.blobs import Blobs
from dlcov.model.cache import Cache
from dlcov.model.paths import artifact_base
from dlcov.model.snapshot import FRONT_END, LedgerRef, Snapshot, Status
from dlcov.settings import Settings
from dlcov.source.capture import capture_sources, have_same_text
from dlcov.source.scope import GatedSources
from dlcov.text import PathLike, path_text, plural, some
from dlcov.workers import Workers

_MOST_LISTED = 8


def as_paths(paths: PathLike | Sequence[PathLike]) -> list[Path]:
    listed = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    # An unset variable in a script gives an empty path, which would mean the whole directory.
    if not listed or "" in listed:
        raise UsageError("name a build directory or a file to measure")
    return [Path(path) for path in listed]


@dataclass
class Measurer:
    settings: Settings
    workers: Workers
    cache: Cache | None = None
    blobs: Blobs = field(default_factory=Blobs)
    warnings: list[str] = field(default_factory=list)
    trace: PathLike | None = None  # the JSON of `dlcov trace`, to add to the snapshot

    def measure(self, paths: list[Path], baseline: Snapshot | None = None) -> Snapshot:
        skipped = _artifact_globs(self.settings, paths)
        snapshot = self._read(paths, structs.replace(self.settings, exclude=skipped))
        snapshot.skipped = skipped
        compared = [snapshot] if baseline is None else [baseline, snapshot]
        gated = GatedSources(compared, self.settings.exclude, self.settings.paths)
        if self.settings.passes:
            self._add_ledgers(snapshot, paths)
        if self.settings.reference is not None:
            reference = self._read_reference(Path(self.settings.reference))
            lines = rekeyed(
                lines_of(reference), snapshot, partial(have_same_text, self.settings.paths)
            )
            add_coverage(snapshot, lines, path_text(self.settings.reference), gated)
        elif snapshot.ledgers:
            add_coverage(snapshot, front_end_lines(snapshot), FRONT_END, gated)
        if self.trace is not None:
            from dlcov.runtime.recording import add_trace, read_trace

            self.warnings += add_trace(snapshot, read_trace(Path(self.trace)), paths)
        capture_sources(snapshot, self.settings.paths, gated, self.workers, baseline, self.cache)
        if not GatedSources([snapshot], paths=self.settings.paths).has_project:
            self.warnings.append(
                f"no line belongs to a source under {self.settings.paths.root}, so every source"
                " outside the system's directories is gated; see --source-root and --path-map"
            )
        if snapshot.totals.lines and not any(
            file.totals.lines and file.path in gated for file in snapshot.files
        ):
            self.warnings.append(
                "EVERY SOURCE IS EXCLUDED OR THE SYSTEM'S, so no lost line can fail the gate"
            )
        return snapshot

    def _read(self, paths: list[Path], settings: Settings) -> Snapshot:
        snapshot = measure_build(paths, settings, self.workers, self.cache, self.blobs)
        damaged = [artifact for artifact in snapshot.artifacts if artifact.status is Status.DAMAGED]
        if damaged:
            raise MeasureError(
                artifact_listing(f"{plural(len(damaged), 'file')} cannot be read", damaged)
            )
        return snapshot

    def _read_reference(self, path: Path) -> Snapshot:
        # An -O0 build inside the checked directory has to be excluded from that check.
        settings = structs.replace(self.settings, variables=False, exclude=())
        reference = self._read([path], settings)
        require_debug_info(reference, [path])
        return reference

    def _add_ledgers(self, snapshot: Snapshot, paths: list[Path]) -> None:
        from dlcov.blame.build import trace_build
        from dlcov.blame.inputs import linked, open_build

        exact = {ref.unit for ref in snapshot.ledgers}
        builds = traceable_builds(paths)
        if exact and not builds:
            return
        for build in builds or paths[:1]:
            trace = trace_build(linked(open_build(build)), self.settings, self.workers)
            self.warnings += trace.notes
            failed = [f"{unit.file}: {unit.reason}" for unit in trace.skipped if unit.failed]
            if failed or not (trace.ledgers or exact):
                reasons = failed or [f"{unit.file}: {unit.reason}" for unit in trace.skipped]
                raise MeasureError(
                    "\n".join(["--passes could not trace:", *reasons[:_MOST_LISTED]])
                )
            skipped = [f"{unit.file} ({unit.reason})" for unit in trace.skipped]
            if skipped:
                self.warnings.append(f"--passes skipped {some(skipped)}")
            snapshot.ledgers += [
                LedgerRef(unit.ledger.unit, snapshot.blobs.add(unit.ledger), unit.output)
                for unit in trace.ledgers
                if unit.ledger.unit not in exact
            ]
        snapshot.ledgers = sorted(set(snapshot.ledgers), key=lambda ref: (ref.unit, ref.output))


def traceable_builds(paths: list[Path]) -> list[Path]:
    """Return those of the paths whose compile commands are known."""
    return [path for path in paths if find_database(path) or find_cargo_build(path)]


def _artifact_globs(settings: Settings, paths: Sequence[Path]) -> tuple[str, ...]:
    """Let `--exclude build/tests` work as typed, though artifacts are named from `build`."""
    base = artifact_base(paths)
    prefixes = {os.path.relpath(base), os.path.relpath(base, settings.paths.root), str(base)}
    typed = [glob.removeprefix("./") for glob in settings.exclude]
    shortened = [
        "./" + glob.removeprefix(f"{prefix}/")
        for prefix in sorted(prefixes)
        for glob in typed
        if glob.startswith(f"{prefix}/") and glob != f"{prefix}/"
    ]
    return (*settings.exclude, *shortened)


def measure_paths(
    paths: PathLike | Sequence[PathLike], settings: Settings | None = None
) -> Snapshot:
    """Measure a build, with no history and no gate."""
    settings = settings or load_settings()
    build = as_paths(paths)
    with open_workers(settings) as workers:
        return Measurer(settings, workers).measure(build)
