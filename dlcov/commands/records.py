"""Where runs are recorded: in a database, or on a server."""

from contextlib import AbstractContextManager, closing
from dataclasses import replace
from pathlib import Path

from dlcov.commands.settings import load_settings
from dlcov.errors import StoreError, UsageError
from dlcov.gate.baselines import choose_baseline
from dlcov.model.history import NO_PROJECT, RunFilter, projects_of
from dlcov.model.run import BaselineQuery, Run, RunInfo
from dlcov.remote.history import RemoteHistory
from dlcov.settings import Settings
from dlcov.source.git import read_project
from dlcov.source.projects import project_name
from dlcov.store.history import Store
from dlcov.store.records import Records
from dlcov.text import some


class LocalHistory(Store):
    """A database that this process reads itself, and so chooses baselines from."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings.db)
        self.private = self.database.file is not None
        self._by_origin = settings.project is None

    def baseline(self, query: BaselineQuery) -> Run | None:
        number = choose_baseline(self, query, by_origin=self._by_origin)
        return None if number is None else self.load(number)

    def link(self, number: int) -> None:
        """Only a server has pages."""


def open_records(settings: Settings) -> AbstractContextManager[Records]:
    return closing(LocalHistory(settings)) if settings.server is None else open_server(settings)


def open_server(settings: Settings) -> AbstractContextManager[RemoteHistory]:
    if settings.server is None:
        raise UsageError("name the server: --server URL, or DLCOV_SERVER")
    paths = settings.paths if settings.upload_source else None
    return closing(RemoteHistory(settings.server, settings.token, paths))


def load_run(run: int | None = None, settings: Settings | None = None) -> Run:
    """Return a recorded run: by default, the newest of the project's series."""
    settings = settings or load_settings()
    with open_records(settings) as records:
        return records.load(run if run is not None else newest_runs(records, settings)[0].id or 0)


def newest_runs(
    records: Records, settings: Settings, limit: int = 1, *, failed: bool | None = None
) -> list[RunInfo]:
    """Return some of the newest runs of this project's series, or say why there is none."""
    projects: tuple[str, ...] = ()
    if settings.project is not None or not records.private:
        projects = projects_of(
            read_project(Path(settings.paths.root), settings.project), records.private
        )
    series = settings.series
    found = records.recent(series, limit, failed=failed, projects=projects)
    if not found and projects and settings.project is None:
        # The project has not been checked since the history had no projects.
        found = records.recent(series, limit, failed=failed, projects=[NO_PROJECT])
    if found:
        return found
    if failed is False and records.recent(series, 1, projects=projects):
        raise UsageError(f"every run of the series {series!r} failed; name one")
    problem = f"{records.name} has no run of the series {series!r}"
    if others := {run.series for run in records.recent(None, 200, projects=projects)}:
        raise StoreError(f"{problem}; choose a --series from {', '.join(sorted(others))}")
    if named := {run.project for run in records.recent(series, 200) if run.project is not None}:
        raise StoreError(
            f"{problem} in this project; choose a --project from {some(sorted(named), 10)}"
        )
    raise StoreError(f"{problem}; `dlcov check` records one")


def open_recorded(settings: Settings) -> Store:
    """Open the database. With a server set, that is where the runs are likely to be."""
    store = LocalHistory(settings)
    if settings.server is not None and not store.database.exists():
        raise StoreError(
            f"there is no history at {store.database.name}; runs go to {settings.server},"
            " so open that in a browser, or give its database as --db"
        )
    return store


def in_project(which: RunFilter, store: Store, settings: Settings) -> RunFilter:
    """Narrow a filter to the project that the settings name, if they do."""
    if which.projects or settings.project is None:
        return which
    return replace(which, projects=projects_of(project_name(settings.project), store.private))
