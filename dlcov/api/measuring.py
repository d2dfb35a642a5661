"""From paths to a Snapshot that is ready for the gate, or to the reason why there is none."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from msgspec import structs

from dlcov.errors import MeasureError, UsageError
from dlcov.gate.coverage import add_coverage, front_end_lines, lines_of, rekeyed
from dlcov.measure.build import measure_build
from dlcov.model.blobs import Blobs
from dlcov.model.cache import Cache
from dlcov.model.snapshot import FRONT_END, Artifact, LedgerRef, Snapshot, Status
from dlcov.report.plain import plural, some
from dlcov.settings import Settings, load_settings
from dlcov.source.capture import capture_sources, have_same_text
from dlcov.source.paths import text_of
from dlcov.source.scope import GatedSources
from dlcov.workers import LocalWorkers, Workers

PathLike = str | os.PathLike[str]
_MOST_LISTED = 8


def as_paths(paths: PathLike | Sequence[PathLike]) -> list[Path]:
    listed = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    # An unset variable in a script gives an empty path, which would mean the whole directory.
    if not listed or "" in listed:
        raise UsageError("name a build directory or a file to measure")
    return [Path(path) for path in listed]


def path_text(path: PathLike) -> str:
    return text_of(os.fsencode(path))


@dataclass
class Measurer:
    settings: Settings
    workers: Workers
    cache: Cache | None = None
    blobs: Blobs = field(default_factory=Blobs)
    warnings: list[str] = field(default_factory=list)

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
        capture_sources(snapshot, self.settings.paths, gated, self.workers, baseline)
        if not GatedSources([snapshot], paths=self.settings.paths).has_project:
            self.warnings.append(
                f"no line belongs to a source under {self.settings.paths.root}, so every source"
                " outside the system's directories is gated; see --source-root and --path-map"
            )
        if snapshot.totals.lines and not any(
            one.totals.lines and one.path in gated for one in snapshot.files
        ):
            self.warnings.append(
                "EVERY SOURCE IS EXCLUDED OR THE SYSTEM'S, so no lost line can fail the gate"
            )
        return snapshot

    def _read(self, paths: list[Path], settings: Settings) -> Snapshot:
        snapshot = measure_build(paths, settings, self.workers, self.cache, self.blobs)
        damaged = [one for one in snapshot.artifacts if one.status is Status.DAMAGED]
        if damaged:
            raise MeasureError(_listing(f"{plural(len(damaged), 'file')} cannot be read", damaged))
        return snapshot

    def _read_reference(self, path: Path) -> Snapshot:
        # An -O0 build inside the checked directory has to be excluded from that check.
        settings = structs.replace(self.settings, variables=False, exclude=())
        reference = self._read([path], settings)
        require_debug_info(reference, [path])
        return reference

    def _add_ledgers(self, snapshot: Snapshot, paths: list[Path]) -> None:
        from dlcov.blame.build import trace_build
        from dlcov.blame.commands import find_database

        exact = {ref.unit for ref in snapshot.ledgers}
        builds = [path for path in paths if find_database(path) is not None]
        if exact and not builds:
            return
        for build in builds or paths[:1]:
            trace = trace_build(build, self.settings, self.workers)
            self.warnings += trace.notes
            failed = [f"{one.file}: {one.reason}" for one in trace.skipped if one.failed]
            if failed or not (trace.ledgers or exact):
                reasons = failed or [f"{one.file}: {one.reason}" for one in trace.skipped]
                raise MeasureError(
                    "\n".join(["--passes could not trace:", *reasons[:_MOST_LISTED]])
                )
            skipped = [f"{one.file} ({one.reason})" for one in trace.skipped]
            if skipped:
                self.warnings.append(f"--passes skipped {some(skipped)}")
            snapshot.ledgers += [
                LedgerRef(unit.ledger.unit, snapshot.blobs.add(unit.ledger), unit.output)
                for unit in trace.ledgers
                if unit.ledger.unit not in exact
            ]
        snapshot.ledgers = sorted(set(snapshot.ledgers), key=lambda ref: (ref.unit, ref.output))


def artifact_base(paths: Sequence[Path]) -> Path:
    """Return the directory that artifacts are named from."""
    base = Path(os.path.commonpath([os.path.abspath(path) for path in paths]))
    return base if base.is_dir() else base.parent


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
    return Measurer(settings, LocalWorkers(settings.jobs)).measure(as_paths(paths))


def require_debug_info(snapshot: Snapshot, paths: Sequence[PathLike]) -> None:
    """Finding nothing to measure is never a pass."""
    statuses = Counter(artifact.status for artifact in snapshot.artifacts)
    if statuses[Status.MEASURED]:
        return
    where = ", ".join(map(path_text, paths))
    if not statuses:
        raise MeasureError(
            f"{where} holds no ELF program, library, object or archive; is it built?"
        )
    if statuses[Status.NO_DEBUG_INFO]:
        problem = f"nothing in {where} has debug info; build with -g, and do not strip"
    elif statuses[Status.UNSUPPORTED]:
        problem = f"{where} holds code only in formats that dlcov cannot read"
    else:
        problem = f"nothing in {where} has code"
    with_code = [one for one in snapshot.artifacts if one.status is not Status.NO_CODE]
    raise MeasureError(_listing(problem, with_code or snapshot.artifacts))


def require_still_readable(old: Snapshot, new: Snapshot) -> None:
    """Refuse an artifact that the baseline measured and that is now in an unsupported format."""
    measured = {one.path for one in old.artifacts if one.status is Status.MEASURED}
    lost = [
        one for one in new.artifacts if one.status is Status.UNSUPPORTED and one.path in measured
    ]
    if lost:
        problem = (
            f"the baseline measured {plural(len(lost), 'file')} that cannot be read now;"
            " if that is intended, pass --exclude or start another --series"
        )
        raise MeasureError(_listing(problem, lost))


def _listing(problem: str, artifacts: list[Artifact]) -> str:
    lines = [f"  {one.path}: {one.detail or one.status}" for one in artifacts[:_MOST_LISTED]]
    if len(artifacts) > _MOST_LISTED:
        lines.append(f"  and {len(artifacts) - _MOST_LISTED:,} more")
    return "\n".join([f"{problem}:", *(line.replace("\n", "\\n") for line in lines)])
