"""The settings that a measurement depends on, and so part of its key in the cache."""

from dataclasses import dataclass
from typing import Self

from dlcov.binary.facts import Reader
from dlcov.model.paths import SourcePaths
from dlcov.settings import Settings


@dataclass(frozen=True)
class MeasureOptions:
    paths: SourcePaths
    reader: Reader = "fast"
    variables: bool = True

    @classmethod
    def of(cls, settings: Settings, usual_reader: Reader = "fast") -> Self:
        """`usual_reader` applies unless the settings name one."""
        reader = usual_reader if settings.reader == "auto" else settings.reader
        return cls(settings.paths, reader, settings.variables)
