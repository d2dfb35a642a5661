"""`dlcov ci`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from dlcov.cli import options
from dlcov.cli.gate import TraceOption, settings_from, show_result
from dlcov.cli.outputs import FormatsOption, parse_outputs

_HOW_TO_ACCEPT = (
    "dlcov: to accept a loss on the default branch, run this job by hand with `accept`."
)


def ci(
    paths: Annotated[
        list[str], Argument(metavar="PATH", help="The directories or files that the build makes.")
    ],
    build: Annotated[str, Option("--build", metavar="COMMANDS", help="Bash commands that build.")],
    target: Annotated[
        str | None,
        Option(
            "--target",
            metavar="BRANCH",
            help="Where the change goes. By default the pull request's target or the main branch.",
        ),
    ] = None,
    previous: Annotated[
        str | None,
        Option("--previous", metavar="COMMIT", help="Where that branch was before this push."),
    ] = None,
    must_compare: Annotated[
        bool,
        Option(
            "--require-baseline/--no-require-baseline",
            help="Exit 3 if a pull request has no baseline and its base does not build.",
        ),
    ] = True,
    accept: Annotated[bool, Option("--accept", help="If the check fails, accept it.")] = False,
    reason: Annotated[
        str | None, Option("--reason", metavar="TEXT", help="Why it is accepted.")
    ] = None,
    trace: TraceOption = None,
    report: Annotated[
        Path | None, Option("--report", metavar="DIR", help="Write the HTML report here.")
    ] = None,
    formats: FormatsOption = None,
    verbose: options.VerboseOption = False,
    db: options.DbOption = None,
    server: options.ServerOption = None,
    project: options.ProjectOption = None,
    series: options.SeriesOption = None,
    source_root: options.SourceRootOption = None,
    jobs: options.JobsOption = None,
    config: options.ConfigOption = None,
) -> None:
    """Build and check a change. With no baseline, build its base too."""
    settings = settings_from(locals())
    outputs = parse_outputs(formats)
    from dlcov.commands.check import NotUploadedError
    from dlcov.commands.ci import ci
    from dlcov.commands.report import write_pages

    try:
        result = ci(
            paths,
            build,
            settings,
            target=target,
            previous=previous,
            require_baseline=must_compare,
            trace=trace,
            accept=accept,
            reason=reason,
        )
    except NotUploadedError as error:
        if error.result is not None:
            show_result(error.result, outputs, settings, verbose)
        raise
    show_result(result, outputs, settings, verbose)
    if not result.passed and not result.recorded:
        print(_HOW_TO_ACCEPT, file=sys.stderr)
    if report is not None:
        write_pages(report, result.run, result.baseline, settings, is_in_reach=result.recorded)
    raise Exit(0 if result.passed else 1)
