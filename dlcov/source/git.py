"""What git knows of a checkout. Outside git, or without it, the answers are empty."""

import getpass
import os
import platform
import re
import subprocess
from dataclasses import dataclass, field, replace
from pathlib import Path

from dlcov.model.blobs import digest_of
from dlcov.model.commits import Parents, by_preference
from dlcov.model.paths import top_level
from dlcov.source.projects import project_name
from dlcov.text import path_text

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

_ACTOR_VARIABLES = ("GITHUB_TRIGGERING_ACTOR", "GITHUB_ACTOR", "GITLAB_USER_LOGIN")
_REF_PREFIX = re.compile(r"^refs/(heads|remotes/[^/]+)/")

#: How far back a baseline is looked for.
MAX_ANCESTORS = 20_000
#: A build touches a few tracked files at most. More are somebody's edits.
_MAX_MODIFIED = 100


@dataclass(frozen=True)
class Checkout:
    """The state of the working tree that a run measures."""

    commit: str | None = None
    branch: str | None = None
    subject: str | None = None
    dirty: bool = False  # a tracked file is modified
    ancestors: tuple[str, ...] = ()  # this commit, its first parents, and then the others
    truncated: bool = False  # more ancestors exist than are listed, as in a shallow clone
    default_branches: tuple[str, ...] = ("main", "master")
    unreadable: bool = False  # there is a .git, but git is missing or refuses it
    parents: Parents = field(default_factory=dict)
    modified: tuple[str, ...] | None = None  # the modified tracked files, unless they are many
    project: str | None = None
    identity: str | None = None  # differs for each machine and working tree


@dataclass(frozen=True)
class Branch:
    name: str  # without its remote
    tip: str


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


def read_checkout(
    directory: Path, default_branch: str | None = None, project: str | None = None
) -> Checkout:
    head = _git(directory, "cat-file", "commit", "HEAD") if top_level(directory) else None
    named = next((os.environ[name] for name in _BRANCH_VARIABLES if os.environ.get(name)), None)
    checkout = Checkout(
        branch=_text(named),
        default_branches=default_branches_of(directory if head else None, default_branch),
        project=read_project(directory, project),
        identity=digest_of(os.fsencode(f"{platform.node()}\0{directory}"))[:16],
    )
    if head is None:
        refused = top_level(directory) is not None and _git(directory, "rev-parse") is None
        return replace(checkout, unreadable=refused)
    header, _, message = head.partition("\n\n")
    shallow = _git(directory, "rev-parse", "--is-shallow-repository") == "true"
    parents = read_parents(directory, "HEAD")
    commit = next(iter(parents), None)
    if shallow:
        parents = {child: listed for child, listed in parents.items() if listed or child == commit}
    if commit is not None:
        # A shallow clone hides the parents from rev-list, but the commit itself still names them.
        lines = header.splitlines()
        parents[commit] = [line.split()[1] for line in lines if line.startswith("parent ")]
    status = _git(directory, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=no")
    modified = sorted(path_text(entry[3:]) for entry in (status or "").split("\0") if entry)
    return replace(
        checkout,
        commit=commit,
        branch=_text(_git(directory, "symbolic-ref", "--quiet", "--short", "HEAD") or named),
        subject=_text(message.partition("\n")[0]),
        dirty=bool(modified),
        modified=tuple(modified) if 0 < len(modified) <= _MAX_MODIFIED else None,
        ancestors=() if commit is None else tuple(by_preference(parents, commit)),
        parents=parents,
        truncated=shallow or len(parents) >= MAX_ANCESTORS,
    )


def list_files(directory: Path) -> list[str]:
    """Return the files under a directory, submodules' included, but for those that git ignores."""
    if top_level(directory) is None:
        return []
    tracked = _git(directory, "ls-files", "-z", "--cached", "--recurse-submodules") or ""
    others = _git(directory, "ls-files", "-z", "--others", "--exclude-standard") or ""
    return [name for name in (tracked + others).split("\0") if name]


def read_parents(directory: Path, *tips: str) -> Parents:
    """Return the commits that lead up to some tips, given as `git rev-list` takes them."""
    arguments = ("rev-list", "--parents", "--date-order", f"-{MAX_ANCESTORS}", *tips, "--")
    listed = _git(directory, *arguments) or ""
    return {commit: parents for commit, *parents in map(str.split, listed.splitlines())}


def read_branches(directory: Path) -> list[Branch]:
    """Return the local branches and those of every remote."""
    form = "--format=%(objectname) %(refname)"
    listed = _git(directory, "for-each-ref", form, "refs/heads", "refs/remotes") or ""
    tips = (line.split(" ", 1) for line in listed.split("\n") if line)
    return [Branch(path_text(_REF_PREFIX.sub("", ref)), commit) for commit, ref in tips]


def read_project(directory: Path, given: str | None = None) -> str | None:
    """Return the name that was given, else one made from the URL of `origin`."""
    if given is not None:
        return project_name(given)
    top = top_level(directory)
    url = None if top is None else _git(directory, "remote", "get-url", "origin")
    return project_name(path_text(url), top) if url else None


def read_user(directory: Path) -> str:
    """Say who is acting: the person who started a CI job, else git's user, else the account."""
    for name in _ACTOR_VARIABLES:
        if os.environ.get(name):
            return path_text(os.environ[name])
    configured = _git(directory, "config", "user.name") or _git(directory, "config", "user.email")
    try:
        return path_text(configured or getpass.getuser())
    except (KeyError, OSError):  # A container may run under an id that has no name.
        return "unknown"


def default_branches_of(directory: Path | None, setting: str | None) -> tuple[str, ...]:
    named = setting or os.environ.get("GITHUB_BASE_REF") or os.environ.get("CI_DEFAULT_BRANCH")
    if not named and directory is not None:
        remote = _git(directory, "symbolic-ref", "--quiet", "--short", "refs/remotes/origin/HEAD")
        named = remote.removeprefix("origin/") if remote else None
    return (path_text(named),) if named else Checkout.default_branches


def _text(name: str | None) -> str | None:
    return None if name is None else path_text(name)
