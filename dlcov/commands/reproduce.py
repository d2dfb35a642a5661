"""`passes --reproduce`: a folder for each group of suspects."""

import re
from pathlib import Path

from dlcov.blame.reproduce import reproduce
from dlcov.blame.results import BuildTrace, Reproducer
from dlcov.errors import DlcovError
from dlcov.report.reproducers import reproducer_files
from dlcov.settings import Settings
from dlcov.text import path_text
from dlcov.workers import Workers

_NAME_LENGTH = 72


def write_reproducers(
    trace: BuildTrace, directory: Path, settings: Settings, workers: Workers
) -> list[Reproducer]:
    reproducers = reproduce(trace, trace.groups(), settings, workers)
    taken: list[str] = []
    try:
        directory.mkdir(parents=True, exist_ok=True)
        for reproducer in reproducers:
            if reproducer.obstacle is not None:
                continue
            # Named for the bug, so that a later run overwrites the folder of the same one.
            title = f"{reproducer.group.pass_name} {reproducer.group.pattern}"
            name = "-".join(re.findall(r"\w+", title))[:_NAME_LENGTH]
            taken.append(name)
            repeats = taken.count(name)
            reproducer.directory = directory / (name if repeats == 1 else f"{name}-{repeats}")
            reproducer.directory.mkdir(exist_ok=True)
            for file, content in reproducer_files(reproducer).items():
                (reproducer.directory / file).write_bytes(content)
    except OSError as error:
        where = path_text(error.filename or directory)
        raise DlcovError(f"cannot write the reproducers to {where}: {error.strerror}") from error
    return reproducers
