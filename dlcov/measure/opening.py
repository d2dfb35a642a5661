"""Opening the one program that a command names, with its separate debug files."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dlcov.binary.containers import is_plain_directory
from dlcov.binary.discover import discover
from dlcov.binary.errors import DamagedError, UnsupportedError
from dlcov.binary.extent import Extent
from dlcov.binary.facts import Survey
from dlcov.binary.search import CompanionSearch
from dlcov.errors import MeasureError, UsageError
from dlcov.measure.code import Code
from dlcov.measure.jobs import survey_all
from dlcov.measure.options import MeasureOptions
from dlcov.settings import Settings
from dlcov.text import path_text, some


@contextmanager
def open_program(path: Path, settings: Settings, architecture: str | None = None) -> Iterator[Code]:
    """Open it without its variables. An error in reading it names the file.

    `architecture` picks one of those in a universal Mach-O file.
    """
    name = path_text(path)
    if is_plain_directory(path):
        raise UsageError(f"{name} is a directory; name a program or a library")
    held = discover([path])
    candidates = [
        part for part in held if not architecture or part.path.endswith(f"({architecture})")
    ]
    if len(candidates) != 1:
        parts = some(part.path for part in held) or "nothing"
        raise UsageError(f"{name} holds {parts}; name one program, or pick one with --arch")
    (candidate,) = candidates
    try:
        survey = candidate.problem or survey_all([candidate.extent])[0]
        if isinstance(survey, MeasureError):
            raise survey
        search = CompanionSearch(_look, {}, settings.debug_dirs, settings.paths)
        companions = search.find(candidate.extent, survey)
        options = MeasureOptions(settings.paths, variables=False)
        with Code.open(candidate.extent, companions, options) as code:
            yield code
    except (DamagedError, UnsupportedError) as error:
        raise type(error)(f"{name}: {error}") from error


def _look(extent: Extent) -> Survey | None:
    found = survey_all([extent])[0]
    return found if isinstance(found, Survey) else None
