"""Runs cargo, and asks it about a workspace."""

import os
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec

from dlcov.blame.cargo.project import CargoBuild
from dlcov.errors import DlcovError
from dlcov.text import text_of


class Package(msgspec.Struct):
    name: str
    manifest_path: str

    @property
    def directory(self) -> Path:
        return Path(self.manifest_path).parent


class Workspace(msgspec.Struct):
    """What `cargo metadata` says. A lone package is a workspace of one."""

    workspace_root: str
    target_directory: str
    packages: list[Package]

    def member_at(self, directory: Path) -> Package | None:
        """Return the package in a directory, unless that is the top of the workspace."""
        if directory.samefile(self.workspace_root):
            return None
        return next((each for each in self.packages if directory.samefile(each.directory)), None)


def workspace_of(build: CargoBuild) -> Workspace:
    options = [part for word in build.options for part in word.split("=", 1)]
    at = options.index("--manifest-path") if "--manifest-path" in options else len(options)
    asking = ["metadata", "--no-deps", "--format-version=1", *options[at : at + 2]]
    # Cargo would keep what it learns about rustc in the user's target directory.
    output = run_cargo(build, [*build.program[:-1], *asking], {"CARGO_CACHE_RUSTC_INFO": "0"})
    return msgspec.json.decode(output, type=Workspace)


def run_cargo(build: CargoBuild, command: Sequence[str], variables: Mapping[str, str]) -> bytes:
    environment = {
        **os.environ,
        **dict(build.environment),
        **variables,
        "CARGO_TERM_COLOR": "never",
    }
    try:
        done = subprocess.run(
            command,
            cwd=build.directory,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )
    except OSError as error:
        raise DlcovError(f"cannot run {command[0]}: {error.strerror}") from error
    if done.returncode != 0:
        said = text_of(done.stderr).strip().splitlines()
        first = next((at for at, line in enumerate(said) if line.startswith("error")), 0)
        raise DlcovError("\n".join([f"cargo failed in {build.directory}:", *said[first:][:8]]))
    return done.stdout
