"""`dlcov show` and `dlcov report`."""

import os
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from dlcov.cli import options
from dlcov.cli.gate import PassesOption, ReferenceOption, settings_from
from dlcov.cli.options import TextOrJson
from dlcov.cli.outputs import emit
from dlcov.errors import UsageError
from dlcov.text import safe

BuildOption = Annotated[
    Path | None,
    Option("--build", "-p", metavar="BUILD", help="Measure this build, in place of a run."),
]


def show(
    source: Annotated[str, Argument(metavar="SOURCE", help="A path, or a unique ending of one.")],
    run: Annotated[
        int | None, Option("--run", metavar="N", help="By default, the newest of the series.")
    ] = None,
    only_lost: Annotated[bool, Option("--lost", help="Only problems, with context.")] = False,
    build: BuildOption = None,
    reference: ReferenceOption = None,
    passes: PassesOption = None,
    output_format: options.FormatOption = TextOrJson.TEXT,
    db: options.DbOption = None,
    server: options.ServerOption = None,
    project: options.ProjectOption = None,
    series: options.SeriesOption = None,
    source_root: options.SourceRootOption = None,
    path_map: options.PathMapOption = None,
    jobs: options.JobsOption = None,
    config: options.ConfigOption = None,
) -> None:
    """Mark each line of a source: breakable, or lost by which pass."""
    settings = settings_from(locals())
    _require_build(build, reference, passes)
    from dlcov.commands.show import show
    from dlcov.report.source_text import source_json, source_text

    view = show(source, run, settings, build=build)
    if output_format is TextOrJson.JSON:
        options.print_json(source_json(view))
        return
    wanted = sys.stdout.isatty() or bool(os.environ.get("FORCE_COLOR"))
    color = wanted and not os.environ.get("NO_COLOR")
    emit(source_text(view, color=color, only_lost=only_lost) + "\n")


def report(
    run: Annotated[int | None, Argument(help="By default, the newest run of the series.")] = None,
    output: Annotated[
        Path, Option("--output", "-o", metavar="DIR", help="Where to write the pages.")
    ] = Path("dlcov-report"),
    build: BuildOption = None,
    reference: ReferenceOption = None,
    passes: PassesOption = None,
    db: options.DbOption = None,
    server: options.ServerOption = None,
    project: options.ProjectOption = None,
    series: options.SeriesOption = None,
    exclude: options.ExcludeOption = None,
    source_root: options.SourceRootOption = None,
    path_map: options.PathMapOption = None,
    jobs: options.JobsOption = None,
    config: options.ConfigOption = None,
) -> None:
    """Write an HTML report that needs no network."""
    settings = settings_from(locals())
    _require_build(build, reference, passes)
    from dlcov.commands.report import write_report

    print(safe(f"Wrote {write_report(output, run, settings, build=build)}"))


def _require_build(build: Path | None, reference: str | None, passes: bool | None) -> None:
    if build is None and (passes or reference is not None):
        raise UsageError(
            "--passes and --reference measure a build: add -p BUILD, or give them to check"
        )
