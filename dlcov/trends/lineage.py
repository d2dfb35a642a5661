"""Which runs lead up to which: by git's commits where it knows them, else by branch."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, takewhile
from typing import TypeVar

from dlcov.gate.baselines import stands_for_its_commit
from dlcov.model.commits import (
    NEAR_COMMITS,
    Parents,
    by_preference,
    descendants,
    first_parents,
    leading_up_to,
    reachable,
)
from dlcov.model.run import RunInfo
from dlcov.store.history import Store
from dlcov.store.run_keys import RunKey

Recorded = TypeVar("Recorded", RunKey, RunInfo)


class Ancestry:
    """The runs at a commit and its ancestors. A lineage lists some of them, newest first."""

    def __init__(
        self, keys: list[RunKey], graph: Parents, head: str | None, modified: Sequence[str] | None
    ) -> None:
        """`keys` are newest first. `modified` are the tracked files that are modified at `head`."""
        self._keys, self._graph = keys, graph
        self._head = head
        self.parents = {} if head is None else leading_up_to(graph, head)
        self._commits = {key.id: key.commit for key in keys}
        self._runs: dict[str | None, list[int]] = defaultdict(list)
        has_clean = {key.commit for key in keys if not key.dirty}
        earlier = (
            key
            for key in keys
            if key.commit != head and stands_for_its_commit(key, modified)
            if not (key.dirty and key.commit in has_clean)
        )
        for key in [*_committed([key for key in keys if key.commit == head]), *earlier]:
            self._runs[key.commit].append(key.id)

    def lineage(self) -> list[int]:
        """Return the runs at the nearest commit that has any, and at its first parents.

        Where the graph ends before the history does, as in a shallow clone, go on by branch.
        """
        near = by_preference(self.parents, self._head) if self._head and self.parents else []
        nearest = next((commit for commit in near if commit in self._runs), None)
        commits = list(first_parents(self.parents, nearest))
        lineage = self._runs_at(commits)
        if lineage and commits[-1] not in self.parents:
            later = {*commits, *descendants(self._graph, commits[-1])}
            older = by_branch(self._keys, lineage[-1])
            lineage += [run for run in older if self._commits[run] not in later]
        return lineage

    def merged_into(self, lineage: list[int], age: int) -> Iterator[list[int]]:
        """Yield the lineage of each checked branch that was merged between a run and the next."""
        commits = list(first_parents(self.parents, self._commits[lineage[age]]))
        known = set(commits)
        older = self._commits[lineage[age + 1]] if age + 1 < len(lineage) else None
        for commit in takewhile(lambda commit: commit != older, commits):
            for tip in self.parents.get(commit, [])[1:]:
                side = list(first_parents(self.parents, tip))
                if self._runs_at(takewhile(lambda sha: sha not in known, side)):
                    yield self._runs_at(side)

    def _runs_at(self, commits: Iterable[str]) -> list[int]:
        return [run for commit in commits for run in self._runs.get(commit, ())]


def latest_first(runs: Sequence[Recorded], graph: Parents) -> list[Recorded]:
    """Reorder a branch's runs, which are newest first, so that none precedes a descendant's.

    CI checks commits out of order, and runs old ones again.
    """
    superseded: set[str | None] = set()
    for run in runs:
        behind = islice(first_parents(graph, run.commit), 1, NEAR_COMMITS)
        superseded.update(takewhile(lambda commit: commit not in superseded, behind))
    tip = next((run.commit for run in runs if run.commit not in superseded), None)
    line = islice(first_parents(graph, tip), NEAR_COMMITS)
    distance: dict[str | None, int] = {commit: at for at, commit in enumerate(line)}
    # A run off that line, such as one from before a rebase, keeps its place in time.
    on_line = sorted(
        (run for run in runs if run.commit in distance), key=lambda run: distance[run.commit]
    )[::-1]
    ordered = [on_line.pop() if run.commit in distance else run for run in runs]
    return sorted(ordered, key=lambda run: tip is not None and run.commit != tip)


def order_branch(store: Store, runs: list[RunInfo]) -> list[RunInfo]:
    """Do the same by the commits that the history knows."""
    return latest_first(runs, store.parents_between(runs[0].project, (run.commit for run in runs)))


def commits_between(parents: Parents, old: str, new: str) -> int:
    """Count the commits that `git log OLD..NEW` lists."""
    return len(reachable(parents, new) - reachable(parents, old))


def by_branch(keys: list[RunKey], newest: int) -> list[int]:
    """Return the runs of the newest one's branch, then those of the branch that it left."""
    position = {key.id: at for at, key in enumerate(keys)}
    lineage: list[RunKey] = []
    start: int | None = position[newest]
    while start is not None:
        branch = keys[start].branch
        lineage += [key for key in keys[start:] if key.branch == branch]
        fork = position.get(lineage[-1].baseline or 0)
        start = fork if fork is not None and fork > position[lineage[-1].id] else None
    return [key.id for key in _committed(lineage)]


def _committed(keys: list[RunKey]) -> list[RunKey]:
    """Edits that were never committed are no part of the story, unless they are its end."""
    end = takewhile(lambda key: key.dirty, keys)
    return [*end, *(key for key in keys if not key.dirty)]
