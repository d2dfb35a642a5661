"""`bisect`: which pass lost one line, or one variable at a line."""

import re
from collections.abc import Sequence

from dlcov.blame.bisection import bisect_commands, bisect_ledgers
from dlcov.blame.commands import CompileCommand
from dlcov.blame.inputs import Build, open_for_tracing
from dlcov.blame.results import Bisection, Confirmation, VariableAnswer
from dlcov.blame.targets import AskedLine
from dlcov.blame.variable_bisection import variable_in_commands, variable_in_ledgers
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
        commands = _commands_of(opened, target)
        answer = bisect_commands(target, commands, opened.path, settings, workers, confirm)
        answer.notes += opened.notes
        return answer


def bisect_variable(
    line: str,
    variable: str,
    build: PathLike | None = None,
    *,
    command: Sequence[str] | None = None,
    settings: Settings | None = None,
    workers: Workers | None = None,
) -> VariableAnswer:
    """Return whether a debugger can print a variable at `line`, and if not, which pass lost it.

    It takes a build or a command, and runs compilers, as `bisect` does.
    """
    name = variable.strip()
    if not re.fullmatch(r"[\w$]+", name):
        raise UsageError(f"name a local variable or a parameter, such as x, not {variable!r}")
    settings = settings or load_settings()
    with open_workers(settings, workers) as workers:
        target = AskedLine.parse(line, settings.paths)
        opened = open_for_tracing(build, command, settings, workers, dependencies=True)
        if answer := variable_in_ledgers(target, name, opened.recorded, settings):
            return answer
        commands = _commands_of(opened, target)
        answer = variable_in_commands(target, name, commands, opened.path, settings, workers)
        answer.notes += opened.notes
        return answer


def _commands_of(build: Build, target: AskedLine) -> list[CompileCommand]:
    if not build.commands:
        raise UsageError(f"no object in {build.path} has code from {target.written}")
    return build.commands
