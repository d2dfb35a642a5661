"""What git knows of a checkout. Outside git, or without it, the answers are empty."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

from dlcov.model.paths import top_level
from dlcov.text import text_of

# CI checks out a detached head, and names the branch in the environment.
_BRANCH_VARIABLES = (
    "GITHUB_HEAD_REF",
    "GITHUB_REF_NAME",
    "CI_MERGE_REQUEST_SOURCE_BRANCH_NAME",
    "CI_COMMIT_REF_NAME",
    "BUILDKITE_BRANCH",
    "CIRCLE_BRANCH",
    "BRANCH_NAME",
)

#: How far back a baseline is looked for.
MAX_ANCESTORS = 20_000


@dataclass(frozen=True)
class Checkout:
    """The state of the working tree that a run measures."""

    commit: str | None = None
    branch: str | None = None
    subject: str | None = None
    dirty: bool = False  # a tracked file is modified
    ancestors: tuple[str, ...] = ()  # this commit first, and no commit before its child
    truncated: bool = False  # more ancestors exist than are listed, as in a shallow clone
    default_branches: tuple[str, ...] = ("main", "master")
    unreadable: bool = False  # there is a .git, but git is missing or refuses it


def _git(directory: Path, *arguments: str) -> str | None:
    try:
        done = subprocess.run(
            ["git", "--no-optional-locks", "-C", str(directory), *arguments],
            capture_output=True,
            stdin=subprocess.DEVNULL,
            check=False,
        )
    except FileNotFoundError:
        return None
    return os.fsdecode(done.stdout).rstrip("\n") if done.returncode == 0 else None


def read_checkout(directory: Path, default_branch: str | None = None) -> Checkout:
    head = _git(directory, "cat-file", "commit", "HEAD") if top_level(directory) else None
    named = next((os.environ[name] for name in _BRANCH_VARIABLES if os.environ.get(name)), None)
    defaults = _default_branches(directory if head else None, default_branch)
    if head is None:
        refused = top_level(directory) is not None and _git(directory, "rev-parse") is None
        return Checkout(branch=_text(named), default_branches=defaults, unreadable=refused)
    header, _, message = head.partition("\n\n")
    listed = _git(directory, "rev-list", "--date-order", f"-{MAX_ANCESTORS}", "HEAD", "--") or ""
    # A shallow clone hides the parents from rev-list, but the commit itself still names them.
    parents = [line.split()[1] for line in header.splitlines() if line.startswith("parent ")]
    ancestors = tuple(dict.fromkeys([*listed.split(), *parents]))
    shallow = _git(directory, "rev-parse", "--is-shallow-repository") == "true"
    return Checkout(
        commit=ancestors[0] if listed else None,
        branch=_text(_git(directory, "symbolic-ref", "--quiet", "--short", "HEAD") or named),
        subject=_text(message.partition("\n")[0]),
        dirty=bool(_git(directory, "status", "--porcelain", "--untracked-files=no")),
        ancestors=ancestors,
        truncated=shallow or len(ancestors) >= MAX_ANCESTORS,
        default_branches=defaults,
    )


def list_files(directory: Path) -> list[str]:
    """Return the files under a directory, submodules' included, but for those that git ignores."""
    if top_level(directory) is None:
        return []
    tracked = _git(directory, "ls-files", "-z", "--cached", "--recurse-submodules") or ""
    others = _git(directory, "ls-files", "-z", "--others", "--exclude-standard") or ""
    return [name for name in (tracked + others).split("\0") if name]


def read_parents(directory: Path) -> dict[str, list[str]]:
    """Return the parents of each of `Checkout.ancestors`, in that order."""
    arguments = ("rev-list", "--parents", "--date-order", f"-{MAX_ANCESTORS}", "HEAD", "--")
    listed = _git(directory, *arguments) or ""
    return {commit: parents for commit, *parents in map(str.split, listed.splitlines())}


def _default_branches(directory: Path | None, setting: str | None) -> tuple[str, ...]:
    named = setting or os.environ.get("GITHUB_BASE_REF") or os.environ.get("CI_DEFAULT_BRANCH")
    if not named and directory is not None:
        remote = _git(directory, "symbolic-ref", "--quiet", "--short", "refs/remotes/origin/HEAD")
        named = remote.removeprefix("origin/") if remote else None
    return (text_of(os.fsencode(named)),) if named else Checkout.default_branches


def _text(name: str | None) -> str | None:
    return None if name is None else text_of(os.fsencode(name))
