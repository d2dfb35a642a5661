"""`dlcov advise`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from dlcov.cli import options
from dlcov.cli.options import TextOrJson
from dlcov.cli.passes import TimeLimitOption
from dlcov.errors import UsageError


def advise(
    context: Context,
    build: Annotated[
        Path | None,
        Argument(
            metavar="[BUILD]", help="A directory with compile_commands.json, or a Cargo project."
        ),
    ] = None,
    project: Annotated[Path | None, Option("-p", hidden=True)] = None,
    files: Annotated[
        list[str] | None, Option("--file", metavar="SOURCE", help="Count only this file's lines.")
    ] = None,
    functions: Annotated[
        list[str] | None,
        Option("--function", metavar="NAME", help="Count only this function's lines."),
    ] = None,
    rebuild: Annotated[
        str | None,
        Option("--rebuild", metavar="SCRIPT", help="Rebuilds with the flags given as arguments."),
    ] = None,
    benchmark: Annotated[
        str | None, Option("--benchmark", metavar="COMMAND", help="Is timed after each rebuild.")
    ] = None,
    max_slowdown: Annotated[
        str | None,
        Option("--max-slowdown", metavar="N%", help="What the flags may cost. By default 5%."),
    ] = None,
    cpu_time: Annotated[
        bool, Option("--cpu-time", help="Time the benchmark's CPU use, for a busy machine.")
    ] = False,
    time_budget: Annotated[
        float,
        Option(
            "--time-budget", metavar="SECONDS", help="For compiling. Larger builds are sampled."
        ),
    ] = 300,
    timing_budget: Annotated[
        float, Option("--timing-budget", metavar="SECONDS", help="For rebuilding and timing.")
    ] = 900,
    thorough: Annotated[
        bool, Option("--thorough", help="Try every flag on every file, and estimate none.")
    ] = False,
    cache: Annotated[
        bool, Option("--cache/--no-cache", help="Reuse the results for unchanged files.")
    ] = True,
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
    """Find the flags that bring lines and variables back.

    This runs the build's compilers, or the command after `--`, with other flags.
    Nothing is written to the build, except by your --rebuild script.
    """
    from dlcov.commands.advise import advise
    from dlcov.commands.settings import load_settings
    from dlcov.commands.workers import open_workers
    from dlcov.report.advice import advice_json, advice_text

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
        advice = advise(
            build or project,
            command=context.meta.get("command"),
            files=files or (),
            functions=functions or (),
            rebuild=rebuild,
            benchmark=benchmark,
            max_slowdown=None if max_slowdown is None else _percentage(max_slowdown),
            cpu_time=cpu_time,
            time_budget=time_budget,
            timing_budget=timing_budget,
            thorough=thorough,
            cache=cache,
            settings=settings,
            workers=workers,
            announce=lambda step: print(f"dlcov: {step}", file=sys.stderr),
        )
    for note in advice.notes:
        options.warn(note)
    if output_format is TextOrJson.JSON:
        options.print_json(advice_json(advice))
    else:
        print(advice_text(advice, verbose))


def _percentage(text: str) -> float:
    try:
        return float(text.strip().removesuffix("%"))
    except ValueError as error:
        raise UsageError(f"--max-slowdown takes a percentage such as 5%, not {text!r}") from error
