"""The commit that a change starts from, and a second checkout of it."""

import os
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from dlcov.errors import MeasureError

#: How many commits a shallow clone fetches first. It fetches all if that finds no merge base.
_DEPTH = 100


class GitError(MeasureError):
    """git could not find or check out a change's base."""


@dataclass(frozen=True)
class Base:
    commit: str | None  # None before a repository's first commit
    branch: str  # the one that the change goes to
    is_merged: bool  # the change is on that branch already, as after a push


def find_base(top: Path, targets: Sequence[str], previous: str | None = None) -> Base:
    """Return the merge base of HEAD with the first of the target branches that exists.

    If HEAD is on that branch, return `previous`, where it was before a push, or else the parent.
    A shallow clone is deepened.
    """
    head = _git(top, "rev-parse", "--verify", "HEAD")
    problems = []
    for branch in targets:
        try:
            fork = _merge_base(top, head, branch)
        except GitError as error:
            problems.append(f"{branch}: {error}")
            continue
        if fork != head:
            return Base(fork, branch, is_merged=False)
        if previous and previous != head and is_ancestor(top, previous, head):
            return Base(previous, branch, is_merged=True)
        parents = _git(top, "rev-list", "--parents", "-1", head).split()[1:]
        return Base(next(iter(parents), None), branch, is_merged=True)
    raise GitError("\n".join(["cannot tell where this change starts; see --target", *problems]))


def is_ancestor(top: Path, older: str, newer: str) -> bool:
    """A commit is its own ancestor, and one that the clone lacks is nobody's."""
    try:
        _git(top, "merge-base", "--is-ancestor", "--", older, newer)
    except GitError:
        return False
    return True


@contextmanager
def checked_out(top: Path, commit: str, copy: Path) -> Iterator[None]:
    """Keep a commit checked out at `copy`, with submodules if the checkout at `top` has them."""
    _git(top, "worktree", "add", "--detach", str(copy), commit)
    try:
        submodules = _git(top, "submodule", "status").splitlines()
        if any(not line.startswith("-") for line in submodules):
            _git(copy, "submodule", "update", "--init", "--recursive")
        yield
    finally:
        with suppress(GitError):  # git forgets a worktree whose directory is gone.
            _git(top, "worktree", "remove", "--force", str(copy))


def _merge_base(top: Path, head: str, branch: str) -> str:
    tip = f"refs/remotes/origin/{branch}"
    if "origin" not in _git(top, "remote").split():
        return _git(top, "merge-base", head, f"refs/heads/{branch}")
    wanted = ("origin", head, f"+refs/heads/{branch}:{tip}")
    for depth in (f"--depth={_DEPTH}", "--unshallow"):
        if _git(top, "rev-parse", "--is-shallow-repository") == "true":
            _git(top, "fetch", "--no-tags", "--no-recurse-submodules", depth, *wanted)
            with suppress(GitError):
                return _git(top, "merge-base", head, tip)
    # A runner that is used again keeps an old tip. One without credentials has only what it has.
    with suppress(GitError):
        _git(top, "fetch", "--no-tags", "--no-recurse-submodules", "origin", wanted[-1])
    return _git(top, "merge-base", head, tip)


def _git(directory: Path, *arguments: str) -> str:
    done = subprocess.run(
        ["git", "-C", str(directory), *arguments],
        capture_output=True,
        stdin=subprocess.DEVNULL,
        env={**os.environ, "GIT_TERMINAL_PROMPT": "0"},
        check=False,
    )
    if done.returncode != 0:
        raise GitError(f"git {arguments[0]} failed: {os.fsdecode(done.stderr).strip()}")
    return os.fsdecode(done.stdout).rstrip("\n")
