"""`dlcov.trace_passes` and `dlcov.bisect`."""

import os
from collections.abc import Sequence
from pathlib import Path

from dlcov.blame.bisection import bisect_commands, bisect_ledgers
from dlcov.blame.build import Options, trace_commands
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
from dlcov.blame.results import Bisection, BuildTrace, Confirmation, TracedUnit
from dlcov.blame.targets import Target
from dlcov.errors import DlcovError, UsageError
from dlcov.settings import Settings, load_settings
from dlcov.workers import LocalWorkers, Workers

PathLike = str | os.PathLike[str]


def trace_passes(
    build: PathLike | None = None,
    *,
    command: Sequence[str] | None = None,
    machine: bool = False,
    cache: bool = True,
    settings: Settings | None = None,
    workers: Workers | None = None,
) -> BuildTrace:
    """Return what each pass lost, in a build or in one compile command.

    This runs the compilers that the command or the build's compile_commands.json names.
    With `machine`, code generation is split by pass.
    """
    settings = settings or load_settings()
    workers = workers or LocalWorkers(settings.jobs)
    options = Options(machine, cache)
    if command is not None:
        return trace_commands(_typed(command, build), None, settings, workers, options)
    path = _build_path(build)
    recorded = _recorded(path, settings, workers)
    commands = _unrecorded_commands(path, recorded)
    if not commands:
        return BuildTrace(recorded)
    trace = trace_commands(commands, path, settings, workers, options)
    trace.ledgers += recorded
    return trace


def bisect(
    line: str,
    build: PathLike | None = None,
    *,
    command: Sequence[str] | None = None,
    confirm: bool = False,
    settings: Settings | None = None,
    workers: Workers | None = None,
) -> Bisection:
    """Return which pass lost `line`, given as "FILE:LINE", in a build or in one compile command.

    This runs the compilers that the command or the build's compile_commands.json names.
    With `confirm`, it compiles once more without that pass.
    """
    settings = settings or load_settings()
    workers = workers or LocalWorkers(settings.jobs)
    target = Target.parse(line, settings.paths)
    if command is not None:
        return bisect_commands(target, _typed(command, build), None, settings, workers, confirm)
    path = _build_path(build)
    recorded = _recorded(path, settings, workers)
    if answer := bisect_ledgers(target, recorded, settings):
        if confirm and answer.step is not None:
            obstacle = "that takes the compile command; pass it after `--`"
            answer.confirmation = Confirmation(f"without {answer.step.name}", obstacle=obstacle)
        return answer
    commands = _unrecorded_commands(path, recorded)
    if not commands:
        raise UsageError(f"no object in {path} has code from {target.written}")
    return bisect_commands(target, commands, path, settings, workers, confirm)


def _typed(command: Sequence[str], build: PathLike | None) -> list[CompileCommand]:
    if build is not None:
        raise UsageError("give a build or a compile command, not both")
    return one_per_source(typed_command([command] if isinstance(command, str) else command))


def _build_path(build: PathLike | None) -> Path:
    if build is not None:
        return Path(build)
    for usual in (Path(), Path("build")):
        if find_database(usual) is not None:
            return usual
    raise UsageError("name a build directory, or give a compile command after `--`")


def _is_dlcc(command: CompileCommand) -> bool:
    return any(Path(word).name == "dlcc" for word in command.arguments[:2])


def _recorded(build: Path, settings: Settings, workers: Workers) -> list[TracedUnit]:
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
