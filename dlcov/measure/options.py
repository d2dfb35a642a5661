"""The settings that a measurement depends on, and so part of its key in the cache."""

from dataclasses import dataclass
from typing import Literal, Self

from dlcov.model.paths import SourcePaths
from dlcov.settings import Settings


@dataclass(frozen=True)
class MeasureOptions:
    paths: SourcePaths
    reader: Literal["fast", "pyelftools"] = "fast"
    variables: bool = True

    @classmethod
    def of(cls, settings: Settings) -> Self:
        return cls(settings.paths, settings.reader, settings.variables)
