"""`accept` and `export`: acting on one recorded run."""

from dlcov.api.measuring import PathLike
from dlcov.api.recording import Records, open_records
from dlcov.errors import StoreError, UsageError
from dlcov.model.run import Run, RunInfo, RunStatus
from dlcov.settings import Settings, load_settings
from dlcov.store.export import write_export


def load_run(run: int | None = None, settings: Settings | None = None) -> Run:
    """Return a recorded run: by default, the newest of the series."""
    settings = settings or load_settings()
    with open_records(settings) as store:
        return store.load(_newest(store, settings.series) if run is None else run)


def accept(run: int | None = None, settings: Settings | None = None) -> Run:
    """Make a failed run a baseline: by default, the newest run of the series.

    A run that did not fail is one already, and is returned as it is.
    """
    settings = settings or load_settings()
    found = load_run(run, settings)
    if found.info.status is RunStatus.FAILED and found.info.id is not None:
        with open_records(settings) as store:
            store.accept(found.info.id)
        found.info.status = RunStatus.ACCEPTED
    return found


def baseline_to_export(settings: Settings) -> Run:
    """Return the series' newest run that can serve as a baseline."""
    with open_records(settings) as store:
        _newest(store, settings.series)
        info = next(iter(store.recent(settings.series, 1, failed=False)), None)
        if info is None or info.id is None:
            raise UsageError(f"every run of the series {settings.series!r} failed; name one")
        return store.load(info.id)


def export(file: PathLike, run: int | None = None, settings: Settings | None = None) -> RunInfo:
    """Write a run to a file: by default, the series' newest that did not fail."""
    settings = settings or load_settings()
    found = baseline_to_export(settings) if run is None else load_run(run, settings)
    write_export(found, file)
    return found.info


def _newest(store: Records, series: str) -> int:
    info = next(iter(store.recent(series, 1)), None)
    if info is not None and info.id is not None:
        return info.id
    others = sorted({run.series for run in store.recent(None, 200)})
    hint = f"choose a --series from {', '.join(others)}" if others else "`dlcov check` records one"
    raise StoreError(f"{store.name} has no run of the series {series!r}; {hint}")
