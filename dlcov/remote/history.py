"""A server's history, with the same methods as a Store."""

from collections.abc import Container, Mapping, Sequence
from http import HTTPStatus
from typing import TypeVar

import msgspec

from dlcov.errors import ServerError, UsageError
from dlcov.model.blobs import Blobs
from dlcov.model.paths import SourcePaths
from dlcov.model.run import Acceptance, AcceptanceQuery, Approval, BaselineQuery, Run, RunInfo
from dlcov.model.snapshot import Snapshot
from dlcov.remote.messages import Choice, Receipt, RunQuery, Signature, SourceTexts
from dlcov.source.files import read_recorded_source
from dlcov.store.export import decode_run, encode_run

T = TypeVar("T")

#: Sources are sent in requests of about this size. A larger source is not sent.
_SOURCE_BATCH_BYTES = 4 * 2**20


def texts_to_upload(
    snapshot: Snapshot, paths: SourcePaths, wanted: Container[str]
) -> dict[str, bytes]:
    """Read those of a run's sources whose digests are wanted."""
    texts = {}
    for file in snapshot.files:
        if file.text is not None and file.text in wanted:
            text = read_recorded_source(paths, file)
            if text and len(text) <= _SOURCE_BATCH_BYTES:
                texts[file.text] = text
    return texts


class RemoteHistory:
    private = False

    def __init__(self, url: str, token: str | None, paths: SourcePaths | None = None) -> None:
        """With `paths`, a recorded run's source text is sent too, for the server's pages."""
        from dlcov.remote.connection import Connection  # A local check needs no HTTP library.

        self._connection = Connection(url, token)
        self._paths = paths
        self.name = self._connection.url
        self.warnings: list[str] = []

    def close(self) -> None:
        self._connection.close()

    def blobs(self) -> Blobs:
        return Blobs()

    def new_cache(self) -> None:
        """Measurements are not cached: fetching them would take longer than making them."""

    def baseline(self, query: BaselineQuery) -> Run | None:
        chosen = self._ask("/baseline", query, Choice)
        if chosen.run is None:
            return None
        if query.project is None and not query.ancestors:
            self.warnings.append(
                f"without git or --project, nothing says that run {chosen.run} is of this project;"
                " if the server holds several, name yours"
            )
        return self.load(chosen.run)

    def acceptances(self, query: AcceptanceQuery) -> list[Acceptance]:
        return self._ask("/acceptances", query, list[Acceptance])

    def recent(
        self,
        series: str | None,
        limit: int,
        *,
        failed: bool | None = None,
        projects: Sequence[str] = (),
    ) -> list[RunInfo]:
        return self._ask("/recent", RunQuery(series, failed, limit, list(projects)), list[RunInfo])

    def link(self, number: int) -> str:
        return f"{self.name}/runs/{number}/"

    def load(self, number: int) -> Run:
        try:
            data = self._connection.request(f"/runs/{number}/export", upload=True)
        except ServerError as error:
            if error.status == HTTPStatus.NOT_FOUND:
                raise UsageError(f"{self.name} has no run {number}") from error
            raise
        return decode_run(data, f"run {number} of {self.name}")

    def accept(self, number: int, approval: Approval | None = None) -> None:
        signature = Signature() if approval is None else Signature(approval.by, approval.reason)
        self._connection.request(f"/runs/{number}/accept", msgspec.json.encode(signature))

    def undo_acceptance(self, number: int, by: str) -> None:
        self._connection.request(f"/runs/{number}/undo-accept", msgspec.json.encode(Signature(by)))

    def record(
        self, run: Run, cache: object = None, *, sources: Mapping[str, bytes] | None = None
    ) -> int:
        """`sources` are texts that were kept with the run, by digest, in place of the files."""
        answer = self._connection.request("/runs", encode_run(run), upload=True)
        receipt = self._decode(answer, Receipt)
        if self._paths is not None:
            kept, wanted = sources or {}, set(receipt.wanted_sources)
            on_disk = texts_to_upload(run.snapshot, self._paths, wanted - kept.keys())
            texts = [*(kept[digest] for digest in wanted & kept.keys()), *on_disk.values()]
            try:
                self._send_sources(texts)
            except ServerError as error:
                self.warnings.append(
                    f"the run is recorded, but its pages lack source text: {error}"
                )
        return receipt.run

    def _send_sources(self, texts: list[bytes]) -> None:
        batches: list[list[bytes]] = []
        room = 0
        for text in texts:
            if len(text) > room:
                batches.append([])
                room = _SOURCE_BATCH_BYTES
            batches[-1].append(text)
            room -= len(text)
        for batch in batches:
            body = msgspec.json.encode(SourceTexts(batch))
            self._connection.request("/sources", body, upload=True)

    def _ask(self, path: str, question: object, kind: type[T]) -> T:
        return self._decode(self._connection.request(path, msgspec.json.encode(question)), kind)

    def _decode(self, answer: bytes, kind: type[T]) -> T:
        try:
            return msgspec.json.decode(answer, type=kind)
        except (msgspec.DecodeError, UnicodeError) as error:
            raise ServerError(
                f"{self.name} does not answer as dlcov serve does: {error}"
            ) from error
