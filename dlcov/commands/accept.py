"""`accept`: make a failed run a baseline."""

from dlcov.commands.records import load_run, open_records
from dlcov.commands.settings import load_settings
from dlcov.model.run import Run, RunStatus
from dlcov.settings import Settings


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
