"""`passes`: what each compiler pass lost."""

from collections.abc import Sequence

from dlcov.blame.build import TraceOptions, trace_commands
from dlcov.blame.inputs import build_path, recorded_units, typed_commands, unrecorded_commands
from dlcov.blame.results import BuildTrace
from dlcov.commands.settings import load_settings
from dlcov.commands.workers import open_workers
from dlcov.settings import Settings
from dlcov.text import PathLike
from dlcov.workers import Workers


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
    with open_workers(settings, workers) as workers:
        options = TraceOptions(machine, cache)
        if command is not None:
            return trace_commands(typed_commands(command, build), None, settings, workers, options)
        path = build_path(build)
        recorded = recorded_units(path, settings, workers)
        commands = unrecorded_commands(path, recorded)
        if not commands:
            return BuildTrace(recorded)
        trace = trace_commands(commands, path, settings, workers, options)
        trace.ledgers += recorded
        return trace
