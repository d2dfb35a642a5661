"""`dlcov locate`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from dlcov.cli import options
from dlcov.cli.gate import DebugDirOption
from dlcov.cli.options import TextOrJson
from dlcov.cli.passes import TimeLimitOption
from dlcov.errors import UsageError


def locate(
    program: Annotated[Path, Argument(metavar="PROGRAM", help="A program or a shared library.")],
    addresses: Annotated[
        list[str] | None,
        Argument(
            metavar="[ADDRESS]...",
            help="Such as 0x1a2c, 1a2c or main+0x1c. Without any, a backtrace is read from"
            " standard input.",
        ),
    ] = None,
    build: Annotated[
        Path | None,
        Option(
            "--build",
            "-p",
            metavar="BUILD",
            help="Compile again with this build's commands, to observe what line-0 code is.",
        ),
    ] = None,
    perf: Annotated[
        Path | None,
        Option("--perf", metavar="FILE", help="A perf.data, or the text of `perf script`."),
    ] = None,
    load_address: Annotated[
        str | None,
        Option("--load-address", metavar="ADDRESS", help="Where the process had the file's start."),
    ] = None,
    architecture: Annotated[
        str | None, Option("--arch", metavar="NAME", help="Which one, of a universal Mach-O file.")
    ] = None,
    time_limit: TimeLimitOption = None,
    output_format: options.FormatOption = TextOrJson.TEXT,
    verbose: options.VerboseOption = False,
    jobs: options.JobsOption = None,
    source_root: options.SourceRootOption = None,
    path_map: options.PathMapOption = None,
    debug_dirs: DebugDirOption = None,
    config: options.ConfigOption = None,
) -> None:
    """Find the source behind a crash address or a profile.

    It gives the function and the inlined calls, and goes on where a symbolizer prints line 0.
    A backtrace may be from gdb, glibc, a sanitizer or Rust.
    """
    from dlcov.commands.locate import locate
    from dlcov.commands.settings import load_settings
    from dlcov.report.locate import located_json, located_text
    from dlcov.runtime.addresses import parse_number
    from dlcov.workers import LocalWorkers

    settings = load_settings(
        config,
        jobs=jobs,
        source_root=source_root,
        path_map=path_map,
        debug_dirs=debug_dirs,
        time_limit=time_limit,
    )
    loaded_at = None if load_address is None else parse_number(load_address)
    if load_address is not None and loaded_at is None:
        raise UsageError(f"--load-address must be hexadecimal, not {load_address}")
    is_pasted = addresses == ["-"] or (not addresses and perf is None)
    answer = locate(
        program,
        [] if is_pasted else addresses or [],
        backtrace=_read_pasted() if is_pasted else None,
        perf=Path("/dev/stdin") if perf == Path("-") else perf,
        build=build,
        load_address=loaded_at,
        architecture=architecture,
        settings=settings,
        workers=LocalWorkers(settings.jobs, progress=sys.stderr.isatty()),
    )
    for note in answer.notes:
        options.warn(note)
    if output_format is TextOrJson.JSON:
        options.print_json(located_json(answer))
    else:
        print(located_text(answer, verbose))


def _read_pasted() -> str:
    if sys.stdin.isatty():
        print("Paste a backtrace, then press Ctrl-D.", file=sys.stderr)
    return sys.stdin.buffer.read().decode("utf-8-sig", "backslashreplace")
