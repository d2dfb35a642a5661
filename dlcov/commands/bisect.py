"""`bisect`: which pass lost one line."""

from collections.abc import Sequence

from dlcov.blame.bisection import bisect_commands, bisect_ledgers
from dlcov.blame.inputs import build_path, recorded_units, typed_commands, unrecorded_commands
from dlcov.blame.results import Bisection, Confirmation
from dlcov.blame.targets import AskedLine
from dlcov.commands.settings import load_settings
from dlcov.commands.workers import open_workers
from dlcov.errors import UsageError
from dlcov.settings import Settings
from dlcov.text import PathLike
from dlcov.workers import Workers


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
    with open_workers(settings, workers) as workers:
        target = AskedLine.parse(line, settings.paths)
        if command is not None:
            return bisect_commands(
                target, typed_commands(command, build), None, settings, workers, confirm
            )
        path = build_path(build)
        recorded = recorded_units(path, settings, workers)
        if answer := bisect_ledgers(target, recorded, settings):
            if confirm and answer.step is not None:
                obstacle = "that takes the compile command; pass it after `--`"
                answer.confirmation = Confirmation(f"without {answer.step.name}", obstacle=obstacle)
            return answer
        commands = unrecorded_commands(path, recorded)
        if not commands:
            raise UsageError(f"no object in {path} has code from {target.written}")
        return bisect_commands(target, commands, path, settings, workers, confirm)
