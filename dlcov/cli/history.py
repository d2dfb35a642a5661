"""`dlcov history`, `dlcov prune` and `dlcov import`."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from dlcov.cli import options
from dlcov.cli.options import TextOrJson
from dlcov.errors import UsageError
from dlcov.text import plural, safe

if TYPE_CHECKING:
    from dlcov.model.history import RunFilter
    from dlcov.model.run import RunInfo
    from dlcov.settings import Settings

_WHEN = "A date, a time, or an age such as 30d."
_ProjectOption = Annotated[
    str | None, Option("--project", metavar="NAME", help="Only this project.")
]


class HistoryFormat(StrEnum):
    TEXT = "text"
    JSON = "json"
    CSV = "csv"


def history(
    file: Annotated[
        str | None, Option("--file", metavar="SOURCE", help="Follow one source.")
    ] = None,
    function: Annotated[
        str | None, Option("--function", metavar="NAME", help="Follow one function.")
    ] = None,
    pass_name: Annotated[
        str | None, Option("--pass", metavar="NAME", help="Follow one compiler pass.")
    ] = None,
    line: Annotated[
        str | None,
        Option("--line", metavar="SOURCE:LINE", help="Find the commit that lost this line."),
    ] = None,
    series: Annotated[
        str | None,
        Option("--series", metavar="NAME", help="Only this series."),
    ] = None,
    branches: Annotated[
        list[str] | None,
        Option("--branch", metavar="NAME", help="Only this branch."),
    ] = None,
    since: Annotated[str | None, Option("--since", metavar="WHEN", help=_WHEN)] = None,
    until: Annotated[str | None, Option("--until", metavar="WHEN", help=_WHEN)] = None,
    limit: Annotated[
        int | None,
        Option(
            "--limit",
            "-n",
            metavar="N",
            min=1,
            max=10**9,
            help="The newest N. By default 50, or all with --since.",
        ),
    ] = None,
    every: Annotated[bool, Option("--all", help="No limit.")] = False,
    output_format: Annotated[
        HistoryFormat, Option("--format", help="How to print the result.")
    ] = HistoryFormat.TEXT,
    verbose: options.VerboseOption = False,
    project: _ProjectOption = None,
    db: options.DbOption = None,
    source_root: options.SourceRootOption = None,
    config: options.ConfigOption = None,
) -> None:
    """Show trends and past findings, or the commit that lost a line."""
    from dlcov.commands.history import describe_contents, history
    from dlcov.model.history import DEFAULT_LIMIT, RunFilter
    from dlcov.report import history_data, history_text
    from dlcov.trends.moments import parse_moment

    settings = _database_settings(
        config, db, project=project, series=series, source_root=source_root
    )
    which = RunFilter(
        series=_chosen_series(series, settings),
        branches=tuple(branches or ()),
        since=None if since is None else parse_moment(since),
        until=None if until is None else parse_moment(until, end_of_day=True),
        limit=None if every else limit or (None if since else DEFAULT_LIMIT),
    )
    if line is not None:
        if (file, function, pass_name) != (None, None, None):
            raise UsageError("--line goes with none of --file, --function and --pass")
        _line(line, which, settings, output_format)
        return
    found = history(which, settings, file=file, function=function, pass_name=pass_name)
    if output_format is HistoryFormat.JSON:
        options.print_json(history_data.history_json(found))
    elif output_format is HistoryFormat.CSV:
        print(history_data.history_csv(found), end="")
    else:
        print(history_text.history_text(found, verbose or every or limit is not None))
    if not found.trends:
        print(safe(describe_contents(settings)), file=sys.stderr)
    if found.more and limit is None:
        print(f"These are the newest {DEFAULT_LIMIT} runs; --all reads every one.", file=sys.stderr)


def _database_settings(config: Path | None, db: str | None, **flags: object) -> "Settings":
    """Someone whose checks go to a server may think that these commands do too."""
    from dlcov.commands.settings import load_settings

    settings = load_settings(config, db=db, **flags)
    if settings.server is not None:
        options.warn(f"this command uses the database, not {settings.server}; see --db")
    return settings


def _chosen_series(flag: str | None, settings: "Settings") -> str | None:
    """Return the series that a flag, a variable or a file names. None stands for all."""
    from dlcov.settings import Settings

    return settings.series if flag is not None or settings.series != Settings().series else None


def _line(place: str, which: "RunFilter", settings: "Settings", form: HistoryFormat) -> None:
    from dlcov.commands.history import line_history
    from dlcov.report import history_data, history_text

    source, _, number = place.rpartition(":")
    if not source or not number.isdecimal() or len(number) > 9 or int(number) == 0:
        raise UsageError(f"--line takes SOURCE:LINE, such as src/a.c:12, not {place!r}")
    found = line_history(source, int(number), which, settings)
    if form is HistoryFormat.JSON:
        options.print_json(history_data.line_history_json(found))
    elif form is HistoryFormat.CSV:
        print(history_data.line_history_csv(found), end="")
    else:
        print(history_text.line_history_text(found))


def prune(
    keep: Annotated[
        int | None, Option("--keep", metavar="N", help="Keep the newest N runs of each series.")
    ] = None,
    before: Annotated[
        str | None, Option("--before", metavar="WHEN", help=f"Only older runs. {_WHEN}")
    ] = None,
    series: Annotated[
        str | None, Option("--series", metavar="NAME", help="Only this series.")
    ] = None,
    branch: Annotated[
        str | None, Option("--branch", metavar="NAME", help="Only this branch.")
    ] = None,
    project: _ProjectOption = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Only say what would go.")] = False,
    output_format: options.FormatOption = TextOrJson.TEXT,
    db: options.DbOption = None,
    config: options.ConfigOption = None,
) -> None:
    """Delete old runs. The baselines that the next check needs always stay."""
    from dlcov.commands.prune import prune
    from dlcov.text import some
    from dlcov.trends.moments import parse_moment

    settings = _database_settings(config, db, project=project, series=series)
    pruned = prune(
        settings,
        keep=keep,
        before=None if before is None else parse_moment(before),
        series=_chosen_series(series, settings),
        branch=branch,
        dry_run=dry_run,
    )
    if output_format is TextOrJson.JSON:
        print_runs_json(pruned)
    elif pruned:
        numbers = some((str(info.id) for info in pruned), 10)
        print(
            f"{'Would delete' if dry_run else 'Deleted'} {plural(len(pruned), 'run')}: {numbers}."
        )
    else:
        print("Nothing to prune.")


def import_runs(
    files: Annotated[list[Path], Argument(metavar="FILE", help="Runs from `dlcov export`.")],
    output_format: options.FormatOption = TextOrJson.TEXT,
    db: options.DbOption = None,
    config: options.ConfigOption = None,
) -> None:
    """Add exported runs to the history. A run that it has already is not added again."""
    from dlcov.commands.import_runs import import_runs
    from dlcov.report.result_text import describe_run

    imported = import_runs(files, _database_settings(config, db))
    if output_format is TextOrJson.JSON:
        print_runs_json(imported)
        return
    for info in imported:
        print(safe(f"Imported {describe_run(f'run {info.id}', info)} of the series {info.series}."))


def print_runs_json(runs: "list[RunInfo]") -> None:
    from dlcov.report.result_json import SCHEMA, run_json

    options.print_json({"schema": SCHEMA, "runs": [run_json(info) for info in runs]})
