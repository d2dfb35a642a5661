"""`trace`: run a program, and see which breakpoints really stop."""

import os
import platform
import shlex
import shutil
from collections.abc import Sequence
from pathlib import Path

from dlcov.commands.settings import load_settings
from dlcov.errors import DlcovError, UsageError
from dlcov.model.stops import StopTrace
from dlcov.settings import Settings
from dlcov.text import PathLike, path_text


def trace(
    command: Sequence[PathLike],
    reference: PathLike | None = None,
    *,
    reference_command: str | Sequence[PathLike] | None = None,
    repeat: int = 1,
    settings: Settings | None = None,
) -> StopTrace:
    """Run a command with a breakpoint on each of the project's lines, and return which stop.

    `reference` is an unoptimized build of the program, which is run with the same arguments to see
    which lines run. `reference_command` gives the whole of that command instead. The programs read
    this process's standard input, and write to its standard error.
    """
    if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        raise DlcovError(
            f"dlcov trace needs Linux on x86-64, and this is {platform.system()} on"
            f" {platform.machine()}. Trace on such a machine; the other commands work here"
        )
    from dlcov.runtime.stops import trace_stops

    if repeat < 1:
        raise UsageError("--repeat must be at least 1")
    words = _runnable(command, "give the command to run after `--`")
    other = _reference_words(words, reference, reference_command)
    return trace_stops(words, other, repeat, settings or load_settings())


def _reference_words(
    words: list[str], reference: PathLike | None, command: str | Sequence[PathLike] | None
) -> list[str] | None:
    if reference is not None and command is not None:
        raise UsageError("give --reference or --reference-command, not both")
    if reference is not None:
        # It names a file, so unlike a command it needs no "./".
        program = os.path.join(".", Path(reference)) if os.path.exists(reference) else reference
        return _runnable([program, *words[1:]], "--reference is empty")
    if isinstance(command, str):
        try:
            command = shlex.split(command)
        except ValueError as error:
            raise UsageError(f"--reference-command: {str(error).lower()}") from error
    return None if command is None else _runnable(command, "--reference-command is empty")


def _runnable(command: Sequence[PathLike], if_empty: str) -> list[str]:
    """Refuse a mistyped program now, and not after the other has run."""
    words = [os.fspath(word) for word in command]
    if not words or not words[0]:
        raise UsageError(if_empty)
    if shutil.which(words[0]) is None:
        cause = "no such program"
        if os.path.isdir(words[0]):
            cause = "it is a directory; name the program in it"
        elif os.access(words[0], os.X_OK):
            cause = f"it is not on PATH; write ./{path_text(words[0])}"
        elif os.path.exists(words[0]):
            cause = "it is not executable"
        raise UsageError(f"cannot run {path_text(words[0])}: {cause}")
    return words
