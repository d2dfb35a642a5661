"""What there is to trace: a typed command, a build's commands, or what dlcc recorded."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from dlcov.blame.cargo.crates import cargo_commands
from dlcov.blame.cargo.project import CargoBuild, find_cargo_build, typed_cargo_build
from dlcov.blame.commands import (
    DATABASE,
    HOW_TO_MAKE_ONE,
    CompileCommand,
    find_database,
    load_commands,
    typed_command,
    unwrap,
)
from dlcov.blame.compilers import one_per_source
from dlcov.blame.dlcc import recorded_ledgers
from dlcov.blame.lto.discovery import parsed, typed_link, with_links
from dlcov.blame.results import TracedUnit
from dlcov.errors import DlcovError, UsageError
from dlcov.settings import Settings
from dlcov.text import PathLike
from dlcov.workers import Workers


@dataclass
class Build:
    commands: list[CompileCommand]
    #: Where its objects are. None for typed commands and for Cargo, which get -g if they lack it.
    path: Path | None = None
    recorded: list[TracedUnit] = field(default_factory=list)  # by dlcc, in its objects
    notes: list[str] = field(default_factory=list)
    typed: CompileCommand | None = None  # as it was given, before it was split by source


def open_build(
    build: PathLike | None, command: Sequence[str] | None = None, dependencies: bool = False
) -> Build:
    """Return the compile commands of a build, or of a typed command.

    With `dependencies`, those of a Cargo project include the crates that it fetched.
    """
    opened = Build([])
    if command is not None:
        if build is not None:
            raise UsageError("give a build or a compile command, not both")
        typed = typed_command([command] if isinstance(command, str) else command)
        run = unwrap(typed)
        if Path(run.program[0]).name != "cargo":
            return Build(one_per_source(typed), typed=typed)
        cargo = typed_cargo_build(run.program, run.arguments, run.environment)
    else:
        path = _build_path(build)
        found = _cargo_build(path)
        if found is None:
            return Build(load_commands(path), path)
        cargo = found
    opened.commands = cargo_commands(cargo, dependencies, opened.notes)
    return opened


def open_for_tracing(
    build: PathLike | None,
    command: Sequence[str] | None,
    settings: Settings,
    workers: Workers,
    dependencies: bool = False,
) -> Build:
    """Like `open_build`, but what dlcc recorded, and LTO's links, stand in for their compiles."""
    if command is not None or _cargo_build(path := _build_path(build)) is not None:
        return linked(open_build(build, command, dependencies))
    recorded = _recorded_units(path, settings, workers)
    return linked(Build(_unrecorded_commands(path, recorded), path, recorded))


def linked(build: Build) -> Build:
    """Put the links that optimize bitcode in place of the compiles that make it."""
    if build.path is not None:
        return replace(build, commands=with_links(build.commands, build.path))
    link = build.typed and typed_link(build.typed)
    return replace(build, commands=[link]) if link else build


def without_lto(command: CompileCommand) -> CompileCommand:
    """Return a command that makes machine code, where this one makes bitcode."""
    if not parsed(command).lto:
        return command
    return replace(command, arguments=(*command.arguments, "-fno-lto"))


def _cargo_build(path: Path) -> CargoBuild | None:
    """A project in both languages may have both. Its own database then says which is meant."""
    return None if (path / DATABASE).is_file() else find_cargo_build(path)


def _build_path(build: PathLike | None) -> Path:
    if build is not None:
        return Path(build)
    for usual in (Path(), Path("build")):
        if find_database(usual) is not None:
            return usual
    if find_cargo_build(Path()) is not None:
        return Path()
    raise UsageError("name a build directory, or give a compile command after `--`")


def _is_dlcc(command: CompileCommand) -> bool:
    return any(Path(word).name == "dlcc" for word in command.arguments[:2])


def _recorded_units(build: Path, settings: Settings, workers: Workers) -> list[TracedUnit]:
    """Read the objects, unless the build's own database says that dlcc made none of them."""
    database = find_database(build)
    is_own = database is not None and database.parent == build
    if not build.exists() or database == build:
        return []
    if is_own and not any(map(_is_dlcc, load_commands(build))):
        return []
    return recorded_ledgers(build, settings, workers)


def _unrecorded_commands(build: Path, recorded: list[TracedUnit]) -> list[CompileCommand]:
    database = find_database(build)
    if not recorded and database is None and build.exists():
        raise DlcovError(
            f"{build} has no {DATABASE}. {HOW_TO_MAKE_ONE} Objects from dlcc need none, "
            "if they are built with -g and without --no-tracking."
        )
    if not recorded:
        return load_commands(build)
    if database is None or database.parent != build:
        return []
    return [command for command in load_commands(build) if not _is_dlcc(command)]
