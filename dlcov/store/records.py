"""What the commands need of a history, whether it is a database or a server."""

from collections.abc import Sequence
from typing import Protocol

from dlcov.model.blobs import Blobs
from dlcov.model.run import Acceptance, AcceptanceQuery, Approval, BaselineQuery, Run, RunInfo
from dlcov.store.cache import MeasurementCache


class Records(Protocol):
    """What `check`, `accept` and `export` need of a history. `Store` documents the methods."""

    name: str
    warnings: list[str]
    #: It is a file on this machine, rather than a server or a database that a team shares.
    private: bool

    def close(self) -> None: ...

    def blobs(self) -> Blobs: ...

    def new_cache(self) -> MeasurementCache | None: ...

    def baseline(self, query: BaselineQuery) -> Run | None: ...

    def acceptances(self, query: AcceptanceQuery) -> list[Acceptance]: ...

    def recent(
        self,
        series: str | None,
        limit: int,
        *,
        failed: bool | None = None,
        projects: Sequence[str] = (),
    ) -> list[RunInfo]: ...

    def link(self, number: int) -> str | None:
        """Return the address of a run's page, if it has one."""

    def load(self, number: int) -> Run: ...

    def accept(self, number: int, approval: Approval | None = None) -> None: ...

    def undo_acceptance(self, number: int, by: str) -> None: ...

    def record(self, run: Run, cache: MeasurementCache | None = None) -> int: ...
