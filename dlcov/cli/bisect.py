"""`dlcov bisect`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from dlcov.cli import options
from dlcov.cli.options import TextOrJson
from dlcov.cli.passes import TimeLimitOption
from dlcov.errors import UsageError


def bisect(
    context: Context,
    line: Annotated[str, Argument(metavar="SOURCE:LINE", help="Such as src/parser.c:123.")],
    build: Annotated[
        Path | None,
        Option(
            "--build",
            "-p",
            metavar="BUILD",
            help="A directory with compile_commands.json or dlcc objects.",
        ),
    ] = None,
    confirm: Annotated[
        bool, Option("--confirm", help="Compile again without the pass, and compare.")
    ] = False,
    variable: Annotated[
        str | None,
        Option("--variable", metavar="NAME", help="Ask why this variable is optimized out there."),
    ] = None,
    time_limit: TimeLimitOption = None,
    output_format: options.FormatOption = TextOrJson.TEXT,
    verbose: options.VerboseOption = False,
    jobs: options.JobsOption = None,
    source_root: options.SourceRootOption = None,
    path_map: options.PathMapOption = None,
    config: options.ConfigOption = None,
) -> None:
    """Name the pass that lost a source line, or a variable.

    This runs the compiler that compile_commands.json names, or the command after `--`.
    Nothing is written to the build.
    """
    from dlcov.commands.bisect import bisect, bisect_variable
    from dlcov.commands.settings import load_settings
    from dlcov.report.bisection import bisection_json, bisection_text
    from dlcov.report.variable import variable_json, variable_text
    from dlcov.workers import LocalWorkers

    settings = load_settings(
        config, jobs=jobs, source_root=source_root, path_map=path_map, time_limit=time_limit
    )
    command = context.meta.get("command")
    workers = LocalWorkers(settings.jobs, progress=sys.stderr.isatty())
    if variable is None:
        answer = bisect(
            line, build, command=command, confirm=confirm, settings=settings, workers=workers
        )
        notes, as_json, text = answer.notes, bisection_json(answer), bisection_text(answer, verbose)
    elif confirm:
        raise UsageError("--confirm is about a line, and does not go with --variable")
    else:
        found = bisect_variable(
            line, variable, build, command=command, settings=settings, workers=workers
        )
        notes, as_json, text = found.notes, variable_json(found), variable_text(found, verbose)
    for note in notes:
        options.warn(note)
    if output_format is TextOrJson.JSON:
        options.print_json(as_json)
    else:
        print(text)
