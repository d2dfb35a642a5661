"""`dlcov check` and `dlcov diff`."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option
from typer.core import TyperCommand

from dlcov.cli import options
from dlcov.cli.outputs import FormatsOption, Output, parse_outputs, write_outputs
from dlcov.cli.passes import TimeLimitOption

if TYPE_CHECKING:
    from dlcov.model.result import Result
    from dlcov.settings import Settings

ReferenceOption = Annotated[
    str | None,
    Option("--reference", metavar="DIR", help="An -O0 build, to measure line coverage against."),
]
PassesOption = Annotated[
    bool | None,
    Option("--passes/--no-passes", help="Recompile with tracing, to name the pass of each loss."),
]
DebugDirOption = Annotated[
    list[str] | None,
    Option("--debug-dir", metavar="DIR", help="Another place to look for separate debug files."),
]
StrictOption = Annotated[
    bool | None,
    Option("--strict/--no-strict", help="Fail on any lost line."),
]
FailUnderOption = Annotated[
    list[str] | None,
    Option(
        "--fail-under",
        metavar="[FIGURE=]N",
        help="A floor for line-coverage (the default), located, variables or lines.",
    ),
]
RuleOption = Annotated[
    list[str] | None,
    Option("--rule", metavar="RULE=LEVEL", help="fail, warn or off."),
]
ThresholdOption = Annotated[
    list[str] | None,
    Option("--threshold", metavar="NAME=N", help="Such as lost-lines=10."),
]
IgnoreOption = Annotated[
    list[str] | None,
    Option("--ignore", metavar="ID=REASON", help="Let one finding pass, or one group."),
]
BaselineOption = Annotated[
    str | None,
    Option("--baseline", metavar="FILE", help="Compare with an export."),
]
RequireBaselineOption = Annotated[
    bool | None,
    Option(
        "--require-baseline/--no-require-baseline",
        help="Exit 3 if there is nothing to compare with.",
    ),
]
UploadSourceOption = Annotated[
    bool | None,
    Option(
        "--upload-source/--no-upload-source",
        help="Send the project's source text to the server, for its pages. On by default.",
    ),
]
TraceOption = Annotated[
    Path | None,
    Option("--trace", metavar="FILE", help="The JSON of `dlcov trace` on this build."),
]


class ListsRules(TyperCommand):
    """Ends its help with the table of rules, which is imported only then."""

    def format_epilog(self, ctx: Any, formatter: Any) -> None:
        from dlcov.gate.rules import RULES, THRESHOLDS

        with formatter.section("Rules"):
            formatter.write_dl([(name, f"{rule.description}.") for name, rule in RULES.items()])
        with formatter.section("Thresholds, with their defaults"):
            defaults = (f"{name}={limit.default:g}" for name, limit in THRESHOLDS.items())
            formatter.write("".join(f"  {default}\n" for default in defaults))


def check(
    paths: Annotated[
        list[str], Argument(metavar="PATH", help="Build directories, or files of a build.")
    ],
    formats: FormatsOption = None,
    verbose: options.VerboseOption = False,
    db: options.DbOption = None,
    server: options.ServerOption = None,
    token: options.TokenOption = None,
    project: options.ProjectOption = None,
    series: options.SeriesOption = None,
    upload_source: UploadSourceOption = None,
    baseline: BaselineOption = None,
    require_baseline: RequireBaselineOption = None,
    reference: ReferenceOption = None,
    passes: PassesOption = None,
    trace: TraceOption = None,
    time_limit: TimeLimitOption = None,
    variables: options.VariablesOption = None,
    strict: StrictOption = None,
    fail_under: FailUnderOption = None,
    rules: RuleOption = None,
    thresholds: ThresholdOption = None,
    ignore: IgnoreOption = None,
    exclude: options.ExcludeOption = None,
    source_root: options.SourceRootOption = None,
    path_map: options.PathMapOption = None,
    debug_dirs: DebugDirOption = None,
    reader: options.ReaderOption = None,
    jobs: options.JobsOption = None,
    cluster: options.ClusterOption = None,
    config: options.ConfigOption = None,
) -> None:
    """Compare a build with its baseline, record it, and pass or fail."""
    settings = settings_from(locals())
    outputs = parse_outputs(formats)
    from dlcov.commands.check import NotUploadedError, check
    from dlcov.commands.workers import open_workers

    try:
        with open_workers(settings, progress=sys.stderr.isatty()) as workers:
            result = check(paths, settings, workers=workers, trace=trace)
    except NotUploadedError as error:
        if error.result is not None:
            show_result(error.result, outputs, settings, verbose)
        raise
    result.history_options = _history_options(db, server, config)
    show_result(result, outputs, settings, verbose)
    raise Exit(0 if result.passed else 1)


def diff(
    old: Annotated[str, Argument(help="A build, a run's number, or an exported run.")],
    new: Annotated[str, Argument(help="The same, for the newer side.")],
    formats: FormatsOption = None,
    verbose: options.VerboseOption = False,
    db: options.DbOption = None,
    server: options.ServerOption = None,
    token: options.TokenOption = None,
    project: options.ProjectOption = None,
    series: options.SeriesOption = None,
    reference: ReferenceOption = None,
    passes: PassesOption = None,
    time_limit: TimeLimitOption = None,
    variables: options.VariablesOption = None,
    strict: StrictOption = None,
    fail_under: FailUnderOption = None,
    rules: RuleOption = None,
    thresholds: ThresholdOption = None,
    ignore: IgnoreOption = None,
    exclude: options.ExcludeOption = None,
    source_root: options.SourceRootOption = None,
    path_map: options.PathMapOption = None,
    debug_dirs: DebugDirOption = None,
    reader: options.ReaderOption = None,
    jobs: options.JobsOption = None,
    cluster: options.ClusterOption = None,
    config: options.ConfigOption = None,
) -> None:
    """Compare two builds or two runs as check would. Records nothing."""
    settings = settings_from(locals())
    outputs = parse_outputs(formats)
    from dlcov.commands.diff import diff
    from dlcov.commands.workers import open_workers

    with open_workers(settings, progress=sys.stderr.isatty()) as workers:
        result = diff(_side(old), _side(new), settings, workers=workers)
    show_result(result, outputs, settings, verbose)
    raise Exit(0 if result.passed else 1)


def _history_options(db: str | None, server: str | None, config: Path | None) -> list[str]:
    """Without them, a run's number would name a run of another history."""
    if server is not None:
        return ["--server", server]
    if db is not None:
        return ["--db", "URL" if "://" in db else db]  # A URL may hold a password.
    return [] if config is None else ["--config", str(config)]


def _side(argument: str) -> str | int:
    return int(argument) if argument.isdecimal() and not os.path.exists(argument) else argument


def settings_from(arguments: dict[str, object]) -> "Settings":
    """Load the settings, overridden by those arguments of a command that are named as one."""
    from dlcov.commands.settings import load_settings
    from dlcov.settings import Settings, parse_pairs

    flags = {name: arguments.get(name) for name in Settings.__struct_fields__}
    for name in ("fail_under", "rules", "thresholds", "ignore"):
        items = flags[name]
        if isinstance(items, list):
            if name == "fail_under":
                items = [item if "=" in item else f"line-coverage={item}" for item in items]
            flags[name] = parse_pairs(items, name.replace("_", "-"))
    config = arguments["config"]
    return load_settings(config if isinstance(config, Path) else None, **flags)


def show_result(
    result: "Result", outputs: list[Output], settings: "Settings", verbose: bool
) -> None:
    for warning in result.warnings:
        options.warn(warning)
    write_outputs(result, outputs, settings, verbose)
