"""What the commands need of a history, whether it is a database or a server."""

from typing import Protocol

from dlcov.model.blobs import Blobs
from dlcov.model.run import Acceptance, BaselineQuery, Run, RunInfo
from dlcov.store.cache import MeasurementCache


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
