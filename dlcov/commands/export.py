"""`export`: write a recorded run as one file."""

from dlcov.commands.records import load_run, newest_runs, open_records
from dlcov.commands.settings import load_settings
from dlcov.model.run import Run, RunInfo
from dlcov.settings import Settings
from dlcov.store.export import write_export
from dlcov.text import PathLike


def baseline_to_export(settings: Settings) -> Run:
    """Return the series' newest run that can serve as a baseline."""
    with open_records(settings) as records:
        return records.load(newest_runs(records, settings, failed=False)[0].id or 0)


def export(file: PathLike, run: int | None = None, settings: Settings | None = None) -> RunInfo:
    """Write a run to a file: by default, the series' newest that did not fail."""
    settings = settings or load_settings()
    found = baseline_to_export(settings) if run is None else load_run(run, settings)
    write_export(found, file)
    return found.info
