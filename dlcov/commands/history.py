"""`history`: how the build, a file, a function, a pass or a line fared over the recorded runs."""

from pathlib import Path

from dlcov.commands.records import in_project, open_recorded
from dlcov.commands.settings import load_settings
from dlcov.model.history import History, LineHistory, RunFilter, Subject
from dlcov.settings import Settings
from dlcov.source.files import read_source
from dlcov.source.git import read_checkout
from dlcov.source.text import hash_source
from dlcov.store import trends
from dlcov.text import some
from dlcov.trends.figures import find_file, read_history
from dlcov.trends.line import track_line


def history(
    which: RunFilter | None = None,
    settings: Settings | None = None,
    *,
    file: str | None = None,
    function: str | None = None,
    pass_name: str | None = None,
) -> History:
    """Return trends, drift and past findings: by default, for the build in the newest 50 runs."""
    settings = settings or load_settings()
    with open_recorded(settings) as store:
        subject = Subject(file, function, pass_name)
        return read_history(
            store, in_project(which or RunFilter(), store, settings), subject, settings.paths
        )


def describe_contents(settings: Settings) -> str:
    """Say what there is, for someone whose filter matched nothing."""
    with open_recorded(settings) as store:
        series = trends.known_series(store)
    if not series:
        return f"{store.name} holds no run; `dlcov check` records one."
    return f"{store.name} holds the series {some(series, 10)}."


def line_history(
    file: str, line: int, which: RunFilter | None = None, settings: Settings | None = None
) -> LineHistory:
    """Find where a line, numbered as in today's source, stopped taking a breakpoint."""
    settings = settings or load_settings()
    with open_recorded(settings) as store:
        which = in_project(which or RunFilter(series=settings.series), store, settings)
        key = find_file(store, file, settings.paths, which.projects)
        root = Path(settings.paths.root)
        checkout = read_checkout(root, settings.default_branch, settings.project)
        data = read_source(settings.paths, key)
        today = None if data is None else hash_source(data, key)
        return track_line(store, key, line, which, checkout, today)
