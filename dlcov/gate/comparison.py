"""Two snapshots, paired up: what every rule that needs a baseline reads."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from dlcov.gate.delta import Delta
from dlcov.gate.edits import SourceEdits, Texts
from dlcov.gate.regrouping import arrivals, regroup_objects
from dlcov.gate.targets import Pair, pair_targets
from dlcov.model.snapshot import Snapshot, Status
from dlcov.settings import Settings
from dlcov.source.scope import GatedSources

_DIFFERENCES_KEPT = 2


@dataclass(frozen=True)
class Difference:
    delta: Delta
    artifacts: list[str]  # the target, then its copies


class Comparison:
    def __init__(self, old: Snapshot, new: Snapshot, settings: Settings) -> None:
        self.old, self.new, self.settings = old, new, settings
        self.gated = GatedSources((old, new), settings.exclude)
        self.pairs: list[Pair] = pair_targets(
            old, new, lambda source: self.edits.backward.file_there(source)
        )
        self._kept: dict[int, Difference] = {}

    @cached_property
    def edits(self) -> SourceEdits:
        return SourceEdits(Texts(self.old), Texts(self.new))

    @property
    def differences(self) -> Iterator[Difference]:
        """Compare each pair that has debug info on both sides and is not equal, once.

        Only the first few are kept, so that memory does not grow with the number of programs.
        """
        for number, pairs in enumerate(self._differing_pairs):
            paths = [path for pair in pairs for path in (pair.new.path, *pair.new.other_paths)]
            difference = self._kept.get(number) or Difference(
                Delta(pairs[0], self.edits, self.gated), paths
            )
            if number < _DIFFERENCES_KEPT:
                self._kept[number] = difference
            yield difference

    @cached_property
    def _differing_pairs(self) -> list[list[Pair]]:
        alike: dict[object, list[Pair]] = defaultdict(list)
        pairs = self.pairs
        if any(not pair.new.linked and pair.differs for pair in pairs):
            pairs = regroup_objects(pairs, self.old, self.edits.forward)
        if any(pair.new.linked and pair.gained_units for pair in pairs):
            pairs = pairs + arrivals(pairs, self.old, self.edits.backward)
        for pair in sorted(pairs, key=lambda pair: pair.new.artifacts[0].counted_in is not None):
            old, new = pair.old, pair.new
            if old and old.status is new.status is Status.MEASURED and pair.differs:
                alike[old.contents, new.contents, pair.successor].append(pair)
        return list(alike.values())

    def is_gated_unit(self, unit: str) -> bool:
        # GCC's link-time units are named "<artificial>", and hold anybody's code.
        return unit in self.gated or unit.endswith("<artificial>")

    def has_same_code(self, file: str) -> bool:
        """Tell whether a source is as it was; one that neither side could read counts as such."""
        if (file in self.edits.old.digests) != (file in self.edits.new.digests):
            return False
        return not self.edits.is_edited(file)
