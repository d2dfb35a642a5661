"""Where runs are recorded: in a database, or on a server."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial

from dlcov.commands.settings import load_settings
from dlcov.errors import StoreError
from dlcov.gate.baselines import choose_baseline
from dlcov.model.run import BaselineQuery, Run
from dlcov.settings import Settings
from dlcov.store.history import Store
from dlcov.store.records import Records


class LocalHistory(Store):
    """A database that this process reads itself, and so chooses baselines from."""

    def baseline(self, query: BaselineQuery) -> Run | None:
        number = choose_baseline(self, query)
        return None if number is None else self.load(number)


@contextmanager
def open_records(settings: Settings) -> Iterator[Records]:
    records: Records
    if settings.server is None:
        records = LocalHistory(settings.db)
    else:
        from dlcov.remote.history import RemoteHistory
        from dlcov.source.files import read_recorded_source

        read = partial(read_recorded_source, settings.paths) if settings.upload_source else None
        records = RemoteHistory(settings.server, settings.token, read)
    with closing(records):
        yield records


def load_run(run: int | None = None, settings: Settings | None = None) -> Run:
    """Return a recorded run: by default, the newest of the series."""
    settings = settings or load_settings()
    with open_records(settings) as store:
        return store.load(newest_run(store, settings.series) if run is None else run)


def newest_run(store: Records, series: str) -> int:
    info = next(iter(store.recent(series, 1)), None)
    if info is not None and info.id is not None:
        return info.id
    others = sorted({run.series for run in store.recent(None, 200)})
    hint = f"choose a --series from {', '.join(others)}" if others else "`dlcov check` records one"
    raise StoreError(f"{store.name} has no run of the series {series!r}; {hint}")


def open_recorded(settings: Settings) -> Store:
    """Open the database. With a server set, that is where the runs are likely to be."""
    store = Store(settings.db)
    if settings.server is not None and not store.database.exists():
        raise StoreError(
            f"there is no history at {store.database.name}; runs go to {settings.server},"
            " so open that in a browser, or give its database as --db"
        )
    return store
