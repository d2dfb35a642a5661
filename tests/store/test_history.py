from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import create_engine, func, inspect, select, text

from dlcov.errors import StoreError, UsageError
from dlcov.model.finding import Finding, LineLoss
from dlcov.model.run import RunStatus
from dlcov.store import rows, tables
from dlcov.store.cache import KEPT_RUNS, MeasurementCache
from dlcov.store.database import Database, run_migrations
from dlcov.store.history import Store
from tests.store.runs import make_run, whole


def count(store, table):
    with store.database.reading() as connection:
        return connection.scalar(select(func.count()).select_from(table))


def test_a_run_comes_back_whole(store):
    run = make_run(RunStatus.FAILED, files=40, commit="c1", branch="'; DROP TABLE runs; --")
    loss = LineLoss("f0.c", 4_000_000_000, "f<é>", 7)
    run.findings = [Finding(id="x", rule="lost-lines", fails=True, message="m", losses=[loss])]
    run.settled = ["earlier"]
    run.info.id = store.record(run)
    assert whole(store.load(run.info.id)) == whole(run)
    with pytest.raises(UsageError, match="no run 99"):
        store.load(99)


def test_the_migrations_make_the_tables_that_the_code_declares(store):
    store.record(make_run())
    with store.database.reading() as connection:
        context = MigrationContext.configure(
            connection, opts={"version_table": tables.VERSION_TABLE}
        )
        assert context.get_current_revision() == tables.REVISION
        assert compare_metadata(context, tables.metadata) == []
        assert connection.scalar(text("SELECT sum(lines) FROM run_files WHERE run_id = 1")) == 40


def test_a_new_file_has_the_schema_that_the_migrations_make(tmp_path):
    def schema(connection):
        found = inspect(connection)
        definitions = dict(connection.exec_driver_sql("SELECT name, sql FROM sqlite_master").all())
        return {
            name: (
                [str(column) for column in found.get_columns(name)],
                found.get_pk_constraint(name)["constrained_columns"],
                sorted(str(index | {"name": ""}) for index in found.get_indexes(name)),
                found.get_foreign_keys(name),
                "WITHOUT ROWID" in definitions[name],
            )
            for name in found.get_table_names()
        }, {name: found.get_view_definition(name) for name in found.get_view_names()}

    with create_engine(f"sqlite:///{tmp_path}/migrated.db").begin() as connection:
        run_migrations(connection)
        migrated = schema(connection)
    with closing(Database(tmp_path / "new.db")) as database, database.writing() as connection:
        assert schema(connection) == migrated


def test_a_run_that_changes_one_file_adds_little(store):
    store.record(make_run(files=300))
    blobs, files = count(store, tables.blobs), count(store, tables.files)
    store.record(make_run(files=300, edited=["f7"]))
    # Its text and unit, and the contents, artifact list and manifest that lead to them.
    assert count(store, tables.blobs) - blobs == 5
    assert count(store, tables.files) - files < 60


def test_a_run_is_stored_once(store):
    run = make_run()
    assert store.record(run) == store.record(run)
    assert count(store, tables.runs) == 1


def test_a_run_is_one_transaction(store, monkeypatch):
    store.record(make_run())

    def fail(*_):
        raise StoreError("full")

    monkeypatch.setattr(rows, "_write_pass_figures", fail)
    with pytest.raises(StoreError):
        store.record(make_run(files=9))
    assert (count(store, tables.runs), count(store, tables.files)) == (1, 2)


def test_writers_that_start_together_on_an_empty_database_lose_nothing(database):
    def record(number):
        with Store(database) as store:
            return store.record(make_run(files=number))

    with ThreadPoolExecutor(8) as pool:
        numbers = list(pool.map(record, range(1, 9)))
    with Store(database) as store:
        assert [len(list(store.load(number).snapshot.units())) for number in numbers] == list(
            range(1, 9)
        )


def test_the_cache_keeps_what_runs_use_and_drops_the_rest(store):
    cache = MeasurementCache(store.database)
    cache.save("used", b"1")
    cache.save("unused", b"2")
    store.record(make_run(), cache)
    for _ in range(2 * KEPT_RUNS):
        cache = MeasurementCache(store.database)
        assert cache.load(["used"]) == {"used": b"1"}
        store.record(make_run(), cache)
    assert MeasurementCache(store.database).load(["unused"]) == {}


def test_a_newer_schema_is_refused(store, database):
    store.record(make_run())
    with store.database.writing() as connection:
        connection.execute(text("UPDATE dlcov_version SET version_num = '9999'"))
    with Store(database) as again, pytest.raises(StoreError, match="newer dlcov"):
        again.record(make_run())
    assert count(store, tables.runs) == 1
