"""`dlcov trace`."""

import signal
from typing import Annotated

from typer import Argument, Exit, Option

from dlcov.cli import options
from dlcov.cli.gate import DebugDirOption, settings_from
from dlcov.cli.options import TextOrJson
from dlcov.cli.outputs import emit

#: Everything from the program's name on is the program's, with or without `--`.
CONTEXT = {"allow_interspersed_args": False}


def trace(
    command: Annotated[
        list[str],
        Argument(metavar="-- PROGRAM [ARGS]...", help="The optimized program, or what runs it."),
    ],
    reference_program: Annotated[
        str | None,
        Option("--reference", metavar="PROGRAM", help="Its -O0 build, to see which lines run."),
    ] = None,
    reference_command: Annotated[
        str | None,
        Option(
            "--reference-command",
            metavar="COMMAND",
            help="The whole command for the -O0 build, if more than the program differs.",
        ),
    ] = None,
    repeat: Annotated[
        int,
        Option("--repeat", metavar="N", help="Run each N times; set aside the lines that vary."),
    ] = 1,
    time_limit: Annotated[
        float | None,
        Option("--time-limit", metavar="SECONDS", help="For each run. By default 600."),
    ] = None,
    output_format: options.FormatOption = TextOrJson.TEXT,
    verbose: options.VerboseOption = False,
    exclude: Annotated[
        list[str] | None, Option("--exclude", metavar="GLOB", help="Do not trace these sources.")
    ] = None,
    source_root: options.SourceRootOption = None,
    path_map: options.PathMapOption = None,
    debug_dirs: DebugDirOption = None,
    config: options.ConfigOption = None,
) -> None:
    """Run a program, and see which breakpoints really stop.

    The program's own output goes to standard error. This needs Linux on x86-64.
    """
    settings = settings_from(locals())
    from dlcov.commands.trace import trace
    from dlcov.report.stops import stops_json, stops_text

    found = trace(
        command,
        reference_program,
        reference_command=reference_command,
        repeat=repeat,
        settings=settings,
    )
    for warning in found.warnings:
        options.warn(warning)
    if output_format is TextOrJson.JSON:
        emit(stops_json(found))
    else:
        emit(stops_text(found, verbose) + "\n")
    if found.interrupted:
        raise Exit(128 + signal.SIGINT)
