"""`dlcov lines`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from dlcov.cli import options
from dlcov.cli.gate import DebugDirOption
from dlcov.cli.options import TextOrJson
from dlcov.errors import MeasureError
from dlcov.text import some


def lines(
    file: Annotated[
        Path, Argument(metavar="FILE", help="A program, a library, an object or an archive.")
    ],
    functions: Annotated[
        list[str] | None,
        Option("--function", "-f", metavar="NAME", help="Only this function. May be a glob."),
    ] = None,
    disassemble: Annotated[
        bool, Option("--disassemble", "-d", help="Show each row's instructions.")
    ] = False,
    variables: Annotated[
        bool | None,
        Option("--variables/--no-variables", help="List each variable, or measure none."),
    ] = None,
    summary: Annotated[
        bool, Option("--summary", help="Leave out the rows: show only figures and problems.")
    ] = False,
    output_format: options.FormatOption = TextOrJson.TEXT,
    reader: options.ReaderOption = None,
    source_root: options.SourceRootOption = None,
    path_map: options.PathMapOption = None,
    debug_dirs: DebugDirOption = None,
    config: options.ConfigOption = None,
) -> None:
    """Show a file's line table, and what in it misleads a debugger."""
    from dlcov.commands.lines import list_lines
    from dlcov.commands.settings import load_settings
    from dlcov.report.lines import lines_json, lines_text

    settings = load_settings(
        config,
        reader=reader,
        variables=variables,
        source_root=source_root,
        path_map=path_map,
        debug_dirs=debug_dirs,
    )
    listing = list_lines(
        file, settings, functions=functions or (), rows=not summary, disassemble=disassemble
    )
    if output_format is TextOrJson.JSON:
        options.print_json(lines_json(listing.inspections))
    elif listing.has_rows:
        for line in lines_text(listing.inspections, bool(variables), summary and not functions):
            print(line)
    if listing.failed:
        causes = (f"{artifact.path}: {artifact.detail}" for artifact in listing.failed)
        raise MeasureError(some(causes, 1))
