"""The work that is handed to workers. Its heavy modules load only when there is some to do."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

from dlcov.binary.errors import DamagedError
from dlcov.binary.extent import Extent, unchanged
from dlcov.binary.facts import Survey
from dlcov.errors import MeasureError
from dlcov.measure.shards import Job, Shard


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
            with _as_damage(), unchanged([extent]):
                digest = extent.digest()
            results.append(digest)
        except MeasureError as error:
            results.append(error)
    return results


def survey_all(extents: list[Extent]) -> list[Survey | MeasureError]:
    from dlcov.binary.containers import open_object
    from dlcov.binary.survey import survey

    results: list[Survey | MeasureError] = []
    for extent in extents:
        try:
            with _as_damage(), unchanged([extent]):
                found = survey(open_object(extent))
            results.append(found)
        except MeasureError as error:
            results.append(error.with_traceback(None))
    return results


def measure_all(jobs: list[Job]) -> list[Shard | MeasureError]:
    from dlcov.measure.artifact import run_job

    results: list[Shard | MeasureError] = []
    for job in jobs:
        try:
            with _as_damage(), _without_collection():
                shard = run_job(job)
            results.append(shard)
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
