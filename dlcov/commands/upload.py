"""`upload`: send a server exported runs, or those that were kept while it was down."""

from collections.abc import Sequence
from pathlib import Path

from dlcov.commands.import_runs import read_foreign_run
from dlcov.commands.judging import judge_against_baseline
from dlcov.commands.records import open_server
from dlcov.commands.settings import load_settings
from dlcov.errors import DlcovError, ServerError
from dlcov.gate.baselines import find_acceptances, find_baseline
from dlcov.model.commits import nearest_commits
from dlcov.model.result import Result
from dlcov.model.run import BaselineQuery, Run, RunInfo
from dlcov.remote.history import RemoteHistory, texts_to_upload
from dlcov.remote.outbox import KeptRun, Outbox, is_kept_run, read_kept_run
from dlcov.settings import Settings
from dlcov.source.git import read_parents
from dlcov.store.sources import shown_sources
from dlcov.text import PathLike, path_text


def upload(files: Sequence[PathLike] = (), settings: Settings | None = None) -> list[RunInfo]:
    """Send exported runs to the server: by default, the runs that a check had to keep."""
    settings = settings or load_settings()
    sent = []
    with open_server(settings) as server:
        for file in [*map(Path, files)] or Outbox(settings).files():
            if file.is_file() and is_kept_run(file):
                sent.append(_send_kept(file, server))
            else:
                run = read_foreign_run(file)
                if run.info.commit is not None and not run.parents:
                    graph = read_parents(Path(settings.paths.root), run.info.commit)
                    run.parents = nearest_commits(graph)
                run.info.id = server.record(run)
                sent.append(run.info)
    return sent


def keep_for_later(run: Run, query: BaselineQuery | None, settings: Settings) -> Path:
    """Keep a run that the server did not take. Give the query if it has not met its baseline."""
    wanted = shown_sources(run.snapshot) if settings.upload_source else set()
    sources = texts_to_upload(run.snapshot, settings.paths, wanted)
    return Outbox(settings).keep(KeptRun(run, query, settings, sources))


def send_backlog(server: RemoteHistory, settings: Settings) -> None:
    """Send earlier runs first, since one of them may be this run's baseline."""
    for file in Outbox(settings).files():
        try:
            info = _send_kept(file, server)
            server.warnings.append(f"sent a run that was kept: run {info.id}, {info.status}")
        except FileNotFoundError:
            continue  # Another check has just sent it.
        except DlcovError as error:
            if isinstance(error, ServerError) and not 400 <= (error.status or 0) < 500:
                raise
            server.warnings.append(f"{path_text(file)} is still not uploaded: {error}")


def _send_kept(file: Path, server: RemoteHistory) -> RunInfo:
    kept = read_kept_run(file)
    if kept.query is not None:
        baseline = find_baseline(server, kept.settings, kept.query)
        accepted = find_acceptances(server, kept.query, baseline)
        result = Result(kept.run, path_text(file), baseline)
        judge_against_baseline(result, accepted, server, kept.settings, [])
    kept.run.info.id = server.record(kept.run, sources=kept.sources)
    file.unlink(missing_ok=True)
    return kept.run.info
