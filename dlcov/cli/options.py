"""Options that several commands share. None means "not given", so that a setting can apply.

Like every module of the command line, this imports nothing heavy: `dlcov --help` stays quick.
"""

import json
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Option

from dlcov.text import safe


class TextOrJson(StrEnum):
    TEXT = "text"
    JSON = "json"


class Reader(StrEnum):
    AUTO = "auto"
    FAST = "fast"
    PYELFTOOLS = "pyelftools"


FormatOption = Annotated[TextOrJson, Option("--format", help="How to print the result.")]
ConfigOption = Annotated[
    Path | None, Option("--config", metavar="FILE", help="Read settings from this TOML file.")
]
DbOption = Annotated[
    str | None,
    Option("--db", metavar="PATH|URL", help="The history. By default .dlcov/history.db."),
]
ServerOption = Annotated[
    str | None, Option("--server", metavar="URL", help="Use the history of this dlcov serve.")
]
TokenOption = Annotated[
    str | None, Option("--token", metavar="TOKEN", help="The server's. Better: set DLCOV_TOKEN.")
]
ClusterOption = Annotated[
    str | None, Option("--cluster", metavar="ADDRESS", help="Work on this Dask cluster.")
]
SeriesOption = Annotated[
    str | None, Option("--series", metavar="NAME", help="The name of this build configuration.")
]
ProjectOption = Annotated[
    str | None,
    Option("--project", metavar="NAME", help="In a shared history. By default, from origin's URL."),
]
JobsOption = Annotated[
    int | None, Option("--jobs", "-j", metavar="N", help="Processes. By default one per core.")
]
SourceRootOption = Annotated[
    str | None,
    Option("--source-root", metavar="DIR", help="By default the git top level, else here."),
]
PathMapOption = Annotated[
    list[str] | None,
    Option("--path-map", metavar="OLD=NEW", help="Replace a prefix of the paths in the DWARF."),
]
ExcludeOption = Annotated[
    list[str] | None,
    Option("--exclude", metavar="GLOB", help="Skip these artifacts; never gate these sources."),
]
ReaderOption = Annotated[
    Reader | None,
    Option(
        "--reader",
        help="What decodes line tables. auto: pyelftools for `lines` on a small file, else fast.",
    ),
]
VariablesOption = Annotated[
    bool | None,
    Option("--variables/--no-variables", help="Measure variable coverage. On by default."),
]
VerboseOption = Annotated[bool, Option("--verbose", "-v", help="List everything, not one screen.")]


def print_json(document: object) -> None:
    print(json.dumps(document, indent=2))


def warn(message: str) -> None:
    print(f"dlcov: warning: {safe(message)}", file=sys.stderr)
