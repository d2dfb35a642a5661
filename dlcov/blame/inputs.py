"""What there is to trace: a typed command, a build's commands, or what dlcc recorded."""

from collections.abc import Sequence
from pathlib import Path

from dlcov.blame.commands import (
    DATABASE,
    HOW_TO_MAKE_ONE,
    CompileCommand,
    find_database,
    load_commands,
    typed_command,
)
from dlcov.blame.compilers import one_per_source
from dlcov.blame.dlcc import recorded_ledgers
from dlcov.blame.results import TracedUnit
from dlcov.errors import DlcovError, UsageError
from dlcov.settings import Settings
from dlcov.text import PathLike
from dlcov.workers import Workers


def typed_commands(command: Sequence[str], build: PathLike | None) -> list[CompileCommand]:
    if build is not None:
        raise UsageError("give a build or a compile command, not both")
    return one_per_source(typed_command([command] if isinstance(command, str) else command))


def build_path(build: PathLike | None) -> Path:
    if build is not None:
        return Path(build)
    for usual in (Path(), Path("build")):
        if find_database(usual) is not None:
            return usual
    raise UsageError("name a build directory, or give a compile command after `--`")


def _is_dlcc(command: CompileCommand) -> bool:
    return any(Path(word).name == "dlcc" for word in command.arguments[:2])


def recorded_units(build: Path, settings: Settings, workers: Workers) -> list[TracedUnit]:
    """Read the objects, unless the build's own database says that dlcc made none of them."""
    database = find_database(build)
    is_own = database is not None and database.parent == build
    if not build.exists() or database == build:
        return []
    if is_own and not any(map(_is_dlcc, load_commands(build))):
        return []
    return recorded_ledgers(build, settings, workers)


def unrecorded_commands(build: Path, recorded: list[TracedUnit]) -> list[CompileCommand]:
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
