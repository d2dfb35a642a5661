"""The rustc commands of a Cargo build, as compile commands."""

from contextlib import suppress
from pathlib import Path

from dlcov.blame.cargo.project import CargoBuild
from dlcov.blame.cargo.recording import Crate, record_crates
from dlcov.blame.commands import CompileCommand
from dlcov.errors import DlcovError


def cargo_commands(build: CargoBuild, dependencies: bool, notes: list[str]) -> list[CompileCommand]:
    """Return the commands of the crates whose code is shipped, with or without fetched ones."""
    crates = _as_the_user_built(build, notes)
    libraries = {_library(path): crate for crate in crates for path in crate.run.outputs()}

    def used_by(crate: Crate) -> list[Crate]:
        names = (_library(Path(value.partition("=")[2])) for value in crate.run.values("--extern"))
        return [libraries[name] for name in names if name in libraries]

    used = {crate.run.stem: used_by(crate) for crate in crates}
    inner = {other.run.stem for others in used.values() for other in others}
    products = [
        crate for crate in crates if not crate.runs_in_build and crate.run.stem not in inner
    ]
    return [
        _command(crate, _with_used([crate], used))
        for crate in sorted(_with_used(products, used), key=lambda crate: crate.root)
        if crate.is_local or dependencies
    ]


def _library(path: Path) -> tuple[Path, str]:
    """A crate is named by its .rmeta while its .rlib is still being made."""
    return path.parent, path.stem


def _with_used(crates: list[Crate], used: dict[Path | None, list[Crate]]) -> list[Crate]:
    found = list(crates)
    seen = {crate.run.stem for crate in crates}
    for crate in found:
        for other in used[crate.run.stem]:
            if other.run.stem not in seen and not other.runs_in_build:
                seen.add(other.run.stem)
                found.append(other)
    return found


def _command(crate: Crate, with_used: list[Crate]) -> CompileCommand:
    run = crate.run
    lists = tuple(Path(f"{other.run.stem}.d") for other in with_used)
    words = ("env", *run.environment, *run.arguments)
    return CompileCommand(run.directory, words, crate.root, dependency_files=lists)


def _as_the_user_built(build: CargoBuild, notes: list[str]) -> list[Crate]:
    crates = record_crates(build)
    if build.built is None or _matches(crates, build.built):
        return crates
    variables = [dict(word.split("=", 1) for word in crate.run.environment) for crate in crates]
    packages = {each["CARGO_PKG_NAME"] for each in variables if "CARGO_PRIMARY_PACKAGE" in each}
    with suppress(DlcovError):
        again = record_crates(build.as_last_built(sorted(packages)))
        if _matches(again, build.built):
            return again
    notes.append(
        f"{build.built} was built with other settings, or by another rustc, than "
        f"`cargo build {' '.join(build.options)}` uses here, and the figures are for the latter. "
        "Set the same environment, or give your cargo command after `--`"
    )
    return record_crates(build)  # a crate whose name has no hash was overwritten meanwhile


def _matches(crates: list[Crate], built: Path) -> bool:
    """The hash in a crate's file name covers its features, profile, flags and compiler."""
    stems = [crate.run.stem for crate in crates if crate.is_local and not crate.runs_in_build]
    own = [stem for stem in stems if stem is not None and stem.parent.name == "deps"]
    names = {
        path.name
        for folder in (built, built.parent.parent / built.name)
        for path in folder.glob("deps/*.d")
    }
    return all(f"{stem.name}.d" in names for stem in own)
