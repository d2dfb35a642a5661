"""Where runs are recorded: in a database, or on a server."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import Protocol

from dlcov.model.blobs import Blobs
from dlcov.model.run import Acceptance, BaselineQuery, Run, RunInfo
from dlcov.settings import Settings
from dlcov.store.cache import MeasurementCache
from dlcov.store.history import Store


class Records(Protocol):
    """What `check`, `accept` and `export` need of a history. `Store` documents the methods."""

    name: str
    warnings: list[str]

    def close(self) -> None: ...

    def blobs(self) -> Blobs: ...

    def new_cache(self) -> MeasurementCache | None: ...

    def baseline(self, query: BaselineQuery) -> Run | None: ...

    def acceptances(self, series: str, scope: str, settled: list[str]) -> list[Acceptance]: ...

    def recent(
        self, series: str | None, limit: int, *, failed: bool | None = None
    ) -> list[RunInfo]: ...

    def load(self, number: int) -> Run: ...

    def accept(self, number: int) -> None: ...

    def record(self, run: Run, cache: MeasurementCache | None = None) -> int: ...


@contextmanager
def open_records(settings: Settings) -> Iterator[Records]:
    records: Records
    if settings.server is None:
        records = Store(settings.db)
    else:
        from dlcov.api.source_files import read_recorded_source
        from dlcov.remote.history import RemoteHistory

        read = partial(read_recorded_source, settings.paths) if settings.upload_source else None
        records = RemoteHistory(settings.server, settings.token, read)
    with closing(records):
        yield records
