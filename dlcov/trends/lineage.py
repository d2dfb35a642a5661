"""Which runs lead up to which: by git's commits where it knows them, else by branch."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import takewhile

from dlcov.store.run_keys import RunKey

#: Each commit's parents. No commit comes before its child.
Parents = Mapping[str, Sequence[str]]


class Ancestry:
    """The runs at a commit and its ancestors. A lineage lists some of them, newest first."""

    def __init__(self, keys: Sequence[RunKey], parents: Parents) -> None:
        """`keys` are newest first, and `parents` starts at the commit that is checked out."""
        self._parents = parents
        self._commits = {key.id: key.commit or "" for key in keys}
        self._runs: dict[str, list[int]] = defaultdict(list)
        head = next(iter(parents), None)
        at_head = _committed([key for key in keys if key.commit == head])
        for key in [*at_head, *(key for key in keys if key.commit != head and not key.dirty)]:
            self._runs[key.commit or ""].append(key.id)

    def lineage(self) -> list[int]:
        """Return the runs at the nearest commit that has any, and at its first parents."""
        nearest = next((commit for commit in self._parents if commit in self._runs), None)
        return self._runs_at(self._first_parents(nearest))

    def merged_into(self, lineage: list[int], age: int) -> Iterator[list[int]]:
        """Yield the lineage of each checked branch that was merged between a run and the next."""
        commits = list(self._first_parents(self._commits.get(lineage[age])))
        known = set(commits)
        older = self._commits.get(lineage[age + 1]) if age + 1 < len(lineage) else None
        for commit in takewhile(lambda commit: commit != older, commits):
            for tip in self._parents[commit][1:]:
                if self._runs_at(takewhile(lambda sha: sha not in known, self._first_parents(tip))):
                    yield self._runs_at(self._first_parents(tip))

    def _first_parents(self, commit: str | None) -> Iterator[str]:
        while commit is not None and commit in self._parents:
            yield commit
            commit = next(iter(self._parents[commit]), None)

    def _runs_at(self, commits: Iterable[str]) -> list[int]:
        return [run for commit in commits for run in self._runs.get(commit, ())]


def commits_between(parents: Parents, old: str, new: str) -> int:
    """Count the commits that `git log OLD..NEW` lists."""
    behind_old, behind_new = {old}, {new}
    for commit, own in parents.items():
        for behind in (behind_old, behind_new):
            if commit in behind:
                behind.update(own)
    return len(behind_new - behind_old)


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
