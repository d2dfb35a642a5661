"""`show`: a run, laid over one source."""

from pathlib import Path

from dlcov.commands.measure import Measurer
from dlcov.commands.records import load_run
from dlcov.commands.settings import load_settings
from dlcov.commands.workers import open_workers
from dlcov.debugger.marks import list_sources, view_source
from dlcov.errors import UsageError
from dlcov.gate.measurable import require_debug_info
from dlcov.gate.outcome import new_run
from dlcov.model.listing import SourceView
from dlcov.model.run import Run
from dlcov.settings import Settings
from dlcov.source.files import read_source
from dlcov.source.git import read_checkout
from dlcov.source.keys import source_key
from dlcov.text import PathLike, path_text


def show(
    source: PathLike,
    run: int | None = None,
    settings: Settings | None = None,
    *,
    build: PathLike | None = None,
) -> SourceView:
    """Mark a source's lines by a recorded run, by default the newest, or by a build on disk."""
    settings = settings or load_settings()
    found = run_or_build(run, build, settings)
    listings = list_sources(found)
    where = f"run {found.info.id}" if build is None else path_text(build)
    key = source_key(str(source), listings, settings.paths, where)
    return view_source(found.snapshot, listings[key], read_source(settings.paths, key))


def run_or_build(run: int | None, build: PathLike | None, settings: Settings) -> Run:
    if build is None:
        return load_run(run, settings)
    if run is not None:
        raise UsageError("name a run or a build, not both")
    with open_workers(settings) as workers:
        snapshot = Measurer(settings, workers).measure([Path(build)])
    require_debug_info(snapshot, [build])
    checkout = read_checkout(Path(settings.paths.root), settings.default_branch, settings.project)
    return new_run(snapshot, settings.series, path_text(build), checkout)
