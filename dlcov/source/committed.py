"""A source as a run saw it, from git, after the file on disk was edited or removed."""

import re
import subprocess

from dlcov.model.paths import SourcePaths, is_project
from dlcov.model.snapshot import SourceFile
from dlcov.source.files import text_digests


def read_committed_source(paths: SourcePaths, file: SourceFile, commit: str | None) -> bytes | None:
    """Return the file at that commit, but only if it has the code that the run saw."""
    # A run may come from elsewhere, so its commit must not be taken for an option.
    if (
        file.text is None
        or not is_project(file.path)
        or not re.fullmatch(r"[0-9a-f]+", commit or "")
    ):
        return None
    name = paths.on_disk(file.path).relative_to(paths.root)
    command = ["git", "-C", paths.root, "cat-file", "blob", f"{commit}:./{name}"]
    try:
        done = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, check=False)
    except (OSError, ValueError):
        return None
    return (
        done.stdout
        if done.returncode == 0 and file.text in text_digests(done.stdout, file.path)
        else None
    )
