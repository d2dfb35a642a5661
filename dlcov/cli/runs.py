"""`dlcov accept` and `dlcov export`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from dlcov.cli import options
from dlcov.cli.options import TextOrJson
from dlcov.errors import UsageError
from dlcov.text import plural, safe


def accept(
    run: Annotated[int | None, Argument(help="By default, your newest run of the series.")] = None,
    reason: Annotated[
        str | None, Option("--reason", "-m", metavar="TEXT", help="Why the loss is intended.")
    ] = None,
    by: Annotated[
        str | None,
        Option("--by", metavar="NAME", help="Who decided. By default the CI or git user."),
    ] = None,
    undo: Annotated[
        bool, Option("--undo", help="Make an accepted run a failed one again.")
    ] = False,
    output_format: options.FormatOption = TextOrJson.TEXT,
    db: options.DbOption = None,
    server: options.ServerOption = None,
    token: options.TokenOption = None,
    project: options.ProjectOption = None,
    series: options.SeriesOption = None,
    config: options.ConfigOption = None,
) -> None:
    """Make a failed run the baseline."""
    from dlcov.commands.accept import accept
    from dlcov.commands.settings import load_settings
    from dlcov.gate.rules import can_be_accepted
    from dlcov.model.run import RunStatus
    from dlcov.report.result_json import SCHEMA, run_json
    from dlcov.report.result_text import describe_run

    settings = load_settings(
        config, db=db, server=server, token=token, project=project, series=series
    )
    accepted = accept(run, settings, reason=reason, by=by, undo=undo)
    failing = [finding for finding in accepted.findings if finding.fails]
    for finding in failing:
        if not undo and not can_be_accepted(finding.rule):
            options.warn(
                f"{finding.id} needs no baseline, so it fails until it is fixed or ignored"
            )
    name = safe(describe_run(f"Run {accepted.info.id}", accepted.info))
    if output_format is TextOrJson.JSON:
        options.print_json({"schema": SCHEMA, **run_json(accepted.info)})
    elif undo:
        print(f"{name} is a failed run again. The runs that passed because of it are no baselines.")
    elif accepted.info.status is RunStatus.ACCEPTED:
        print(f"{name} is a baseline now, with {plural(len(failing), 'finding')}.")
    else:
        print(f"{name} did not fail, so it is a baseline already.")


def export(
    arguments: Annotated[
        list[str] | None,
        Argument(
            metavar="[RUN] [FILE]",
            help="By default, the series' newest run that did not fail, to standard output.",
        ),
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="Where to write it.")
    ] = None,
    db: options.DbOption = None,
    server: options.ServerOption = None,
    token: options.TokenOption = None,
    project: options.ProjectOption = None,
    series: options.SeriesOption = None,
    config: options.ConfigOption = None,
) -> None:
    """Write a run as one file, for check --baseline."""
    from dlcov.commands.export import baseline_to_export
    from dlcov.commands.records import load_run
    from dlcov.commands.settings import load_settings
    from dlcov.report.result_text import describe_run
    from dlcov.store.export import encode_run, write_export

    rest = list(arguments or [])
    number = int(rest.pop(0)) if rest and rest[0].isdecimal() else None
    files = [*map(Path, rest), *([] if output is None else [output])]
    if len(files) > 1:
        raise UsageError("export takes at most one run and one file")
    to_stdout = not files or files == [Path("-")]
    if not files and sys.stdout.isatty():
        raise UsageError("name a file to write, as in `dlcov export -o baseline.json`")

    settings = load_settings(
        config, db=db, server=server, token=token, project=project, series=series
    )
    run = baseline_to_export(settings) if number is None else load_run(number, settings)
    if to_stdout:
        sys.stdout.buffer.write(encode_run(run))
    else:
        write_export(run, files[0])
    name = describe_run(f"run {run.info.id}", run.info)
    print(safe(f"Exported {name}{'' if to_stdout else f' to {files[0]}'}."), file=sys.stderr)
