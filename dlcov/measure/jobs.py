"""The work that is handed to workers. Its heavy modules load only when there is some to do."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Literal, Self

from dlcov.binary.companions import Companions
from dlcov.binary.errors import DamagedError
from dlcov.binary.extent import Extent
from dlcov.binary.facts import Survey
from dlcov.errors import MeasureError
from dlcov.measure.results import Measurement
from dlcov.model.blobs import Blobs
from dlcov.model.paths import SourcePaths
from dlcov.model.snapshot import Contents
from dlcov.settings import Settings


@dataclass(frozen=True)
class Options:
    """The settings that a measurement depends on."""

    paths: SourcePaths
    reader: Literal["fast", "pyelftools"] = "fast"
    variables: bool = True

    @classmethod
    def of(cls, settings: Settings) -> Self:
        return cls(settings.paths, settings.reader, settings.variables)


@dataclass(frozen=True)
class Job:
    """Measure an artifact, or one share of a large one's units."""

    extent: Extent
    companions: Companions
    options: Options
    shard: int = 0
    shards: int = 1


@dataclass
class Shard:
    """A job's result. `join_shards` settles the status and the contents of the whole."""

    measurement: Measurement
    contents: Contents = field(default_factory=Contents)
    notes: list[str] = field(default_factory=list)
    lost_split_files: list[str] = field(default_factory=list)
    has_only_dead_rows: bool = False
    blobs: Blobs = field(default_factory=Blobs)


@contextmanager
def _as_damage() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise DamagedError(f"cannot be read: {error.strerror}") from error
    except MemoryError as error:
        raise DamagedError("there is not enough memory to read it") from error


def digest_all(extents: list[Extent]) -> list[str | MeasureError]:
    results: list[str | MeasureError] = []
    for extent in extents:
        try:
            with _as_damage():
                results.append(extent.digest())
        except MeasureError as error:
            results.append(error)
    return results


def survey_all(extents: list[Extent]) -> list[Survey | MeasureError]:
    from dlcov.binary.elf import ElfFile
    from dlcov.binary.survey import survey

    results: list[Survey | MeasureError] = []
    for extent in extents:
        try:
            with _as_damage():
                results.append(survey(ElfFile(extent.map())))
        except MeasureError as error:
            results.append(error.with_traceback(None))
    return results


def measure_all(jobs: list[Job]) -> list[Shard | MeasureError]:
    from dlcov.measure.artifact import run_job

    results: list[Shard | MeasureError] = []
    for job in jobs:
        try:
            with _as_damage(), _without_collection():
                results.append(run_job(job))
        except MeasureError as error:
            results.append(error.with_traceback(None))
    return results


@contextmanager
def _without_collection() -> Iterator[None]:
    """Measuring makes millions of small lists and no cycles, so looking for some is wasted time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
