"""`passes`: what each compiler pass lost."""

from collections.abc import Sequence
from pathlib import Path

from dlcov.blame.build import TraceOptions, trace_commands
from dlcov.blame.inputs import build_path, recorded_units, typed_commands, unrecorded_commands
from dlcov.blame.results import BuildTrace
from dlcov.commands.reproduce import write_reproducers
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
    reproduce: PathLike | None = None,
    settings: Settings | None = None,
    workers: Workers | None = None,
) -> BuildTrace:
    """Return what each pass lost, in a build or in one compile command.

    This runs the compilers that the command or the build's compile_commands.json names.
    With `machine`, code generation is split by pass. With `reproduce`, that directory gets an
    input and a bug report for each group of suspects.
    """
    settings = settings or load_settings()
    with open_workers(settings, workers) as workers:
        trace = _trace(build, command, TraceOptions(machine, cache), settings, workers)
        if reproduce is not None:
            trace.reproducers = write_reproducers(trace, Path(reproduce), settings, workers)
        return trace


def _trace(
    build: PathLike | None,
    command: Sequence[str] | None,
    options: TraceOptions,
    settings: Settings,
    workers: Workers,
) -> BuildTrace:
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
