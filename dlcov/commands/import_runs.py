"""`import`: add exported runs to a history."""

from collections.abc import Sequence

from dlcov.commands.measure import as_paths
from dlcov.commands.settings import load_settings
from dlcov.model.run import Run, RunInfo, RunStatus
from dlcov.settings import Settings
from dlcov.store.export import read_export
from dlcov.store.history import Store
from dlcov.store.validation import validate_run
from dlcov.text import PathLike, path_text


def read_foreign_run(file: PathLike) -> Run:
    """Read an export for another history, in which its run numbers mean nothing."""
    run = read_export(file)
    validate_run(run, path_text(file))
    run.info.id = run.info.baseline = None
    return run


def import_runs(
    files: PathLike | Sequence[PathLike], settings: Settings | None = None
) -> list[RunInfo]:
    """Add exported runs to the history, each once. If one file is bad, none is added."""
    settings = settings or load_settings()
    paths = as_paths(files)
    # Each is read twice, so that only one is in memory. A pipe can be read only once.
    held = {path: read_foreign_run(path) for path in paths if not path.is_file()}
    created = {path: (held.get(path) or read_foreign_run(path)).info.created for path in paths}
    imported = []
    with Store(settings.db) as store:
        for path in sorted(created, key=created.__getitem__):
            run = held.get(path) or read_foreign_run(path)
            run.info.id = store.record(run)
            if run.info.status is RunStatus.ACCEPTED:
                store.accept(run.info.id, run.info.approval)
            imported.append(run.info)
    return imported
