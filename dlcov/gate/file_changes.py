"""What became of each source file since the baseline."""

from collections.abc import Mapping

from dlcov.debugger.layout import Layout
from dlcov.gate.edits import SourceEdits, Texts
from dlcov.gate.rules import no_debug_info
from dlcov.model.listing import FileListing
from dlcov.model.report import FileEvent, FileRow
from dlcov.model.run import Run
from dlcov.model.snapshot import Snapshot, SourceFile
from dlcov.source.scope import GatedSources


def file_rows(
    run: Run,
    listings: Mapping[str, FileListing],
    baseline: Snapshot | None,
    exclude: tuple[str, ...] = (),
) -> list[FileRow]:
    """Return a row for each listed source and each that the baseline had, worst first."""
    gated = GatedSources([run.snapshot] if baseline is None else [baseline, run.snapshot], exclude)
    now = _with_lines(run.snapshot, gated)
    sources = (source for artifact in run.snapshot.artifacts for source in artifact.bare_sources)
    bare = {source.path for source in sources if source.path in gated and source.path not in now}
    if baseline is None:
        events = dict.fromkeys(bare, FileEvent.NO_DEBUG_INFO)
        paths = sorted({*listings, *bare})
        rows = [FileRow(path, listings.get(path), event=events.get(path)) for path in paths]
        return sorted(rows, key=_rank)
    before = _with_lines(baseline, gated)
    gone, added = before.keys() - now.keys(), now.keys() - before.keys()
    moved = (
        SourceEdits(Texts(baseline), Texts(run.snapshot)).forward.moved if gone and added else {}
    )
    old_paths = {new: old for old, new in moved.items() if old in gone and new in added}
    if gone:
        bare |= _lost_their_rows(run, baseline, gated)

    rows = []
    for path in sorted({*listings, *before, *bare} - set(old_paths.values())):
        old, new = before.get(old_paths.get(path, path)), now.get(path)
        event = None
        if path in old_paths:
            event = FileEvent.RENAMED
        elif new and not old:
            event = FileEvent.NEW
        elif not new and path in bare:
            event = FileEvent.NO_DEBUG_INFO
        elif old and path not in listings:
            event = FileEvent.GONE
        change = (new.totals.lines if new else 0) - (old.totals.lines if old else 0)
        rows.append(FileRow(path, listings.get(path), change, event, old_paths.get(path)))
    return sorted(rows, key=_rank)


def _rank(row: FileRow) -> tuple[bool, int, bool, int]:
    newly_lost = row.listing.newly_lost if row.listing else 0
    return row.event is not FileEvent.NO_DEBUG_INFO, -newly_lost, row.event is None, -row.lost


def _with_lines(snapshot: Snapshot, gated: GatedSources) -> dict[str, SourceFile]:
    return {file.path: file for file in snapshot.files if file.totals.lines and file.path in gated}


def _lost_their_rows(run: Run, baseline: Snapshot, gated: GatedSources) -> set[str]:
    """Return the baseline's sources whose code is still in the build, with no rows."""
    reported = {finding.file for finding in run.findings if finding.rule == no_debug_info.RULE.name}
    bare = {file.path for file in baseline.files if file.path in reported}
    units = run.snapshot.units()
    rowless = {code.name for unit in units for code in unit.functions if not code.has_rows}
    for body in Layout(list(baseline.units()), gated).bodies:
        if body.function.name in rowless and not body.function.local:
            bare.update(span.file for span in body.spans)
    return bare
