"""One run as one versioned JSON file, for machines that keep no history. Needs no database."""

import codecs
import os
from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec import Struct

from dlcov.errors import StoreError
from dlcov.model.blobs import Blobs, digest_of, inflate, inflated_size
from dlcov.model.commits import Parents
from dlcov.model.finding import Finding
from dlcov.model.ledger import Ledger
from dlcov.model.run import Explanation, Run, RunInfo
from dlcov.model.snapshot import Artifact, Contents, LedgerRef, Snapshot, SourceFile, Summary
from dlcov.model.stops import FileStops
from dlcov.model.unit import Unit
from dlcov.source.text import SourceText

FORMAT = "dlcov-run"
VERSION = 1
MAX_EXPORT_BYTES = 2 * 2**30


class _Header(Struct):
    format: str
    version: int


class Export(_Header):
    run: RunInfo
    summary: Summary
    findings: list[Finding]
    settled: list[str]
    artifacts: list[Artifact]
    files: list[SourceFile]
    ledgers: list[LedgerRef]
    blobs: dict[str, bytes]
    explanation: Explanation | None = None
    parents: Parents = {}


def referenced(snapshot: Snapshot) -> Iterator[tuple[str, type]]:
    """Yield the digest and the type of every value that a snapshot names, perhaps repeatedly."""
    seen: set[str] = set()
    for artifact in snapshot.artifacts:
        yield from ((text, SourceText) for text in artifact.stale.values() if text)
        if artifact.contents is not None and artifact.contents not in seen:
            seen.add(artifact.contents)
            yield artifact.contents, Contents
            yield from ((ref.digest, Unit) for ref in snapshot.contents(artifact).units)
    for file in snapshot.files:
        if file.text is not None:
            yield file.text, SourceText
        if file.reference is not None:
            yield file.reference, list[int]
        if file.stops is not None:
            yield file.stops, FileStops
    yield from ((ref.digest, Ledger) for ref in snapshot.ledgers)


def encode_run(run: Run) -> bytes:
    snapshot = run.snapshot
    digests = sorted({digest for digest, _ in referenced(snapshot)})
    export = Export(
        FORMAT,
        VERSION,
        run.info,
        snapshot.summary,
        run.findings,
        run.settled,
        snapshot.artifacts,
        snapshot.files,
        snapshot.ledgers,
        {digest: snapshot.blobs.packed(digest) for digest in digests},
        run.explanation,
        run.parents,
    )
    return msgspec.json.encode(export) + b"\n"


def decode_run(data: bytes, name: str, max_inflated: int | None = None) -> Run:
    """Read an export, and check that every value it names is there and has its digest.

    With `max_inflated`, refuse one whose values take more bytes than that when unpacked.
    """
    data = data.removeprefix(codecs.BOM_UTF8)
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise StoreError(f"{name} was saved as UTF-16; write it with `dlcov export -o FILE`")
    try:
        header = msgspec.json.decode(data, type=_Header)
        if header.format != FORMAT:
            raise msgspec.DecodeError(f"its format is {header.format!r}")
        if header.version > VERSION:
            raise StoreError(
                f"{name} was exported by a newer dlcov (version {header.version}; this one"
                f" reads up to {VERSION}): upgrade dlcov"
            )
        export = msgspec.json.decode(data, type=Export)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise StoreError(f"{name} is not a whole run from `dlcov export`: {error}") from error
    blobs = Blobs()
    blobs.held = export.blobs
    snapshot = Snapshot(export.summary, export.artifacts, export.files, export.ledgers, blobs)
    try:
        if max_inflated is not None and sum(map(inflated_size, blobs.held.values())) > max_inflated:
            raise StoreError(f"it unpacks to more than the limit of {max_inflated >> 20} MiB")
        blobs.held = {digest: _checked(blobs, digest) for digest in dict(referenced(snapshot))}
    except StoreError as error:
        raise StoreError(f"{name} is damaged: {error}") from error
    return Run(
        export.run, snapshot, export.findings, export.settled, export.explanation, export.parents
    )


def _checked(blobs: Blobs, digest: str) -> bytes:
    packed = blobs.packed(digest)
    if digest_of(inflate(packed)) != digest:
        raise StoreError(f"the stored value {digest} does not match its digest")
    return packed


def read_export(file: str | os.PathLike[str]) -> Run:
    path = Path(file)
    try:
        if path.stat().st_size > MAX_EXPORT_BYTES:
            raise StoreError(f"{path}: an exported run may hold at most 2 GiB")
        return decode_run(path.read_bytes(), str(path))
    except OSError as error:
        raise StoreError(f"cannot read the exported run {path}: {error.strerror}") from error


def write_export(run: Run, file: str | os.PathLike[str]) -> None:
    write_whole(encode_run(run), Path(file))


def write_whole(data: bytes, path: Path) -> None:
    """Write the file whole, or leave what was there."""
    if path.exists() and not path.is_file():
        path.write_bytes(data)  # A pipe or a device cannot be replaced.
        return
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            partial.write_bytes(data)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise StoreError(f"cannot write {path}: {error.strerror}") from error
