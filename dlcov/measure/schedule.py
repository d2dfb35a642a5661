"""Getting each file surveyed and measured: from the cache where it can be, else by workers."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

import msgspec

from dlcov.binary.companions import Companions
from dlcov.binary.extent import Extent
from dlcov.binary.facts import Survey
from dlcov.errors import MeasureError
from dlcov.measure.jobs import digest_all, measure_all, survey_all
from dlcov.measure.options import MeasureOptions
from dlcov.measure.results import FileShare, Measurement, unpack_measurement
from dlcov.measure.shards import Job, Shard
from dlcov.model.blobs import Blobs, digest_of
from dlcov.model.cache import Cache
from dlcov.model.counts import DEFINITIONS
from dlcov.workers import Workers

Item = TypeVar("Item")
Result = TypeVar("Result")

#: Raise it when the same file would give another survey or measurement.
READER_VERSION = 3

#: Opening a file costs about as much as reading this many bytes of it.
_FILE_COST = 2**15
#: Below these many bytes, starting processes takes longer than the work.
_WORTH_HASHING_APART = 2**29
_WORTH_SURVEYING_APART = 2**26
_SMALLEST_BATCH = 2**19
#: Each shard inflates the whole file and decodes every line table, so small ones do not pay.
_SMALLEST_SHARD = 2**23
_MOST_SHARDS = 8
_BATCHES_PER_WORKER = 16
#: Each program's result has its own copy of the units that it shares with others, until its round
#: of work ends. So a round is given about this much DWARF.
_ROUND_BYTES_PER_WORKER = 2**27


class Scheduler:
    """Works on each distinct content once, however many files have it."""

    def __init__(
        self, options: MeasureOptions, workers: Workers, cache: Cache | None, blobs: Blobs
    ) -> None:
        self._options = options
        self._workers = workers
        self._cache = cache
        self._blobs = blobs
        self.digests: dict[Extent, str | MeasureError] = {}
        self._surveys: dict[str, Survey | MeasureError] = {}
        self._shares: dict[tuple[str, FileShare], tuple[str, FileShare]] = {}

    def hash(self, extents: Iterable[Extent]) -> None:
        new = [extent for extent in dict.fromkeys(extents) if extent not in self.digests]
        results = self._look_through(digest_all, new, _WORTH_HASHING_APART, "Hashing")
        self.digests.update(zip(new, results, strict=True))

    def survey(self, extents: Sequence[Extent]) -> list[Survey | MeasureError]:
        self.hash(extents)
        digests = [self.digests[extent] for extent in extents]
        wanted = {
            digest: extent
            for digest, extent in zip(digests, extents, strict=True)
            if isinstance(digest, str) and digest not in self._surveys
        }
        keys = {_key("survey", digest): digest for digest in wanted}
        for key, entry in self._load(keys).items():
            try:
                self._surveys[keys[key]] = msgspec.msgpack.decode(entry, type=Survey)
            except msgspec.DecodeError:
                continue
            del wanted[keys[key]]
        # One is opened here, so that workers are forked with its parser already imported.
        new = list(wanted.values())
        results = survey_all(new[:1]) if new else []
        results += self._look_through(survey_all, new[1:], _WORTH_SURVEYING_APART, "Opening")
        for digest, result in zip(wanted, results, strict=True):
            self._surveys[digest] = result
            if self._cache is not None and isinstance(result, Survey):
                self._cache.save(_key("survey", digest), msgspec.msgpack.encode(result))
        return [self._surveys[digest] if isinstance(digest, str) else digest for digest in digests]

    def look(self, extent: Extent) -> Survey | None:
        """Survey one file that may be a companion."""
        found = self.survey([extent])[0]
        return found if isinstance(found, Survey) else None

    def measure(self, work: dict[Extent, Companions]) -> dict[Extent, Measurement | MeasureError]:
        self.hash(file for found in work.values() for file in found.extents() if file is not None)
        keys = {extent: self._measurement_key(extent, found) for extent, found in work.items()}
        wanted = {key: Job(extent, work[extent], self._options) for extent, key in keys.items()}
        results: dict[str, Measurement | MeasureError] = {}
        for key, entry in self._load(wanted).items():
            cached = unpack_measurement(entry)
            if cached is not None:
                results[key] = self._sharing(cached)
                del wanted[key]
        waiting = list(wanted.items())
        sizes = [self._weight(job) for job in wanted.values()]
        for indices in _batches(sizes, _ROUND_BYTES_PER_WORKER * self._workers.jobs):
            results.update(self._measure_anew(dict(waiting[index] for index in indices)))
        return {extent: results[key] for extent, key in keys.items()}

    def _measurement_key(self, extent: Extent, companions: Companions) -> str:
        files = [file and str(self.digests[file]) for file in (extent, *companions.extents())]
        return _key("measurement", self._options, files, list(companions.split), companions.notes)

    def _measure_anew(self, wanted: dict[str, Job]) -> dict[str, Measurement | MeasureError]:
        # Imported before the workers are forked, so that each need not import it for itself.
        from dlcov.measure.artifact import join_shards

        weights = {key: self._weight(job) for key, job in wanted.items()}
        fair_share = max(sum(weights.values()) // self._workers.jobs, _SMALLEST_SHARD)
        keys, jobs, sizes = [], [], []
        for key, job in wanted.items():
            count = max(1, min(round(weights[key] / fair_share), self._workers.jobs, _MOST_SHARDS))
            keys += [key] * count
            jobs += [replace(job, shard=shard, shards=count) for shard in range(count)]
            sizes += [weights[key] // count] * count
        done = self._spread(measure_all, jobs, sizes, "Measuring")
        results: dict[str, Measurement | MeasureError] = {}
        shards: dict[str, list[Shard]] = {}
        for key, result in zip(keys, done, strict=True):
            if isinstance(result, MeasureError):
                results.setdefault(key, result)
            else:
                shards.setdefault(key, []).append(result)
        for key, parts in shards.items():
            if key not in results:
                results[key] = self._keep(key, parts[0] if len(parts) == 1 else join_shards(parts))
        return results

    def _keep(self, key: str, whole: Shard) -> Measurement:
        self._blobs.held.update(whole.blobs.held)
        if self._cache is not None:
            self._cache.save(key, whole.measurement.pack())
        return self._sharing(whole.measurement)

    def _sharing(self, measurement: Measurement) -> Measurement:
        """Keep one copy of each source's figures, however many programs link the same code."""
        files = measurement.files.items()
        measurement.files = dict(self._shares.setdefault(entry, entry) for entry in files)
        return measurement

    def _weight(self, job: Job) -> int:
        found = self.look(job.companions.debug_file or job.extent)
        objects = (candidates[0] for candidates in job.companions.objects.values() if candidates)
        split = (job.companions.package, *job.companions.split.values(), *objects)
        return (found.weight if found else 0) + sum(file.size for file in split if file is not None)

    def _load(self, keys: Iterable[str]) -> dict[str, bytes]:
        wanted = list(keys)
        return self._cache.load(wanted) if self._cache is not None and wanted else {}

    def _look_through(
        self,
        function: Callable[[list[Extent]], list[Result]],
        extents: list[Extent],
        worth_spreading: int,
        label: str,
    ) -> list[Result]:
        """Do light work on some files: here, unless there is much of it."""
        sizes = [extent.size for extent in extents]
        if _cost(sizes) < worth_spreading:
            return function(extents) if extents else []
        return self._spread(function, extents, sizes, label)

    def _spread(
        self,
        function: Callable[[list[Item]], list[Result]],
        items: list[Item],
        sizes: list[int],
        label: str,
    ) -> list[Result]:
        """Return each item's result in order. Large items go first, and small ones in batches."""
        share = _cost(sizes) // (_BATCHES_PER_WORKER * self._workers.jobs)
        batches = _batches(sizes, max(share, _SMALLEST_BATCH))
        tasks = [[items[index] for index in batch] for batch in batches]
        by_index: dict[int, Result] = {}
        for batch, results in zip(batches, self._workers.map(function, tasks, label), strict=True):
            by_index.update(zip(batch, results, strict=True))
        return [by_index[index] for index in range(len(items))]


def _cost(sizes: list[int]) -> int:
    return sum(sizes) + _FILE_COST * len(sizes)


def _batches(sizes: list[int], target: int) -> list[list[int]]:
    batches: list[list[int]] = []
    filled = target
    for index in sorted(range(len(sizes)), key=lambda index: -sizes[index]):
        if filled >= target:
            batches.append([])
            filled = 0
        batches[-1].append(index)
        filled += sizes[index] + _FILE_COST
    return batches


def _key(*parts: object) -> str:
    return digest_of(ascii((DEFINITIONS, READER_VERSION, *parts)).encode())
