"""`bisect`: which pass lost one line."""

from collections.abc import Sequence

from dlcov.blame.bisection import bisect_commands, bisect_ledgers
from dlcov.blame.inputs import open_for_tracing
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
        opened = open_for_tracing(build, command, settings, workers, dependencies=True)
        if answer := bisect_ledgers(target, opened.recorded, settings):
            if confirm and answer.step is not None:
                obstacle = "that takes the compile command; pass it after `--`"
                answer.confirmation = Confirmation(f"without {answer.step.name}", obstacle=obstacle)
            return answer
        if not opened.commands:
            raise UsageError(f"no object in {opened.path} has code from {target.written}")
        answer = bisect_commands(target, opened.commands, opened.path, settings, workers, confirm)
        answer.notes += opened.notes
        return answer
