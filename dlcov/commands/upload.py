"""`upload`: send a server exported runs, or those that were kept while it was down."""

from collections.abc import Sequence
from pathlib import Path

from dlcov.commands.import_runs import read_foreign_run
from dlcov.commands.records import open_records
from dlcov.commands.settings import load_settings
from dlcov.errors import DlcovError, ServerError, UsageError
from dlcov.gate.advice import advise
from dlcov.gate.baselines import find_baseline
from dlcov.gate.outcome import judge_against_baseline
from dlcov.model.result import Result
from dlcov.model.run import RunInfo
from dlcov.remote.outbox import Outbox, is_kept_run, read_kept_run
from dlcov.settings import Settings
from dlcov.store.records import Records
from dlcov.text import PathLike, path_text


def upload(files: Sequence[PathLike] = (), settings: Settings | None = None) -> list[RunInfo]:
    """Send exported runs to the server: by default, the runs that a check had to keep."""
    settings = settings or load_settings()
    if settings.server is None:
        raise UsageError("name the server: --server URL, or DLCOV_SERVER")
    sent = []
    with open_records(settings) as records:
        for file in [*map(Path, files)] or Outbox(settings).files():
            if file.is_file() and is_kept_run(file):
                sent.append(_send_kept(file, records))
            else:
                run = read_foreign_run(file)
                run.info.id = records.record(run)
                sent.append(run.info)
    return sent


def send_backlog(records: Records, settings: Settings) -> None:
    """Send earlier runs first, since one of them may be this run's baseline."""
    for file in Outbox(settings).files() if settings.server is not None else ():
        try:
            info = _send_kept(file, records)
            records.warnings.append(f"sent a run that was kept: run {info.id}, {info.status}")
        except FileNotFoundError:
            continue  # Another check has just sent it.
        except DlcovError as error:
            if isinstance(error, ServerError) and not 400 <= (error.status or 0) < 500:
                raise
            records.warnings.append(f"{path_text(file)} is still not uploaded: {error}")


def _send_kept(file: Path, records: Records) -> RunInfo:
    kept = read_kept_run(file)
    if kept.query is not None:
        baseline, accepted = find_baseline(records, kept.settings, kept.query)
        result = Result(kept.run, path_text(file), baseline)
        judge_against_baseline(result, accepted, records, kept.settings, [])
        advise(result, kept.settings, [], [])
    kept.run.info.id = records.record(kept.run)
    file.unlink(missing_ok=True)
    return kept.run.info
