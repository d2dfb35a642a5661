"""Runs `cargo build` into dlcov's cache, and keeps each rustc command that it ran."""

import fcntl
import filecmp
import os
import shutil
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import pairwise
from pathlib import Path

import msgspec

from dlcov.blame.cache import cache_directory, key_of
from dlcov.blame.cargo.project import CargoBuild, target_of
from dlcov.blame.cargo.workspace import Workspace, run_cargo
from dlcov.blame.process import scratch_directory
from dlcov.errors import DlcovError

# Cargo runs this as `RUSTC_WRAPPER rustc ARGUMENTS`. The option that it adds gives a build
# script's sources the names that they have in the user's own target directory.
_WRAPPER = """\
#!/bin/sh
set -- "$@" "--remap-path-prefix=$DLCOV_TARGET_MAP"
record=$(mktemp "$DLCOV_RECORDS/XXXXXXXX") || exit
env -0 > "$record.environment"
printf '%s\\0' "$(pwd -P)" "$@" > "$record.command"
exec "$@"
"""
# The first names the pipes of a cargo that is gone; the shell sets the others.
_PASSING_VARIABLES = frozenset({"CARGO_MAKEFLAGS", "PWD", "OLDPWD", "SHLVL", "_"})
_OUTPUT_NAMES = ("{}", "lib{}.rlib", "lib{}.so", "lib{}.a", "lib{}.dylib", "{}.exe", "{}.wasm")


class RustcRun(msgspec.Struct):
    """One run of rustc. Its text is kept as bytes, since a path need not be UTF-8."""

    raw_directory: bytes
    raw_arguments: list[bytes]
    raw_environment: list[bytes]  # NAME=value, for what cargo set

    @property
    def directory(self) -> Path:
        return Path(os.fsdecode(self.raw_directory))

    @property
    def arguments(self) -> list[str]:
        return list(map(os.fsdecode, self.raw_arguments))

    @property
    def environment(self) -> list[str]:
        return list(map(os.fsdecode, self.raw_environment))

    def values(self, option: str) -> list[str]:
        return [value for word, value in pairwise(self.arguments) if word == option]

    @property
    def stem(self) -> Path | None:
        """Where its outputs go, less their prefix and suffix: deps/NAME-HASH."""
        names, folders = self.values("--crate-name"), self.values("--out-dir")
        extra = [value for value in self.values("-C") if value.startswith("extra-filename=")]
        suffix = "".join(extra[:1]).partition("=")[2]
        return Path(folders[0], names[0] + suffix) if names and folders else None

    def outputs(self) -> list[Path]:
        stem = self.stem
        paths = [stem.with_name(name.format(stem.name)) for name in _OUTPUT_NAMES] if stem else []
        return [path for path in paths if path.is_file()]

    def programs(self) -> list[Path]:
        """Return the outputs that a linker made."""
        return [path for path in self.outputs() if path.suffix not in (".rlib", ".a")]

    @property
    def keeps_debug_info(self) -> bool:
        """Cargo passes these options only when they are on."""
        names = {value.partition("=")[0] for value in self.values("-C")}
        return "debuginfo" in names and "strip" not in names


class _Target(msgspec.Struct):
    name: str
    kind: list[str]
    src_path: str


class _Message(msgspec.Struct):
    reason: str
    package_id: str = ""
    target: _Target | None = None
    filenames: list[str] = []


class Crate(msgspec.Struct):
    run: RustcRun
    root: Path
    is_local: bool  # it is on this disk, and not from a registry or git
    runs_in_build: bool  # a build script or a procedural macro


def record_crates(build: CargoBuild, workspace: Workspace) -> list[Crate]:
    """Return the crates of a build. Only the first call for a project has to compile them all."""
    target = target_of(build.built) if build.built else Path(workspace.target_directory)
    home = cache_directory("cargo") / key_of(workspace.workspace_root, os.path.realpath(target))
    lock_file = Path(workspace.workspace_root, "Cargo.lock")
    with _locked(home):
        crates = _crates(_build(build, home, target, lock_file), home)
        if crates is None:  # an earlier run was killed between a compile and its record
            shutil.rmtree(home / "target")
            crates = _crates(_build(build, home, target, lock_file), home)
    if crates is None:
        raise DlcovError(f"cargo did not show its rustc commands for {build.directory}")
    return crates


@contextmanager
def _locked(home: Path) -> Iterator[None]:
    (home / "runs").mkdir(parents=True, exist_ok=True)
    home.touch()
    with (home / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _build(build: CargoBuild, home: Path, target: Path, lock_file: Path) -> list[_Message]:
    wrapper = home / "record-rustc"
    wrapper.write_text(_WRAPPER)
    wrapper.chmod(0o755)
    has_lock_file = lock_file.exists()
    own = ["--target-dir", str(home / "target"), "--message-format=json-render-diagnostics"]
    own += ["--locked"] if has_lock_file and "--locked" not in build.options else []
    if sys.stderr.isatty() and not (home / "target").exists():
        print(f"dlcov: building {build.directory} in {home}, once", file=sys.stderr)
    with scratch_directory() as records:
        variables = {
            "RUSTC_WRAPPER": str(wrapper),
            "DLCOV_RECORDS": str(records),
            "DLCOV_TARGET_MAP": f"{home / 'target'}={target}",
            "CARGO_BUILD_BUILD_DIR": str(home / "target"),
        }
        try:
            output = run_cargo(build, [*build.program, *own, *build.options], variables)
        finally:
            _keep_records(records, home / "runs", {**os.environ, **variables})
            if not has_lock_file:
                lock_file.unlink(missing_ok=True)
    lines = (line for line in output.splitlines() if line.startswith(b'{"reason"'))
    return [msgspec.json.decode(line, type=_Message) for line in lines]


def _keep_records(records: Path, kept: Path, inherited: Mapping[str, str]) -> None:
    """Keep of the environment only what cargo added, since the rest may hold secrets."""
    for path in records.glob("*.command"):
        directory, *arguments = path.read_bytes().split(b"\0")[:-1] or [b""]
        added = []
        for entry in path.with_suffix(".environment").read_bytes().split(b"\0")[:-1]:
            name, _, value = os.fsdecode(entry).partition("=")
            if name not in _PASSING_VARIABLES and inherited.get(name) != value:
                added.append(entry)
        run = RustcRun(directory, arguments, sorted(added))
        if run.stem is not None:
            name = key_of(str(run.stem), run.values("--crate-type"))
            (kept / name).write_bytes(msgspec.msgpack.encode(run))


def _crates(messages: list[_Message], home: Path) -> list[Crate] | None:
    """Find the run that made each artifact. Cargo links or copies some to a name without a hash."""
    runs: dict[str, list[RustcRun]] = {}
    for path in (home / "runs").iterdir():
        with suppress(msgspec.DecodeError):
            run = msgspec.msgpack.decode(path.read_bytes(), type=RustcRun)
            runs.setdefault(run.values("--crate-name")[0], []).append(run)
    crates = []
    for message in messages:
        if message.reason != "compiler-artifact" or message.target is None:
            continue
        makers = [
            run
            for run in runs.get(message.target.name.replace("-", "_"), [])
            if any(filecmp.cmp(made, name) for made in run.outputs() for name in message.filenames)
        ]
        if not makers:
            return None
        runs_in_build = not {"custom-build", "proc-macro"}.isdisjoint(message.target.kind)
        is_local = "path+file:" in message.package_id
        crates.append(Crate(makers[0], Path(message.target.src_path), is_local, runs_in_build))
    return crates
