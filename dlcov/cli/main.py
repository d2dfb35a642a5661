"""The `dlcov` program: the table of commands, and the one boundary where errors become text."""

import atexit
import gc
import os
import signal
import sys
from typing import Annotated

import typer

from dlcov.cli import (
    advise,
    bisect,
    ci,
    gate,
    history,
    lines,
    locate,
    passes,
    reports,
    runs,
    service,
    trace,
)
from dlcov.errors import DlcovError
from dlcov.text import safe

_OBJECTS_BETWEEN_COLLECTIONS = 300_000

app = typer.Typer(
    help="Fail CI when an optimized build gets harder to debug, and find the cause.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)

# Commands, in the order of --help.
app.command(cls=gate.ListsRules)(gate.check)
app.command(cls=gate.ListsRules)(gate.diff)
app.command()(ci.ci)
app.command()(runs.accept)
app.command()(history.history)
app.command()(reports.show)
app.command()(reports.report)
app.command()(service.serve)
app.command()(service.upload)
app.command()(runs.export)
app.command("import")(history.import_runs)
app.command()(history.prune)
app.command()(lines.lines)
app.command()(locate.locate)
app.command(cls=passes.TakesCompileCommand)(passes.passes)
app.command(cls=passes.TakesCompileCommand)(bisect.bisect)
app.command(cls=passes.TakesCompileCommand)(advise.advise)
app.command(context_settings=trace.CONTEXT)(trace.trace)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"dlcov {version('dlcov')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Print the version."),
    ] = False,
) -> None:
    pass


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    # Imports and stored runs make many objects that stay, and few cycles. By default the collector
    # would look through them hundreds of times, and through all of them once more on exit.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    try:
        app(prog_name="dlcov")
    except SystemExit as leaving:
        # Typer ends with 1 when the reader of a pipe is gone, which would read as a failed gate.
        if isinstance(leaving.__context__, BrokenPipeError):
            sys.exit(128 + signal.SIGPIPE)
        raise
    except DlcovError as error:
        _stop(str(error), error.exit_code)
    except OSError as error:
        where = f"{os.fsdecode(error.filename)}: " if error.filename else ""
        _stop(f"{where}{error.strerror or error}", DlcovError.exit_code)
    except Exception as error:
        # Python's own exit code, 1, would read as a failed gate.
        if os.environ.get("DLCOV_TRACEBACK"):
            raise
        hint = "This is a bug in dlcov. Set DLCOV_TRACEBACK=1 to see where."
        _stop(f"{type(error).__name__}: {error}\n{hint}", DlcovError.exit_code)


def _stop(message: str, code: int) -> None:
    print("dlcov: error: " + "\n".join(map(safe, message.split("\n"))), file=sys.stderr)
    sys.exit(code)
