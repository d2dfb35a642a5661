"""Runs that a server could not take, kept on disk for a later upload."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Raw, Struct

from dlcov.errors import StoreError
from dlcov.model.run import BaselineQuery, Run
from dlcov.settings import Settings
from dlcov.store.database import make_directory
from dlcov.store.export import decode_run, encode_run, write_whole

FORMAT = "dlcov-kept-run"
VERSION = 1


@dataclass
class KeptRun:
    run: Run
    #: Set if the run never met its baseline. It must before it is stored, or a regression
    #: would become the next baseline.
    query: BaselineQuery | None
    settings: Settings
    #: The text of its sources, by digest. They may be edited or gone by the time of the upload.
    sources: dict[str, bytes] = field(default_factory=dict)


class _File(Struct):
    format: str
    version: int
    query: BaselineQuery | None
    gate: dict[str, Any]
    run: Raw
    sources: dict[str, bytes] = {}


class Outbox:
    def __init__(self, settings: Settings) -> None:
        beside = Path(settings.paths.root, Settings().db) if "://" in settings.db else settings.db
        self.directory = Path(beside).parent / "pending"

    def keep(self, kept: KeptRun) -> Path:
        info = kept.run.info
        gate = kept.settings.of_the_verdict()
        content = _File(FORMAT, VERSION, kept.query, gate, Raw(encode_run(kept.run)), kept.sources)
        file = self.directory / f"{info.created:%Y%m%dT%H%M%S%f}-{info.uuid}.run"
        make_directory(self.directory.parent)
        write_whole(msgspec.json.encode(content), file)
        return file

    def files(self) -> list[Path]:
        """Oldest first."""
        return sorted(self.directory.glob("[0-9]*.run"))


def is_kept_run(file: Path) -> bool:
    with file.open("rb") as stream:
        return FORMAT.encode() in stream.read(64)


def read_kept_run(file: Path) -> KeptRun:
    try:
        content = msgspec.json.decode(file.read_bytes(), type=_File)
        if content.version > VERSION:
            raise StoreError(f"{file} was kept by a newer dlcov: upgrade dlcov")
        settings = Settings.from_verdict(content.gate)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise StoreError(f"{file} is damaged: {error}") from error
    run = decode_run(bytes(content.run), str(file))
    return KeptRun(run, content.query, settings, content.sources)
