"""What became of each source file since the baseline."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from dlcov.debugger.layout import Layout
from dlcov.gate.rules import no_debug_info
from dlcov.model.listing import FileListing
from dlcov.model.report import FileEvent, FileRow
from dlcov.model.run import Run
from dlcov.model.snapshot import Snapshot, SourceFile
from dlcov.source.scope import GatedSources
from dlcov.source.text import SourceText

#: A line that more files than this have, such as a lone brace, does not tell them apart.
_MOST_SHARERS = 8


def file_rows(
    run: Run,
    listings: Mapping[str, FileListing],
    baseline: Snapshot | None,
    exclude: tuple[str, ...] = (),
) -> list[FileRow]:
    """Return a row for each listed source and each that the baseline had, worst first."""
    if baseline is None:
        return sorted((FileRow(*item) for item in listings.items()), key=_rank)
    gated = GatedSources([baseline, run.snapshot], exclude)
    before, now = _with_lines(baseline, gated), _with_lines(run.snapshot, gated)
    gone = [file for path, file in before.items() if path not in now]
    added = [file for path, file in now.items() if path not in before]
    old_paths = _renames(baseline, gone, run.snapshot, added)
    bare = _without_rows(run, baseline, gated) if gone else set()

    rows = []
    for path in sorted({*listings, *before} - set(old_paths.values())):
        old, new = before.get(old_paths.get(path, path)), now.get(path)
        event = None
        if path in old_paths:
            event = FileEvent.RENAMED
        elif new and not old:
            event = FileEvent.NEW
        elif old and not new and path in bare:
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


def _without_rows(run: Run, baseline: Snapshot, gated: GatedSources) -> set[str]:
    """Return the baseline's sources whose code is still in the build, with no rows."""
    bare = {finding.file or "" for finding in run.findings if finding.rule == no_debug_info.NAME}
    units = run.snapshot.units()
    rowless = {code.name for unit in units for code in unit.functions if not code.has_rows}
    for body in Layout(list(baseline.units()), gated).bodies:
        if body.function.name in rowless and not body.function.local:
            bare.update(span.file for span in body.spans)
    return bare


def _renames(
    old: Snapshot, gone: list[SourceFile], new: Snapshot, added: list[SourceFile]
) -> dict[str, str]:
    """Map a new path to an old one whose file shares most of the lines of each, as git does."""
    if not gone or not added:
        return {}
    before, after = _line_sets(old, gone), _line_sets(new, added)
    holders: dict[bytes, list[str]] = defaultdict(list)
    for path, lines in before.items():
        for line in lines:
            holders[line].append(path)
    candidates = []
    for path, lines in after.items():
        telling = (holders[line] for line in lines if len(holders[line]) <= _MOST_SHARERS)
        for other, _ in Counter(name for names in telling for name in names).most_common(3):
            likeness = len(lines & before[other]) / max(len(lines), len(before[other]))
            candidates.append((-likeness, path, other))
    old_paths: dict[str, str] = {}
    for unlikeness, path, other in sorted(candidates):
        if -unlikeness >= 0.5 and path not in old_paths and other in before:
            old_paths[path] = other
            del before[other]
    return old_paths


def _line_sets(snapshot: Snapshot, files: list[SourceFile]) -> dict[str, set[bytes]]:
    texts = {file.path: snapshot.blobs.get(file.text, SourceText) for file in files if file.text}
    return {path: set(map(text.hash_of, text.numbers)) for path, text in texts.items()}
