"""Two snapshots, paired up: what every rule that needs a baseline reads."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

from dlcov.gate.delta import Delta
from dlcov.gate.matching import Texts
from dlcov.gate.targets import Pair, pair_targets
from dlcov.model.snapshot import Snapshot, Status
from dlcov.settings import Settings
from dlcov.source.scope import GatedSources


@dataclass(frozen=True)
class Difference:
    delta: Delta
    artifacts: list[str]  # the target, then its copies


class Comparison:
    def __init__(self, old: Snapshot, new: Snapshot, settings: Settings) -> None:
        self.old, self.new, self.settings = old, new, settings
        self.gated = GatedSources((old, new), settings.exclude)
        self.texts = (Texts(old), Texts(new))
        self.pairs: list[Pair] = pair_targets(old, new)

    @cached_property
    def differences(self) -> list[Difference]:
        """Compare each pair that has debug info on both sides and is not equal, once."""
        alike: dict[object, list[Pair]] = defaultdict(list)
        for pair in self.pairs:
            old, new = pair.old, pair.new
            if old and old.status is new.status is Status.MEASURED and old.contents != new.contents:
                alike[old.contents, new.contents, pair.successor].append(pair)
        differences = []
        for pairs in alike.values():
            pairs.sort(key=lambda pair: pair.new.artifacts[0].counted_in is not None)
            first = pairs[0]
            assert first.old is not None
            delta = Delta(first.old, first.new, self.texts, self.gated, first.successor)
            differences.append(Difference(delta, [pair.new.path for pair in pairs]))
        return differences

    def is_gated_unit(self, unit: str) -> bool:
        # GCC's link-time units are named "<artificial>", and hold anybody's code.
        return unit in self.gated or unit.endswith("<artificial>")

    def has_same_code(self, file: str) -> bool:
        """Tell whether a source is as it was; one that neither side could read counts as such."""
        before, after = (texts.digests.get(file) for texts in self.texts)
        if before is None or after is None or before == after:
            return before == after
        return self.texts[0].unpack(before).same_code(self.texts[1].unpack(after))
