"""The rustc commands of a Cargo build, as compile commands."""

from contextlib import suppress
from pathlib import Path

from dlcov.blame.cargo.last_build import last_products, making
from dlcov.blame.cargo.project import CargoBuild
from dlcov.blame.cargo.recording import Crate, record_crates
from dlcov.blame.cargo.workspace import Workspace, workspace_of
from dlcov.blame.commands import CompileCommand
from dlcov.errors import DlcovError


def cargo_commands(build: CargoBuild, dependencies: bool, notes: list[str]) -> list[CompileCommand]:
    """Return the commands of the crates whose code is shipped, with or without fetched ones."""
    workspace = workspace_of(build)
    if build.is_typed:
        crates = record_crates(build, workspace)
    else:
        build = build.in_profile(Path(workspace.target_directory))
        crates = _as_the_user_built(build, workspace, notes)
    libraries = {_library(path): crate for crate in crates for path in crate.run.outputs()}

    def used_by(crate: Crate) -> list[Crate]:
        names = (_library(Path(value.partition("=")[2])) for value in crate.run.values("--extern"))
        return [libraries[name] for name in names if name in libraries]

    used = {crate.run.stem: used_by(crate) for crate in crates}
    inner = {other.run.stem for others in used.values() for other in others}
    shipped = [crate for crate in crates if not crate.runs_in_build]
    member = None if build.is_typed else workspace.member_at(build.directory)
    if member is None:
        products = [crate for crate in shipped if crate.run.stem not in inner]
    else:
        products = [crate for crate in shipped if crate.root.is_relative_to(member.directory)]
    if not products:
        raise DlcovError(f"{build.directory} builds only procedural macros, which are not traced")
    users: dict[Path | None, list[Crate]] = {}
    for product in products:
        for crate in _with_used([product], used):
            users.setdefault(crate.run.stem, []).append(product)
    return [
        _command(crate, _with_used([crate], used), users[crate.run.stem])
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


def _command(crate: Crate, with_used: list[Crate], products: list[Crate]) -> CompileCommand:
    run = crate.run
    lists = tuple(Path(f"{other.run.stem}.d") for other in with_used)
    words = ("env", *run.environment, *run.arguments)
    programs = tuple(path for product in products for path in product.run.programs())
    is_shown = len(programs) >= len(products) and all(
        each.run.keeps_debug_info for each in (crate, *products)
    )
    return CompileCommand(
        run.directory,
        words,
        crate.root,
        dependency_files=lists,
        programs=programs if is_shown else (),
    )


def _as_the_user_built(build: CargoBuild, workspace: Workspace, notes: list[str]) -> list[Crate]:
    assert build.built is not None
    products = last_products(build.built, workspace.packages)
    crates = []
    with suppress(DlcovError):  # such as for a feature that is gone
        crates = record_crates(making(products, build), workspace) if products else []
    member = workspace.member_at(build.directory)
    if member and not any(crate.root.is_relative_to(member.directory) for crate in crates):
        return record_crates(build, workspace)  # the user has not built this one
    crates = crates or record_crates(build, workspace)
    hashes = {crate.run.stem.name.rpartition("-")[2] for crate in crates if crate.run.stem}
    if not hashes.issuperset(product.hash for product in products if product.hash):
        notes.append(
            f"{build.built} was built with other settings, or by another rustc, than "
            f"`cargo build {' '.join(build.options)}` uses here, and the figures are for the "
            "latter. Build again, set the same environment, or give your cargo command after `--`"
        )
    elif any(product.is_stale for product in products):
        notes.append(
            f"{build.built} is older than its sources, so it is out of date; "
            "the figures are for a fresh compile"
        )
    return crates
