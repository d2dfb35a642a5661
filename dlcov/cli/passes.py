"""`dlcov passes`."""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option
from typer.core import TyperCommand

from dlcov.cli import options
from dlcov.cli.options import TextOrJson
from dlcov.errors import DlcovError, UsageError
from dlcov.text import plural

TimeLimitOption = Annotated[
    float | None,
    Option("--time-limit", metavar="SECONDS", help="For each file. By default 600."),
]


class TakesCompileCommand(TyperCommand):
    """A command that keeps the words after `--` apart, in `context.meta["command"]`."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if "--" in args:
            at = args.index("--")
            args, ctx.meta["command"] = args[:at], args[at + 1 :]
        return super().parse_args(ctx, args)

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- COMPILE COMMAND]"]


def passes(
    context: Context,
    build: Annotated[
        Path | None,
        Argument(metavar="[BUILD]", help="A directory with compile_commands.json or dlcc objects."),
    ] = None,
    project: Annotated[Path | None, Option("-p", hidden=True)] = None,
    machine: Annotated[
        bool, Option("--machine", help="Split code generation by machine pass. Slower.")
    ] = False,
    cache: Annotated[
        bool, Option("--cache/--no-cache", help="Reuse the results for unchanged files.")
    ] = True,
    reproduce: Annotated[
        Path | None,
        Option(
            "--reproduce",
            metavar="DIR",
            file_okay=False,
            help="Write an input and a bug report here for each group of suspects.",
        ),
    ] = None,
    time_limit: TimeLimitOption = None,
    output_format: options.FormatOption = TextOrJson.TEXT,
    verbose: options.VerboseOption = False,
    jobs: options.JobsOption = None,
    cluster: options.ClusterOption = None,
    exclude: Annotated[
        list[str] | None, Option("--exclude", metavar="GLOB", help="Skip these sources.")
    ] = None,
    source_root: options.SourceRootOption = None,
    path_map: options.PathMapOption = None,
    config: options.ConfigOption = None,
) -> None:
    """Show what each compiler pass lost.

    This runs the compilers that compile_commands.json names, or the command after `--`.
    Nothing is written to the build.
    """
    from dlcov.commands.passes import trace_passes
    from dlcov.commands.settings import load_settings
    from dlcov.commands.workers import open_workers
    from dlcov.report.passes import passes_json, passes_text

    if build is not None and project is not None:
        raise UsageError("name one build")
    settings = load_settings(
        config,
        jobs=jobs,
        cluster=cluster,
        exclude=exclude,
        source_root=source_root,
        path_map=path_map,
        time_limit=time_limit,
    )
    with open_workers(settings, progress=sys.stderr.isatty()) as workers:
        trace = trace_passes(
            build or project,
            command=context.meta.get("command"),
            machine=machine,
            cache=cache,
            reproduce=reproduce,
            settings=settings,
            workers=workers,
        )
    for note in trace.notes:
        options.warn(note)
    if output_format is TextOrJson.JSON:
        options.print_json(passes_json(trace))
    else:
        print(passes_text(trace, verbose))
    if failed := [unit for unit in trace.skipped if unit.failed]:
        first = f"{failed[0].file}: {failed[0].reason}"
        raise DlcovError(f"{plural(len(failed), 'file')} could not be traced. {first}")
