"""Line coverage: of the project's lines that a reference has, the share that a build keeps."""

import posixpath
from collections import defaultdict
from collections.abc import Callable

from dlcov.errors import MeasureError
from dlcov.model.snapshot import FRONT_END, LineCoverage, Snapshot, SourceFile
from dlcov.source.scope import GatedSources

Lines = dict[str, set[int]]


def lines_of(snapshot: Snapshot) -> Lines:
    lines: Lines = defaultdict(set)
    for unit in snapshot.units():
        for function in unit.functions:
            for entry in function.lines:
                lines[unit.files[entry.file]].update(entry.statements)
    return lines


def front_end_lines(snapshot: Snapshot) -> Lines:
    lines: Lines = defaultdict(set)
    for ref in snapshot.ledgers:
        for file, numbers in snapshot.ledger(ref).front_end.items():
            lines[file].update(numbers)
    return lines


def rekeyed(reference: Lines, snapshot: Snapshot, same_text: Callable[[str, str], bool]) -> Lines:
    """Key each file of the reference as the build keys its own copy of that file.

    A source that is generated into each build directory has a different path in each.
    """
    ours = {file.path for file in snapshot.files if file.totals.lines}
    unmatched: dict[str, list[str]] = defaultdict(list)
    for path in sorted(ours - reference.keys()):
        unmatched[posixpath.basename(path)].append(path)
    lines: Lines = defaultdict(set)
    for path, numbers in reference.items():
        candidates = [] if path in ours else unmatched[posixpath.basename(path)]
        lines[next((copy for copy in candidates if same_text(path, copy)), path)] |= numbers
    return lines


def add_coverage(snapshot: Snapshot, reference: Lines, name: str, gated: GatedSources) -> None:
    """Fill in `Summary.line_coverage`, and each file's part of it."""
    kept = lines_of(snapshot)
    wanted = {file: lines for file, lines in reference.items() if lines and file in gated}
    if wanted.keys().isdisjoint(kept):
        if name == FRONT_END:
            return
        raise MeasureError(
            f"the reference {name} shares no source file with this build;"
            " build both from one checkout, or join their paths with --path-map"
        )
    files = {file.path: file for file in snapshot.files}
    for path, lines in wanted.items():
        file = files.setdefault(path, SourceFile(path))
        file.reference = snapshot.blobs.add(sorted(lines))
        file.reference_lines = len(lines)
        file.kept_lines = len(lines & kept.get(path, set()))
    snapshot.files = [files[path] for path in sorted(files)]
    snapshot.summary.line_coverage = LineCoverage(
        name,
        sum(file.reference_lines for file in snapshot.files),
        sum(file.kept_lines for file in snapshot.files),
    )
