"""The full text of sources, which a server keeps for its pages. A run itself holds only hashes."""

import zstandard
from sqlalchemy import insert, select

from dlcov.model.blobs import inflate
from dlcov.model.snapshot import Snapshot
from dlcov.store.history import Store
from dlcov.store.rows import absent
from dlcov.store.tables import files, sources


def shown_sources(snapshot: Snapshot) -> set[str]:
    """Return the digests of the texts that a run's pages show."""
    return {
        file.text for file in snapshot.files if file.text and (file.totals.lines or file.reference)
    }


def lacking_sources(store: Store, digests: set[str]) -> list[str]:
    with store.database.reading() as connection:
        return absent(connection, sources.c.text, digests)


def named_by_runs(store: Store, digests: list[str]) -> set[str]:
    with store.database.reading() as connection:
        return set(digests).difference(absent(connection, files.c.text, digests))


def save_sources(store: Store, texts: dict[str, bytes]) -> None:
    """Keep each text under the digest of its line hashes, which the caller has checked."""
    packed = {digest: zstandard.compress(text) for digest, text in texts.items()}
    with store.database.writing() as connection:
        for digest in absent(connection, sources.c.text, packed):
            connection.execute(insert(sources).values(text=digest, data=packed[digest]))


def load_source(store: Store, digest: str) -> bytes | None:
    with store.database.reading() as connection:
        packed = connection.scalar(select(sources.c.data).where(sources.c.text == digest))
    return None if packed is None else inflate(packed)
