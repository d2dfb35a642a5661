"""What a worker is asked to measure, and what it returns."""

from dataclasses import dataclass, field

from dlcov.binary.companions import Companions
from dlcov.binary.extent import Extent
from dlcov.measure.options import MeasureOptions
from dlcov.measure.results import Measurement
from dlcov.model.blobs import Blobs
from dlcov.model.snapshot import Contents


@dataclass(frozen=True)
class Job:
    """Measure an artifact, or one share of a large one's units."""

    extent: Extent
    companions: Companions
    options: MeasureOptions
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
    function_count: int = 0  # of those that are known to have, or to lack, an unwind table
    remapped: dict[str, str] = field(default_factory=dict)  # as in MeasuredUnit
    build_id: str | None = None
    #: The sources that the symbols name. None if all but the toolchain's startup code has rows.
    source_names: list[str] | None = None
    blobs: Blobs = field(default_factory=Blobs)
