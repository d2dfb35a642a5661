"""Add the text of a build's sources to its snapshot, and find those that are stale."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import msgspec

from dlcov.model.paths import SourcePaths
from dlcov.model.snapshot import Artifact, Snapshot, SourceFile
from dlcov.source.files import read_file
from dlcov.source.scope import GatedSources
from dlcov.source.text import hash_source
from dlcov.workers import Workers

_FILES_PER_TASK = 200


@dataclass(frozen=True)
class _Hashed:
    text: bytes  # the SourceText, as JSON
    md5: str
    modified: int


def capture_sources(
    snapshot: Snapshot,
    paths: SourcePaths,
    gated: GatedSources,
    workers: Workers,
    baseline: Snapshot | None = None,
) -> None:
    """Fill in `SourceFile.text` and `Artifact.stale`.

    The baseline's sources are read too: if one is still there and its code is not, the build
    is incomplete.
    """
    judged = [
        artifact
        for artifact in snapshot.artifacts
        if artifact.counted_in is None or artifact.kind.linked
    ]
    checksums = {artifact.path: snapshot.contents(artifact).sources for artifact in judged}
    wanted = {key for sources in checksums.values() for key in sources}
    wanted.update(file.path for file in snapshot.files)
    if baseline is not None:
        wanted.update(file.path for file in baseline.files if file.totals.lines)
    found = _read_sources(sorted(key for key in wanted if key in gated), paths, workers)

    files = {file.path: file for file in snapshot.files}
    for key, source in found.items():
        files.setdefault(key, SourceFile(key)).text = snapshot.blobs.add_json(source.text)
    snapshot.files = [files[key] for key in sorted(files)]

    for artifact in judged:
        built = snapshot.modified.get(artifact.path)
        artifact.stale = {
            key: files[key].text
            for key, md5 in checksums[artifact.path].items()
            if key in found and _is_stale(found[key], md5, built)
        }


def have_same_text(paths: SourcePaths, key: str, other_key: str) -> bool:
    first, second = _hash_files([paths.on_disk(key), paths.on_disk(other_key)])
    return first is not None and second is not None and first.text == second.text


def _is_stale(source: _Hashed, md5: str | None, built: int | None) -> bool:
    if md5 is not None:
        return md5 != source.md5
    return built is not None and source.modified > built


def _read_sources(keys: list[str], paths: SourcePaths, workers: Workers) -> dict[str, _Hashed]:
    readable = [key for key in keys if os.path.isfile(paths.on_disk(key))]
    starts = range(0, len(readable), _FILES_PER_TASK)
    tasks = [[paths.on_disk(key) for key in readable[at : at + _FILES_PER_TASK]] for at in starts]
    batches = workers.map(_hash_files, tasks, "Hashing sources")
    read = (source for batch in batches for source in batch)
    return {key: source for key, source in zip(readable, read, strict=True) if source is not None}


def _hash_files(files: Iterable[Path]) -> list[_Hashed | None]:
    hashed: list[_Hashed | None] = []
    for source in map(read_file, files):
        if source is None or not source.data:
            hashed.append(None)
            continue
        text = msgspec.json.encode(hash_source(source.data))
        hashed.append(_Hashed(text, source.md5, source.modified))
    return hashed


def keep_older_texts(snapshot: Snapshot, baseline: Snapshot) -> None:
    """Give each stale source the text that the baseline had for the same code.

    Otherwise an edit that is not built yet would be recorded now, and its effect on the code
    would arrive in a later run, where the text looks unchanged.
    """
    before = {artifact.path: artifact for artifact in baseline.artifacts}
    texts = {file.path: file.text for file in baseline.files}
    unread = {file.path for file in snapshot.files if file.text is None}
    vanished = {key for key in unread if texts.get(key)}
    for artifact in snapshot.artifacts:
        old = before.get(artifact.path)
        if old is None or (artifact.counted_in is not None and not artifact.kind.linked):
            continue
        doubtful = set(artifact.stale) | vanished | unread.intersection(old.stale)
        if not doubtful:
            continue
        for key in sorted(doubtful & _same_code(snapshot, artifact, baseline, old)):
            older = old.stale.get(key) or texts.get(key)
            if older is not None:
                snapshot.blobs.held[older] = baseline.blobs.packed(older)
                artifact.stale[key] = older


def _same_code(
    snapshot: Snapshot, artifact: Artifact, baseline: Snapshot, old: Artifact
) -> set[str]:
    """Return the sources whose functions start where they started in the baseline."""
    now, then = snapshot.contents(artifact), baseline.contents(old)
    moved: set[str] = set()
    old_digests = {ref.digest for ref in then.units}
    old_units = {ref.name: ref for ref in then.units}
    for ref in now.units:
        if ref.digest in old_digests:
            continue
        unit = snapshot.unit(ref)
        starts = {}
        if ref.name in old_units:
            was = baseline.unit(old_units[ref.name])
            starts = {(was.files[origin.file], origin.name): origin.line for origin in was.origins}
        for origin in unit.origins:
            if starts.get((unit.files[origin.file], origin.name), origin.line) != origin.line:
                moved.add(unit.files[origin.file])
    return {
        key
        for key, md5 in now.sources.items()
        if key in then.sources and then.sources[key] == md5 and key not in moved
    }
