"""Reading one source's part of many runs. What the runs share is unpacked once."""

from sqlalchemy import select

from dlcov.errors import UsageError
from dlcov.model.snapshot import Artifact, Contents, Snapshot
from dlcov.store import rows
from dlcov.store.history import Store
from dlcov.store.tables import files, run_file_groups, runs


class RunWalker:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.blobs = store.blobs()
        self._contents: dict[str, Contents] = {}
        self._groups: dict[str, list[Artifact]] = {}

    def outline(self, number: int) -> Snapshot:
        """Return a run's summary and counted artifacts, without its files and ledgers."""
        with self._store.database.reading() as connection:
            digest = connection.scalar(select(runs.c.manifest).where(runs.c.id == number))
            if digest is None:
                raise UsageError(f"{self._store.database.name} has no run {number}")
            rows.preload(connection, self.blobs, [digest])
            manifest = self.blobs.get(digest, rows.Manifest)
            rows.preload(connection, self.blobs, manifest.artifacts)
        snapshot = Snapshot(manifest.summary, blobs=self.blobs)
        for group in manifest.artifacts:
            if group not in self._groups:
                artifacts = self.blobs.get(group, list[Artifact])
                self._groups[group] = [
                    artifact for artifact in artifacts if artifact.counted_in is None
                ]
            snapshot.artifacts += self._groups[group]
        return snapshot

    def units_of(self, artifact: Artifact, file: str | None) -> set[str]:
        """Return the digests of an artifact's units, or none if it does not name this source."""
        if artifact.contents is None:
            return set()
        if artifact.contents not in self._contents:
            self._contents[artifact.contents] = self.blobs.get(artifact.contents, Contents)
        contents = self._contents[artifact.contents]
        if file is not None and file not in contents.sources:
            return set()
        return {ref.digest for ref in contents.units}

    def units_with(self, snapshot: Snapshot, file: str | None) -> set[str]:
        """Return the units that may hold code of a source."""
        return set[str]().union(*(self.units_of(artifact, file) for artifact in snapshot.artifacts))

    def texts(self, number: int, file: str | None = None) -> dict[str, str | None]:
        """Return the digest of the text of one of a run's sources, or of each."""
        query = (
            select(files.c.path, files.c.text)
            .join(run_file_groups, run_file_groups.c.file_group == files.c.file_group)
            .where(run_file_groups.c.run_id == number)
        )
        if file is not None:
            query = query.where(files.c.path == file)
        with self._store.database.reading() as connection:
            return {row.path: row.text for row in connection.execute(query)}
