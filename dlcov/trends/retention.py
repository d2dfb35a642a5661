"""Which runs pruning must keep."""

from collections.abc import Sequence

from dlcov.gate.baselines import settled_by
from dlcov.model.run import RunInfo, RunStatus
from dlcov.store.history import Store


def needed_runs(store: Store, mainline: Sequence[str], given_up: str | None) -> set[int | None]:
    """Return the newest baselines, and the accepted runs that can still excuse a finding."""
    infos = [info for info in store.list_runs() if info.status is not RunStatus.FAILED]
    infos = [
        info for info in infos if info.branch in mainline or not given_up or info.branch != given_up
    ]
    baselines: dict[tuple[str, str, bool], RunInfo] = {}
    for info in infos:
        if not info.dirty:
            baselines.setdefault((info.series, info.scope, info.branch in mainline), info)
    settled: dict[tuple[str, str], list[str]] = {}
    for (series, scope, _), info in sorted(baselines.items()):
        # The default branch's comes last, and wins.
        settled[series, scope] = settled_by(store.load(info.id or 0))
    accepted = [
        info
        for info in infos
        if info.status is RunStatus.ACCEPTED
        and info.uuid not in settled.get((info.series, info.scope), ())
    ]
    return {info.id for info in [*baselines.values(), *accepted]}
