"""A history at a glance: each project, series and branch, with its latest verdict and its trend."""

from dataclasses import dataclass, field

from dlcov.model.history import Point


@dataclass(frozen=True)
class BranchOverview:
    name: str | None
    points: list[Point]  # its recent runs, in the order of their commits, oldest first

    @property
    def latest(self) -> Point:
        return self.points[-1]


@dataclass
class SeriesOverview:
    name: str
    scope: str
    branches: list[BranchOverview] = field(default_factory=list)  # the default branch first
    more_branches: int = 0


@dataclass
class ProjectOverview:
    name: str | None
    series: list[SeriesOverview] = field(default_factory=list)
