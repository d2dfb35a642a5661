"""The graph of commits, as far as it is known."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice

#: Each commit's parents. No commit comes before its child.
Parents = dict[str, list[str]]

#: How many commits of the graph go with a run, or with a question about its baseline.
NEAR_COMMITS = 1000


def nearest_commits(parents: Parents) -> Parents:
    return dict(islice(parents.items(), NEAR_COMMITS))


def first_parents(parents: Parents, commit: str | None) -> Iterator[str]:
    """Yield a commit, its first parent, and so on. The last may be one that the graph lacks."""
    seen = set()  # A graph that came from a client may have a loop.
    while commit is not None and commit not in seen:
        seen.add(commit)
        yield commit
        commit = next(iter(parents.get(commit, ())), None)


def reachable(parents: Parents, commit: str, limit: int | None = None) -> set[str]:
    """Return a commit and its ancestors: all, or about as many of the nearest as the limit."""
    found, pending = {commit}, [commit]
    for child in islice(pending, limit):
        new = [parent for parent in parents.get(child, ()) if parent not in found]
        found.update(new)
        pending += new
    return found


def descendants(parents: Parents, commit: str) -> set[str]:
    children: Parents = {}
    for child, listed in parents.items():
        for parent in listed:
            children.setdefault(parent, []).append(child)
    return reachable(children, commit) - {commit}


def leading_up_to(parents: Parents, commit: str, limit: int | None = None) -> Parents:
    """Return the part of a graph, which may be in any order, that is a commit and its ancestors."""
    parents = {sha: parents[sha] for sha in reachable(parents, commit, limit) if sha in parents}
    children = Counter(parent for listed in parents.values() for parent in listed)
    ordered: Parents = {}
    ready = [commit]
    for child in ready:
        if child in parents and child not in ordered:
            ordered[child] = parents[child]
            for parent in parents[child]:
                children[parent] -= 1
                if not children[parent]:
                    ready.append(parent)
    return ordered


def by_preference(parents: Parents, commit: str) -> list[str]:
    """List a commit's first parents, and then the rest of its graph: what merges brought in."""
    named = (parent for listed in parents.values() for parent in listed)
    return list(dict.fromkeys([*first_parents(parents, commit), *parents, *named]))
