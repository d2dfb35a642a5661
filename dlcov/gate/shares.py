"""What `line-zero` and `variables` have in common: a share of bytes that got worse."""

from collections import defaultdict
from collections.abc import Callable, Container
from dataclasses import dataclass

from dlcov.model.finding import finding_id


@dataclass
class Share:
    """Bad bytes, such as those at line 0, among all bytes: before and after."""

    old_bad: int = 0
    old_all: int = 0
    new_bad: int = 0
    new_all: int = 0

    def add(self, other: "Share") -> None:
        self.old_bad += other.old_bad
        self.old_all += other.old_all
        self.new_bad += other.new_bad
        self.new_all += other.new_all

    @property
    def points(self) -> float:
        """The rise of the bad share, in percentage points."""
        if not self.old_all or not self.new_all:
            return 0.0
        return 100 * (self.new_bad / self.new_all - self.old_bad / self.old_all)

    @property
    def excess(self) -> int:
        """How many more bytes are bad than would be at the old share."""
        return round(self.points * self.new_all / 100)

    def is_over(self, points: float, size: float) -> bool:
        return self.points > points and self.excess > size


@dataclass(frozen=True)
class Limits:
    rule: str
    ignored: Container[str]  # ids of findings
    points: float
    file_points: float
    size: float

    def ignores(self, file: str) -> bool:
        return finding_id(self.rule, file) in self.ignored


class Shares:
    """One target's shares, by source file."""

    def __init__(self) -> None:
        self.files: dict[str, Share] = defaultdict(Share)

    def failing(self, limits: Limits, rest: Callable[[], Share]) -> list[str]:
        """Return the files to blame. `rest` gives the share of the units that did not change."""
        worst_first = sorted(self.files, key=lambda file: (-self.files[file].excess, file))
        worse = [file for file in worst_first if self.files[file].excess > 0]
        if not worse:
            return []
        blamed = [
            file for file in worse if self.files[file].is_over(limits.file_points, limits.size)
        ]
        whole = rest()
        for file, share in self.files.items():
            if not limits.ignores(file):
                whole.add(share)
        if whole.is_over(limits.points, limits.size):
            # Name the files that count, or else the worst: one of them has to be the culprit.
            large = [file for file in worse if self.files[file].is_over(limits.points, limits.size)]
            blamed += large or [file for file in worse if not limits.ignores(file)][:1]
        return list(dict.fromkeys(blamed))
