"""The other files that an artifact's debug info is in. search.py finds them."""

from dataclasses import dataclass, field

from dlcov.binary.extent import Extent
from dlcov.binary.facts import SplitLink


@dataclass
class Companions:
    debug_file: Extent | None = None
    supplement: Extent | None = None  # where dwz moved what several files share
    package: Extent | None = None  # a .dwp file
    split: dict[SplitLink, Extent] = field(default_factory=dict)
    #: For each entry of DebugLinks.objects, the files that it may mean, the likeliest first.
    objects: dict[bytes, list[Extent]] = field(default_factory=dict)
    #: What was looked for and not found.
    notes: list[str] = field(default_factory=list)
    #: What is where its own debug file should be, but is from another build.
    stale: list[Extent] = field(default_factory=list)

    @property
    def has_stale_debug_file(self) -> bool:
        return bool(self.stale)

    def extents(self) -> list[Extent | None]:
        objects = (extent for candidates in self.objects.values() for extent in candidates)
        return [self.debug_file, self.supplement, self.package, *self.split.values(), *objects]
