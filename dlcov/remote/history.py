"""A server's history, with the same methods as a Store."""

from collections.abc import Callable
from http import HTTPStatus
from typing import TypeVar

import msgspec

from dlcov.errors import ServerError, UsageError
from dlcov.model.blobs import Blobs
from dlcov.model.run import Acceptance, BaselineQuery, Run, RunInfo
from dlcov.model.snapshot import SourceFile
from dlcov.remote.connection import Connection
from dlcov.remote.messages import AcceptanceQuery, Choice, Receipt, RunQuery, SourceTexts
from dlcov.store.export import decode_run, encode_run

T = TypeVar("T")
SourceReader = Callable[[SourceFile], bytes | None]

#: Sources are sent in requests of about this size. A larger source is not sent.
_SOURCE_BATCH_BYTES = 4 * 2**20


class RemoteHistory:
    def __init__(self, url: str, token: str | None, read: SourceReader | None = None) -> None:
        """With `read`, a recorded run's source text is sent too, for the server's pages."""
        self._connection = Connection(url, token)
        self._read = read
        self.name = self._connection.url
        self.warnings: list[str] = []

    def close(self) -> None:
        pass

    def blobs(self) -> Blobs:
        return Blobs()

    def new_cache(self) -> None:
        """Measurements are not cached: fetching them would take longer than making them."""

    def baseline(self, query: BaselineQuery) -> Run | None:
        chosen = self._ask("/baseline", query, Choice)
        return None if chosen.run is None else self.load(chosen.run)

    def acceptances(self, series: str, scope: str, settled: list[str]) -> list[Acceptance]:
        return self._ask("/acceptances", AcceptanceQuery(series, scope, settled), list[Acceptance])

    def recent(
        self, series: str | None, limit: int, *, failed: bool | None = None
    ) -> list[RunInfo]:
        return self._ask("/recent", RunQuery(series, failed, limit), list[RunInfo])

    def load(self, number: int) -> Run:
        try:
            data = self._connection.request(f"/runs/{number}/export", upload=True)
        except ServerError as error:
            if error.status == HTTPStatus.NOT_FOUND:
                raise UsageError(f"{self.name} has no run {number}") from error
            raise
        return decode_run(data, f"run {number} of {self.name}")

    def accept(self, number: int) -> None:
        self._connection.request(f"/runs/{number}/accept", b"")

    def record(self, run: Run, cache: object = None) -> int:
        answer = self._connection.request("/runs", encode_run(run), upload=True)
        receipt = self._decode(answer, Receipt)
        wanted = set(receipt.wanted_sources)
        try:
            self._send_sources([file for file in run.snapshot.files if file.text in wanted])
        except ServerError as error:
            self.warnings.append(f"the run is recorded, but its pages lack source text: {error}")
        return receipt.run

    def _send_sources(self, files: list[SourceFile]) -> None:
        batches: list[list[bytes]] = []
        room = 0
        for text in filter(None, map(self._read, files) if self._read else ()):
            if len(text) > _SOURCE_BATCH_BYTES:
                continue
            if len(text) > room:
                batches.append([])
                room = _SOURCE_BATCH_BYTES
            batches[-1].append(text)
            room -= len(text)
        for batch in batches:
            self._connection.request(
                "/sources", msgspec.json.encode(SourceTexts(batch)), upload=True
            )

    def _ask(self, path: str, question: object, kind: type[T]) -> T:
        return self._decode(self._connection.request(path, msgspec.json.encode(question)), kind)

    def _decode(self, answer: bytes, kind: type[T]) -> T:
        try:
            return msgspec.json.decode(answer, type=kind)
        except (msgspec.DecodeError, UnicodeError) as error:
            raise ServerError(
                f"{self.name} does not answer as dlcov serve does: {error}"
            ) from error
