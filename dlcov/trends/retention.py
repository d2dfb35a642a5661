"""Which runs pruning must keep: those that a later check would be compared with."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import islice

from dlcov.gate.baselines import nearest_run, settled_by, stands_for_its_commit
from dlcov.model.commits import NEAR_COMMITS, Parents, by_preference, leading_up_to, reachable
from dlcov.model.counts import DEFINITIONS
from dlcov.model.run import BaselineQuery, RunInfo, RunStatus
from dlcov.source.git import Branch
from dlcov.store.history import Store
from dlcov.store.run_keys import RunKey, unfailed_runs

#: Where git cannot say which branches exist, one that was checked this recently counts as open.
OPEN_FOR = timedelta(days=30)


@dataclass(frozen=True)
class Clone:
    """What git knows where the pruning runs. Away from a checkout, only the default branch."""

    default_branches: Sequence[str]
    branches: Sequence[Branch]
    parents: Parents


def needed_runs(store: Store, clone: Clone, given_up: str | None) -> set[int | None]:
    """Return every open branch's baseline, and the accepted runs that can still excuse a finding.

    The runs of the branch `given_up` are not needed, unless it is the default branch.
    """
    if given_up in clone.default_branches:
        given_up = None
    tracks: dict[tuple[str | None, str, str], list[RunInfo]] = defaultdict(list)
    for info in store.list_runs():
        if given_up is None or info.branch != given_up:
            tracks[info.project, info.series, info.scope].append(info)
    graphs = {project: store.parents(project) for project in {track[0] for track in tracks}}
    needed: set[int | None] = set()
    for (project, _, _), infos in tracks.items():
        track = _Track(store, clone, infos, {**graphs[project], **clone.parents})
        needed.update(track.newest_baselines(), track.unsettled_acceptances())
        for tip in track.open_tips(given_up):
            needed.update(track.baselines_of(tip))
    return needed


class _Track:
    """The runs of one project, series and set of paths, newest first."""

    def __init__(self, store: Store, clone: Clone, infos: list[RunInfo], graph: Parents) -> None:
        self._store, self._clone, self._infos, self._graph = store, clone, infos, graph
        self._mainline = clone.default_branches
        numbers = {info.id for info in infos}
        self._keys = [key for key in unfailed_runs(store, self._query()) if key.id in numbers]
        self._at: dict[str | None, list[RunKey]] = defaultdict(list)
        for key in self._keys:
            self._at[key.commit].append(key)
        # The tracked files that the build itself modifies are modified in every recent run.
        recent = [set(info.modified or ()) for info in infos[:10]]
        self._always_modified = sorted(set.intersection(*recent))

    def newest_baselines(self) -> list[int]:
        """Return the newest on the default branch, and then the newest off it."""
        usable = [key for key in self._keys if stands_for_its_commit(key, self._always_modified)]
        on = (key.id for key in usable if key.branch in self._mainline)
        off = (key.id for key in usable if key.branch not in self._mainline)
        return [*islice(on, 1), *islice(off, 1)]

    def unsettled_acceptances(self) -> list[int | None]:
        settled = [
            uuid
            for run in self.newest_baselines()[:1]
            for uuid in settled_by(self._store.load(run))
        ]
        accepted = (info for info in self._infos if info.status is RunStatus.ACCEPTED)
        return [info.id for info in accepted if info.uuid not in settled]

    def open_tips(self, given_up: str | None) -> set[str]:
        tips = {branch.tip for branch in self._clone.branches if branch.name != given_up}
        if tips and self._store.private:
            return tips
        # Others share this history, and may have branches that this clone does not.
        since = datetime.now(UTC) - OPEN_FOR
        recent = [info for info in self._infos if info.created > since and info.commit]
        latest = {info.branch: info.commit or "" for info in reversed(recent)}
        mainline = {tip for name, tip in latest.items() if name in self._mainline}
        merged = set[str]().union(*(reachable(self._graph, tip) for tip in mainline))
        return tips | mainline | (set(latest.values()) - merged)

    def baselines_of(self, tip: str) -> Iterator[int]:
        """Yield a branch's own baseline, and the default branch's run at their merge base."""
        parents = leading_up_to(self._graph, tip, NEAR_COMMITS)
        query = self._query()
        query.ancestors, query.parents = by_preference(parents, tip), parents
        query.dirty, query.modified = bool(self._always_modified), self._always_modified

        def runs_at(commits: Sequence[str]) -> list[RunKey]:
            return [key for commit in commits for key in self._at.get(commit, ())]

        def mainline_runs_at(commits: Sequence[str]) -> list[RunKey]:
            return [key for key in runs_at(commits) if key.branch in self._mainline]

        for candidates in (runs_at, mainline_runs_at):
            if (baseline := nearest_run(query, candidates)) is not None:
                yield baseline.id

    def _query(self) -> BaselineQuery:
        newest = self._infos[0]
        return BaselineQuery(
            series=newest.series,
            scope=newest.scope,
            definitions=DEFINITIONS,
            default_branches=list(self._mainline),
        )
