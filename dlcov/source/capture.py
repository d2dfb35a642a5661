"""Add the text of a build's sources to its snapshot, and find those that are stale."""

import hashlib
import stat
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import msgspec

from dlcov.model.paths import SourcePaths
from dlcov.model.snapshot import Artifact, Snapshot, SourceFile
from dlcov.source.scope import GatedSources
from dlcov.source.text import hash_source
from dlcov.workers import Workers

#: A larger source is treated as missing.
MAX_SOURCE_BYTES = 64 * 2**20
_FILES_PER_TASK = 200


@dataclass(frozen=True)
class _OnDisk:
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
    judged = [one for one in snapshot.artifacts if one.counted_in is None or one.kind.linked]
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


def have_same_text(paths: SourcePaths, one: str, other: str) -> bool:
    files = [paths.on_disk(one), paths.on_disk(other)]
    first, second = _read(files) if all(map(_is_readable, files)) else (None, None)
    return first is not None and second is not None and first.text == second.text


def _is_stale(source: _OnDisk, md5: str | None, built: int | None) -> bool:
    if md5 is not None:
        return md5 != source.md5
    return built is not None and source.modified > built


def _read_sources(keys: list[str], paths: SourcePaths, workers: Workers) -> dict[str, _OnDisk]:
    readable = [key for key in keys if _is_readable(paths.on_disk(key))]
    starts = range(0, len(readable), _FILES_PER_TASK)
    tasks = [[paths.on_disk(key) for key in readable[at : at + _FILES_PER_TASK]] for at in starts]
    read = (source for batch in workers.map(_read, tasks, "Hashing sources") for source in batch)
    return {key: source for key, source in zip(readable, read, strict=True) if source is not None}


def _is_readable(path: Path) -> bool:
    try:
        status = path.stat()
    except (OSError, ValueError):
        return False
    return stat.S_ISREG(status.st_mode) and 0 < status.st_size <= MAX_SOURCE_BYTES


def _read(files: Iterable[Path]) -> list[_OnDisk | None]:
    sources: list[_OnDisk | None] = []
    for file in files:
        try:
            data, modified = file.read_bytes(), file.stat().st_mtime_ns
        except OSError:
            sources.append(None)
            continue
        md5 = hashlib.md5(data, usedforsecurity=False).hexdigest()
        sources.append(_OnDisk(msgspec.json.encode(hash_source(data)), md5, modified))
    return sources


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
            starts = {(was.files[one.file], one.name): one.line for one in was.origins}
        for origin in unit.origins:
            if starts.get((unit.files[origin.file], origin.name), origin.line) != origin.line:
                moved.add(unit.files[origin.file])
    return {
        key
        for key, md5 in now.sources.items()
        if key in then.sources and then.sources[key] == md5 and key not in moved
    }
