"""`accept`: make a failed run a baseline, or undo that."""

from datetime import UTC, datetime
from pathlib import Path

from dlcov.commands.records import newest_runs, open_records
from dlcov.commands.settings import load_settings
from dlcov.errors import UsageError
from dlcov.model.run import Approval, Run, RunInfo, RunStatus
from dlcov.remote.messages import MAX_NAME_LENGTH, MAX_REASON_LENGTH
from dlcov.settings import Settings
from dlcov.source.git import read_checkout, read_user
from dlcov.store.records import Records
from dlcov.text import path_text, some

_RUNS_SEARCHED = 1000


def accept(
    run: int | None = None,
    settings: Settings | None = None,
    *,
    reason: str | None = None,
    by: str | None = None,
    undo: bool = False,
) -> Run:
    """Make a failed run a baseline: by default, the caller's own newest run of the series.

    A run that did not fail is one already, and is returned as it is. With `undo`, make an
    accepted run a failed one again.
    """
    settings = settings or load_settings()
    user = path_text(by or read_user(Path(settings.paths.root)))[:MAX_NAME_LENGTH]
    reason = path_text(reason or "").strip() or None
    if reason is not None and (undo or len(reason) > MAX_REASON_LENGTH):
        raise UsageError(
            f"--reason says why a run is accepted, in at most {MAX_REASON_LENGTH:,} characters"
        )
    with open_records(settings) as records:
        number = _own_run(records, settings, undo) if run is None else run
        status = records.load(number).info.status
        if undo and status is not RunStatus.ACCEPTED:
            raise UsageError(f"run {number} is not accepted, so there is nothing to undo")
        if undo:
            records.undo_acceptance(number, user)
        elif status is RunStatus.FAILED:
            records.accept(number, Approval(by=user, reason=reason, at=datetime.now(UTC)))
        return records.load(number)


def _own_run(records: Records, settings: Settings, accepted: bool) -> int:
    """In a history that a team shares, the newest run is likely to be someone else's."""
    runs = newest_runs(records, settings, _RUNS_SEARCHED)
    if accepted:
        runs = [info for info in runs if info.status is RunStatus.ACCEPTED]
    own = runs if records.private else _of_this_checkout(runs, settings)
    if own:
        return own[0].id or 0
    wanted = RunStatus.ACCEPTED if accepted else RunStatus.FAILED
    choices = [
        f"{info.id} ({info.branch or 'no branch'})" for info in runs if info.status is wanted
    ]
    if not choices:
        raise UsageError(f"the series {settings.series!r} has no {wanted} run")
    raise UsageError(
        "no run is of this checkout or of its commit, so give a run's number;"
        f" the newest {wanted} ones are {some(choices, 5)}"
    )


def _of_this_checkout(runs: list[RunInfo], settings: Settings) -> list[RunInfo]:
    checkout = read_checkout(Path(settings.paths.root))
    made_here = [info for info in runs if info.checkout == checkout.identity]
    # A CI job that checked this very commit is ours too, but not a teammate's edits on top of it.
    at_commit = [info for info in runs if checkout.commit and info.commit == checkout.commit]
    return (
        [info for info in made_here if info.commit == checkout.commit]
        or [info for info in at_commit if not info.dirty]
        or [info for info in made_here if info.commit in checkout.ancestors]
    )
