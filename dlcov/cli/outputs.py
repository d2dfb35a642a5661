"""`--format FORMAT[=FILE]`, which one check may give several times."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from dlcov.commands.render import Format, parse_format, render
from dlcov.errors import UsageError

if TYPE_CHECKING:
    from dlcov.model.result import Result
    from dlcov.settings import Settings

FormatsOption = Annotated[
    list[str] | None,
    Option(
        "--format",
        metavar="FORMAT[=FILE]",
        help=f"{', '.join(Format)}. Repeat it to write several.",
    ),
]

#: A CI log can hold these side by side.
_FOR_THE_LOG = {Format.TEXT, Format.GITHUB}


@dataclass(frozen=True)
class Output:
    form: Format
    file: Path | None  # None is standard output


def parse_outputs(options: list[str] | None) -> list[Output]:
    """Refuse a mistake now, before a build is measured and recorded."""
    outputs = []
    for option in dict.fromkeys(options or ()):
        name, has_file, file = option.partition("=")
        if has_file and (not file or os.path.isdir(file)):
            raise UsageError(f"--format {option}: name a file after the =")
        path = Path(os.path.expanduser(file)) if file not in ("", "-") else None
        outputs.append(Output(parse_format(name), path))
    printed = [output.form for output in outputs if output.file is None]
    if len(printed) > 1 and not _FOR_THE_LOG.issuperset(printed):
        raise UsageError(
            f"{' and '.join(printed)} cannot share standard output;"
            f" send one to a file, as in --format {printed[-1]}=FILE"
        )
    files = [os.path.abspath(output.file) for output in outputs if output.file is not None]
    if len(set(files)) < len(files):
        raise UsageError("two formats cannot be written to one file")
    return outputs if printed else [Output(Format.TEXT, None), *outputs]


def write_outputs(
    result: "Result", outputs: list[Output], settings: "Settings", verbose: bool
) -> None:
    """Print first, so that the verdict is seen even if a file cannot be written."""
    for output in sorted(outputs, key=lambda output: output.file is not None):
        text = render(result, output.form, settings, verbose)
        # Programs read all but the text, in UTF-8 whatever the terminal's encoding.
        data = text.encode("utf-8", "surrogateescape")
        if output.file is not None:
            output.file.parent.mkdir(parents=True, exist_ok=True)
            output.file.write_bytes(data)
        else:
            emit(text if output.form is Format.TEXT else data)


def emit(content: str | bytes) -> None:
    """Write to standard output. A reader that stops early, as `head` does, changes no verdict."""
    try:
        if isinstance(content, str):
            sys.stdout.write(content)
        else:
            sys.stdout.buffer.write(content)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
