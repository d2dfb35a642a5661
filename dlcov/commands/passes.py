"""`passes`: what each compiler pass lost."""

from collections.abc import Sequence
from pathlib import Path

from dlcov.blame.build import TraceOptions, trace_build
from dlcov.blame.inputs import open_for_tracing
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
        opened = open_for_tracing(build, command, settings, workers)
        trace = trace_build(opened, settings, workers, TraceOptions(machine, cache))
        if reproduce is not None:
            trace.reproducers = write_reproducers(trace, Path(reproduce), settings, workers)
        return trace
