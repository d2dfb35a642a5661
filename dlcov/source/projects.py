"""A project's name, which is the same for every spelling of its repository's URL."""

import os
import re
from pathlib import Path

from dlcov.settings import MAX_PROJECT_LENGTH

_SCHEME = re.compile(r"^([\w+.-]+::)?[\w+.-]+://")
# For git, a colon before any slash makes `host:path` an SSH address.
_SCP_LIKE = re.compile(r"[^/]+:")
_HOST_AND_PATH = re.compile(r"(\[[^]]*\]|[^:/]*):?(.*)", re.DOTALL)
# Where the SSH and HTTPS addresses of one repository differ by more than the scheme.
_SSH_HOST = re.compile(r"^(alt)?ssh\.(?=.*\.)")
_ROUTING = re.compile(r"^(v3|scm)/(?=.*/)|(?<=/)_git/")


def project_name(written: str, checkout: Path | None = None) -> str:
    """Turn `git@example.org:team/app.git` or its HTTPS twin into `example.org/team/app`.

    With `checkout` it is the address of that checkout's remote, and so may be a directory.
    Without it, a name that is no URL stays as it is. No user name or password is ever kept.
    """
    name = written.strip()
    if name.startswith("file://"):
        name = _without_suffix(name.removeprefix("file://"))
    elif _SCHEME.match(name):
        address = _SCHEME.sub("", name).rpartition("@")[2]
        name = _on_a_host(re.sub(r":\d*(?=/)", "", re.split("[?#]", address)[0], count=1))
    elif _SCP_LIKE.match(name) and (checkout is not None or "@" in name):
        name = _on_a_host(name.rpartition("@")[2])
    elif checkout is not None:
        name = _without_suffix(os.path.normpath(checkout / name))
    return name[-MAX_PROJECT_LENGTH:] or "/"


def _on_a_host(address: str) -> str:
    parts = _HOST_AND_PATH.match(address.lower())
    assert parts is not None
    path = _ROUTING.sub("", _without_suffix(parts[2]).lstrip("/"))
    return f"{_SSH_HOST.sub('', parts[1])}/{path}"


def _without_suffix(path: str) -> str:
    return path.rstrip("/").removesuffix(".git").rstrip("/")
