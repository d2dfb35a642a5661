"""A small C project with an origin, and the checkouts that CI services make of it."""

import shutil
import subprocess

from tests.project import EXAMPLE
from tests.tools import need

#: Each build leaves a line in the file that BUILDS names.
BUILD = """\
git log -1 --format=%s >>"$BUILDS"
mkdir -p build
gcc $(cat flags) *.c -o build/program
"""
GOOD = {"flags": "-O0 -g\n"}
HARMLESS = {"notes": "nothing that is built\n"}
HARMFUL = {"flags": "-O1 -g\n"}
BROKEN = {"flags": "-fno-such-flag\n"}


def git(directory, *arguments):
    command = [need("git"), "-C", directory, *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


class Repository:
    def __init__(self, directory):
        need("gcc")
        self.origin = directory / "origin"
        self.workspace = directory / "work space"
        self.log = directory / "builds"
        shutil.copytree(EXAMPLE, self.origin)
        git(self.origin, "init", "--initial-branch=main")
        self.commit("start", {".gitignore": "build/\n", **GOOD})

    def commit(self, subject, files):
        for name, text in files.items():
            (self.origin / name).parent.mkdir(exist_ok=True)
            (self.origin / name).write_text(text)
        git(self.origin, "add", "--all")
        git(self.origin, "commit", "--allow-empty", "-m", subject)
        return self.tip()

    def tip(self):
        return git(self.origin, "rev-parse", "HEAD")

    def branch(self, name, files):
        """Commit on a new branch. As GitHub does, keep its merge into main under refs/pull."""
        git(self.origin, "switch", "--create", name)
        self.commit(name, files)
        git(self.origin, "switch", "--detach", "main")
        git(self.origin, "merge", "--no-ff", "-m", f"merged {name}", name)
        git(self.origin, "update-ref", f"refs/pull/{name}/merge", "HEAD")
        git(self.origin, "switch", "main")

    def check_out(self, ref="main"):
        """Make a fresh workspace that holds this one commit, detached."""
        shutil.rmtree(self.workspace, ignore_errors=True)
        self.workspace.mkdir()
        self.log.write_text("")
        git(self.workspace, "init")
        git(self.workspace, "remote", "add", "origin", self.origin.as_uri())
        git(self.workspace, "fetch", "--depth=1", "origin", ref)
        git(self.workspace, "checkout", "--detach", "FETCH_HEAD")
        return self.workspace

    def built(self):
        """Return the subjects of the commits that were built since the checkout."""
        return self.log.read_text().splitlines()
