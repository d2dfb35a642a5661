"""Single lines of source to show beside code, unless the file has changed since the compile."""

from collections.abc import Mapping
from functools import cache

from dlcov.model.inspection import SourceFault, SourceProblem
from dlcov.model.paths import SourcePaths, is_system
from dlcov.source.files import read_file, source_lines
from dlcov.text import text_of


class SourceLines:
    def __init__(self, paths: SourcePaths, checksums: Mapping[str, str | None]) -> None:
        self._paths = paths
        self._checksums = checksums
        self._read = cache(self._read_anew)

    def _read_anew(self, key: str) -> list[bytes] | SourceFault:
        source = read_file(self._paths.on_disk(key))
        if source is None:
            return SourceFault.MISSING
        md5 = self._checksums.get(key)
        if md5 is not None and not source.has_checksum(md5):
            return SourceFault.CHECKSUM_MISMATCH
        return source_lines(source.data)

    def text(self, key: str, line: int) -> str | None:
        lines = self._read(key)
        if isinstance(lines, SourceFault) or not 0 < line <= len(lines):
            return None
        return " ".join(text_of(lines[line - 1]).split())

    def problems(self, keys: list[str]) -> list[SourceProblem]:
        """The toolchain's own sources are seldom installed, and are left out."""
        read = {key: self._read(key) for key in keys if not is_system(key) and key[:1] != "<"}
        return [
            SourceProblem(key, fault) for key, fault in read.items() if not isinstance(fault, list)
        ]
