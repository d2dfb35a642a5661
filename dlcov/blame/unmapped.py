"""Which object or source was built without -g, for code that has no rows."""

from functools import cached_property
from pathlib import Path

from dlcov.binary.containers import open_object
from dlcov.binary.discover import discover
from dlcov.binary.facts import Symbol
from dlcov.errors import MeasureError
from dlcov.measure.bare_sources import BareSourceFinder, is_startup_code, undescribed_names
from dlcov.measure.symbolizer import Symbolizer


class BareObjects:
    def __init__(self, program: Symbolizer, build: Path | None) -> None:
        self._program = program
        self._image = program.code.image
        self._build = build

    def holder_of(self, address: int) -> str | None:
        """Name the build's object, else the project's source, else what the symbol table names."""
        piece, symbol = self._program.piece_at(address), self._program.symbol_at(address)
        if piece is None or symbol is None or is_startup_code(piece.name):
            return None
        objects = self._in_objects.get(self._mark(symbol), [])
        if len(objects) == 1:
            return objects[0]
        named = self._image.source_name_of(symbol)
        in_project = self._in_project.get(piece.name)
        if in_project is not None and named in (None, in_project.rpartition("/")[2]):
            return in_project
        return named or next(iter(objects), None) or self._only_undescribed

    def _mark(self, symbol: Symbol) -> tuple[str, int]:
        return symbol.name, symbol.size if self._image.link_keeps_sizes else 0

    @cached_property
    def _in_objects(self) -> dict[tuple[str, int], list[str]]:
        found: dict[tuple[str, int], list[str]] = {}
        build = self._build
        directory = None if build is None else build if build.is_dir() else build.parent
        for candidate in [] if directory is None else discover([directory]):
            try:
                image = None if candidate.problem else open_object(candidate.extent)
                if image is None or image.linked or ".debug_line" in image.section_sizes():
                    continue
                for symbol in image.functions:
                    found.setdefault(self._mark(symbol), []).append(
                        str(Path(directory or "", candidate.path))
                    )
            except MeasureError:
                continue  # a damaged file elsewhere in the build says nothing about this address
        return found

    @cached_property
    def _described(self) -> list[str]:
        code = self._program.code
        roots = (root for unit in code.dwarf.units for root in unit.roots)
        return [code.keys.of_unit(root.directory, root.name) for root in roots]

    @cached_property
    def _undescribed(self) -> list[str]:
        return undescribed_names(self._image.source_names(), self._described)

    @cached_property
    def _in_project(self) -> dict[str, str]:
        code = self._program.code
        rowless = {code.pieces[index].name for index in code.pieces_by_unit.get(None, [])}
        finder = BareSourceFinder(code.options.paths)
        return finder.sources_of(rowless, self._undescribed, set(self._described))

    @cached_property
    def _only_undescribed(self) -> str | None:
        names = [name for name in self._undescribed if "crt" not in name]
        return names[0] if len(names) == 1 and "." in names[0] else None
