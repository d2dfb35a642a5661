"""Add the text of a build's sources to its snapshot, and find those that are stale."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import msgspec
from msgspec import Struct

from dlcov.model.blobs import Blobs, digest_of
from dlcov.model.cache import Cache
from dlcov.model.paths import SourcePaths
from dlcov.model.snapshot import Artifact, Snapshot, SourceFile
from dlcov.source.files import read_file, read_source
from dlcov.source.includes import HeaderFinder
from dlcov.source.scope import GatedSources
from dlcov.source.text import hash_source, is_rust
from dlcov.workers import Workers

#: Lexing this much takes about as long as starting a worker.
_BYTES_PER_TASK = 2**21
_CACHE_VERSION = 1


class _Lexed(Struct):
    """What the cache keeps of a source."""

    text: str  # the digest of its SourceText
    includes: list[str]


@dataclass(frozen=True)
class _Version:
    """A file as it was when it was read."""

    path: Path
    size: int
    md5: str
    modified: int

    @property
    def cache_key(self) -> str:
        return digest_of(f"source {_CACHE_VERSION} {is_rust(self.path.name)} {self.md5}".encode())


@dataclass(frozen=True)
class _Captured:
    lexed: _Lexed
    md5: str
    modified: int


def capture_sources(
    snapshot: Snapshot,
    paths: SourcePaths,
    gated: GatedSources,
    workers: Workers,
    baseline: Snapshot | None = None,
    cache: Cache | None = None,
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
    wanted.update(bare.path for artifact in judged for bare in artifact.bare_sources)
    if baseline is not None:
        wanted.update(file.path for file in baseline.files if file.totals.lines)
    reader = _Reader(paths, workers, snapshot.blobs, cache)
    found = reader.read_with_headers(sorted(key for key in wanted if key in gated), gated)

    files = {file.path: file for file in snapshot.files}
    for key, source in found.items():
        files.setdefault(key, SourceFile(key)).text = source.lexed.text
    snapshot.files = [files[key] for key in sorted(files)]

    for artifact in judged:
        built = snapshot.modified.get(artifact.path)
        artifact.stale = {
            key: files[key].text
            for key, md5 in checksums[artifact.path].items()
            if key in found and _is_stale(found[key], paths, key, md5, built)
        }


def have_same_text(paths: SourcePaths, key: str, other_key: str) -> bool:
    first, second = read_source(paths, key), read_source(paths, other_key)
    if not first or not second:
        return False
    return first == second or hash_source(first, key).hashes == hash_source(second, key).hashes


def _is_stale(
    source: _Captured, paths: SourcePaths, key: str, md5: str | None, built: int | None
) -> bool:
    if md5 is None:
        return built is not None and source.modified > built
    if md5 == source.md5:
        return False
    again = read_file(paths.on_disk(key))
    return again is None or again.md5 != source.md5 or not again.has_checksum(md5)


@dataclass
class _Reader:
    paths: SourcePaths
    workers: Workers
    blobs: Blobs
    cache: Cache | None

    def read_with_headers(self, keys: list[str], gated: GatedSources) -> dict[str, _Captured]:
        found: dict[str, _Captured] = {}
        headers, seen = HeaderFinder(self.paths, keys), set(keys)
        while keys:
            read = self._read(keys)
            found.update(read)
            includes = ((key, name) for key in read for name in read[key].lexed.includes)
            included = {header for key, name in includes for header in headers.find(key, name)}
            keys = sorted(header for header in included - seen if header in gated)
            seen |= included
        return found

    def _read(self, keys: list[str]) -> dict[str, _Captured]:
        versions = {key: version for key in keys if (version := self._version_of(key))}
        entries = {}
        if self.cache is not None:
            entries = self.cache.load(version.cache_key for version in versions.values())
        lexed = {name: msgspec.json.decode(entry, type=_Lexed) for name, entry in entries.items()}
        fresh = {version.cache_key: version for version in versions.values()}
        tasks = list(_in_tasks([version for name, version in fresh.items() if name not in lexed]))
        for batch in self.workers.map(_lex_files, tasks, "Reading sources"):
            for name, (text, includes) in batch.items():
                lexed[name] = _Lexed(self.blobs.add_json(text), includes)
                if self.cache is not None:
                    self.cache.save(name, msgspec.json.encode(lexed[name]))
        return {
            key: _Captured(lexed[version.cache_key], version.md5, version.modified)
            for key, version in versions.items()
            if version.cache_key in lexed
        }

    def _version_of(self, key: str) -> _Version | None:
        if not self.paths.is_file(key):
            return None
        path = self.paths.on_disk(key)
        source = read_file(path)
        if source is None or not source.data:
            return None
        return _Version(path, len(source.data), source.md5, source.modified)


def _in_tasks(versions: list[_Version]) -> Iterator[list[_Version]]:
    task: list[_Version] = []
    size = 0
    for version in versions:
        task.append(version)
        size += version.size
        if size >= _BYTES_PER_TASK:
            yield task
            task, size = [], 0
    if task:
        yield task


def _lex_files(versions: list[_Version]) -> dict[str, tuple[bytes, list[str]]]:
    """Return each file's SourceText as JSON, and its includes, unless it was changed meanwhile."""
    lexed = {}
    for version in versions:
        source = read_file(version.path)
        if source is not None and source.md5 == version.md5:
            text = hash_source(source.data, version.path.name)
            includes = [] if text.tokens is None else text.tokens.includes
            lexed[version.cache_key] = (msgspec.json.encode(text), includes)
    return lexed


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
