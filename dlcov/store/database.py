"""Connections: opening a history, refusing what is not one, migrating, and transactions."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import resources
from pathlib import Path
from typing import Any

from sqlalchemy import (
    URL,
    Column,
    Connection,
    Engine,
    MetaData,
    String,
    Table,
    column,
    create_engine,
    event,
    func,
    inspect,
    make_url,
    select,
    table,
)
from sqlalchemy.exc import ArgumentError, DBAPIError, SQLAlchemyError

from dlcov.errors import StoreError, UsageError
from dlcov.store.tables import REVISION, RUN_FILES_VIEW, VERSION_TABLE, metadata

_LOCK_WAIT_SECONDS = 300
_WRITE_LOCK = int.from_bytes(b"dlcov")
_SQLITE_MAGIC = b"SQLite format 3\0"
# Alembic keeps the running migration in a module global.
_migrating = threading.Lock()


class Database:
    """A SQLite file or a PostgreSQL database. Nothing is created before the first write."""

    def __init__(self, location: str | os.PathLike[str]) -> None:
        url = _url(os.fspath(location))
        self.file = Path(url.database or "") if url.get_backend_name() == "sqlite" else None
        public = url.difference_update_query(["password", "sslpassword"])
        self.name = str(self.file or public.render_as_string(hide_password=True))
        self._engine = _sqlite_engine(url) if self.file else _server_engine(url)
        self._current = False

    def close(self) -> None:
        self._engine.dispose()

    def exists(self) -> bool:
        """Tell whether there is a history. An older one is migrated; a foreign one is refused."""
        if self._current:
            return True
        if self.file is not None and not _holds_sqlite(self.file):
            return False
        with self._transaction(writing=False) as connection:
            revision = self._revision(connection)
        if revision not in (None, REVISION):
            with self._transaction(writing=True) as connection:
                self._migrate(connection)
        self._current = revision is not None
        return self._current

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        if not self.exists():
            raise StoreError(f"there is no history at {self.name}; `dlcov check` starts one")
        with self._transaction(writing=False) as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """Give one transaction. Writers take turns, so what one reads stays true until it ends."""
        if not self.exists() and self.file is not None:
            make_directory(self.file.parent)
        with self._transaction(writing=True) as connection:
            if not self._current:
                self._migrate(connection)
            yield connection
        self._current = True

    def compact(self) -> None:
        """Give the space of deleted rows back. PostgreSQL reuses it by itself."""
        if self.file is not None:
            with self._engine.connect() as connection, suppress(DBAPIError):
                connection.exec_driver_sql("VACUUM")  # It may lack room; nothing is lost then.

    @contextmanager
    def _transaction(self, writing: bool) -> Iterator[Connection]:
        try:
            with self._engine.begin() as connection:
                if self.file is not None:
                    connection.exec_driver_sql("BEGIN IMMEDIATE" if writing else "BEGIN")
                elif writing:
                    connection.execute(select(func.pg_advisory_xact_lock(_WRITE_LOCK)))
                yield connection
        except SQLAlchemyError as error:
            cause = error.orig if isinstance(error, DBAPIError) else error
            verb = "write" if writing else "read"
            raise StoreError(f"cannot {verb} the history {self.name}: {cause}".strip()) from error

    def _revision(self, connection: Connection) -> str | None:
        names = set(inspect(connection).get_table_names())
        if VERSION_TABLE in names:
            query = select(column("version_num", String)).select_from(table(VERSION_TABLE))
            revision = str(connection.scalar(query))
            # Revisions are numbered, so one from the future is known without Alembic.
            if not (revision.isdigit() and int(revision) <= int(REVISION)):
                raise StoreError(
                    f"{self.name} was written by a newer dlcov (schema {revision}; this one"
                    f" reads up to {REVISION}). It was left untouched: upgrade dlcov"
                )
            return revision
        # A server's database may be shared with other programs; a file is ours alone.
        if names and (self.file is not None or names & set(metadata.tables)):
            raise _foreign(self.name)
        return None

    def _migrate(self, connection: Connection) -> None:
        revision = self._revision(connection)
        if revision is None and self.file is not None:
            _create_tables(connection)
        elif revision != REVISION:
            run_migrations(connection)


def run_migrations(connection: Connection) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    scripts = str(resources.files("dlcov.migrations"))
    config.set_main_option("script_location", scripts.replace("%", "%%"))
    with _migrating:
        command.upgrade(config, "head")


def _create_tables(connection: Connection) -> None:
    """Make what the migrations would. CI often starts a new file, and Alembic is slow to import."""
    metadata.create_all(connection, checkfirst=False)
    connection.exec_driver_sql(RUN_FILES_VIEW)
    version = Table(VERSION_TABLE, MetaData(), Column("version_num", String(32), primary_key=True))
    version.create(connection)
    connection.execute(version.insert().values(version_num=REVISION))


def _foreign(name: object) -> StoreError:
    return StoreError(f"{name} is not a dlcov history. It was left untouched: choose another --db")


def _holds_sqlite(file: Path) -> bool:
    """Tell a SQLite file from a missing or empty one. SQLite would overwrite a very short file."""
    if not file.exists():
        return False
    if not file.is_file():
        raise _foreign(file)
    # Closing a file drops this process's locks on it, so only a short one is opened here.
    size = file.stat().st_size
    if 0 < size < 512 and not file.read_bytes().startswith(_SQLITE_MAGIC):
        raise _foreign(file)
    return size > 0


def make_directory(directory: Path) -> None:
    try:
        directory.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise StoreError(
            f"cannot make {directory} for the history: {error.strerror}; choose another --db"
        ) from error
    if directory.name == ".dlcov" and not (directory / ".gitignore").exists():
        (directory / ".gitignore").write_text("*\n")


def _url(location: str) -> URL:
    if "://" not in location:
        return URL.create("sqlite", database=os.path.abspath(location))
    try:
        url = make_url(location)
    except (ArgumentError, ValueError) as error:
        raise UsageError("--db is neither a path nor a valid database URL") from error
    if url.drivername in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() == "postgresql":
        return url
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        return url
    raise UsageError(f"--db takes a file or a postgresql:// URL, not {url.render_as_string()}")


def _sqlite_engine(url: URL) -> Engine:
    # With no isolation level the driver leaves BEGIN to us, so migrations are atomic too.
    arguments = {"timeout": _LOCK_WAIT_SECONDS, "isolation_level": None}
    engine = create_engine(url, connect_args=arguments, max_overflow=-1)

    @event.listens_for(engine, "connect")
    def enforce_foreign_keys(connection: Any, _record: object) -> None:
        connection.execute("PRAGMA foreign_keys = ON")

    return engine


def _server_engine(url: URL) -> Engine:
    if "connect_timeout" not in url.query:
        url = url.update_query_dict({"connect_timeout": "10"})
    try:
        return create_engine(url, pool_pre_ping=True, pool_timeout=_LOCK_WAIT_SECONDS)
    except (ImportError, ArgumentError) as error:
        raise StoreError(f"PostgreSQL needs dlcov's `postgres` extra: {error}") from error
