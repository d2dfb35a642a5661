"""A file's compilation units, each with its line table and its DIEs, wherever those are kept."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

from dlcov.binary.companions import Companions
from dlcov.binary.dwarf._dies import DebugInfo, DwarfUnit
from dlcov.binary.dwarf._lines import LineSection, LineTable
from dlcov.binary.dwarf._moves import Moves
from dlcov.binary.dwarf._ranges import subprograms
from dlcov.binary.dwarf.split import SplitFile
from dlcov.binary.extent import Extent
from dlcov.binary.facts import Bytes, Reader, SplitLink, Subprogram
from dlcov.binary.objectfile import DebugSource, ObjectFile, Processor

_LOCATION_SECTIONS = (".debug_loc", ".debug_loclists")


class LineDecoder(Protocol):
    def read(
        self, offset: int, directory: bytes, files: bool = True, rows: bool = True
    ) -> LineTable: ...


class _SectionSet:
    """The line tables and the DIEs of one set of sections, at the addresses that the code has."""

    def __init__(
        self,
        source: DebugSource,
        processor: Processor,
        reader: Reader,
        locations: bool,
        supplement: DebugInfo | None,
    ) -> None:
        def load(name: str) -> Bytes:
            return b"" if name in _LOCATION_SECTIONS and not locations else source.load(name)

        self._load = source.load
        self._processor = processor
        self._reader = reader
        self.info = DebugInfo(load, processor.big_endian, processor.address_mask, supplement, None)
        self.info.moves = None if source.moves is None else Moves(source.moves)

    @property
    def line_bytes(self) -> int:
        return len(self._load(".debug_line"))

    @cached_property
    def _line_section(self) -> LineSection:
        names = (".debug_line", ".debug_str", ".debug_line_str")
        data, strings, line_strings = map(self._load, names)
        processor = self._processor
        return LineSection(
            data, strings, line_strings, processor.big_endian, processor.address_mask
        )

    @cached_property
    def _decoder(self) -> LineDecoder:
        if self._reader == "fast":
            return self._line_section
        from dlcov.binary.dwarf.reference import ReferenceDecoder

        return ReferenceDecoder(self._load, self._processor, self._line_section)

    @cached_property
    def roots(self) -> dict[int | None, list[DwarfUnit]]:
        """The units that point to each line table, in order. Under None, those without one."""
        found: dict[int | None, list[DwarfUnit]] = {at: [] for at in self._line_section.offsets()}
        for root in self.info.units:
            if root.has_code:
                found.setdefault(
                    root.line_offset if root.line_offset in found else None, []
                ).append(root)
        return found

    def table(self, offset: int, directory: bytes, files: bool) -> LineTable:
        table = self._decoder.read(offset, directory, files=files)
        return table if self.info.moves is None else self.info.moves.apply(table)

    def paths_of(self, unit: DwarfUnit) -> list[bytes | None]:
        if unit.line_offset is None or unit.line_offset not in self.roots:
            return []
        # The partial units that dwz makes share a table but name no directory.
        roots = self.roots[unit.line_offset]
        directory = unit.directory or (roots[0].directory if roots else b"")
        return self._decoder.read(unit.line_offset, directory, rows=False).paths


@dataclass
class CompilationUnit:
    """A line table and the units that point to it. Either may be missing."""

    sections: _SectionSet
    line_offset: int | None
    #: Nearly always one. Old compilers made the units of an LTO link share a table.
    roots: list[DwarfUnit]
    #: How many bytes of line tables come before its own.
    position: int = 0

    @property
    def directory(self) -> bytes:
        return self.roots[0].directory if self.roots else b""


class Dwarf:
    """The DWARF of one file. Close it to free its memory at once.

    `open_object` opens a companion, in whatever container that is.
    """

    def __init__(
        self,
        image: ObjectFile,
        companions: Companions,
        open_object: Callable[[Extent], ObjectFile],
        reader: Reader = "fast",
        locations: bool = True,
    ) -> None:
        self.image = image
        self._companions = companions
        self._open_object = open_object
        self._split_files: dict[Extent, SplitFile] = {}
        self._completed: dict[DwarfUnit, DwarfUnit] = {}
        #: The .dwo files that are missing, or that are from another build.
        self.lost_split_files: list[bytes] = []
        self._by_info: dict[DebugInfo, _SectionSet] = {}
        shared = None
        if companions.supplement is not None:
            file = open_object(companions.supplement)
            supplement = _SectionSet(DebugSource(file.load), file.processor, reader, False, None)
            shared = supplement.info
            self._by_info[shared] = supplement
        self._sets = [
            _SectionSet(source, image.processor, reader, locations, shared)
            for source in image.debug_sources()
        ]
        self._by_info.update({sections.info: sections for sections in self._sets})

    def close(self) -> None:
        for info in (*self._by_info, *(unit.owner for unit in self._completed.values())):
            info.close()

    @cached_property
    def line_bytes(self) -> int:
        return sum(sections.line_bytes for sections in self._sets)

    def split_links(self) -> list[SplitLink]:
        units = (unit for sections in self._sets for unit in sections.info.units)
        links = (SplitLink(unit.directory, unit.dwo_name) for unit in units if unit.dwo_name)
        return list(dict.fromkeys(links))

    @cached_property
    def units(self) -> list[CompilationUnit]:
        """Every line table in order, then the units that have none."""
        with_tables, bare = [], []
        before = 0
        for sections in self._sets:
            for offset, roots in sections.roots.items():
                if offset is None:
                    bare += [CompilationUnit(sections, None, [root]) for root in roots]
                else:
                    with_tables.append(CompilationUnit(sections, offset, roots, before + offset))
            before += sections.line_bytes
        return [*with_tables, *bare]

    def table(self, unit: CompilationUnit, files: bool = True) -> LineTable:
        if unit.line_offset is None:
            return LineTable(5, b"", 0)
        return unit.sections.table(unit.line_offset, unit.directory, files)

    def paths_of(self, unit: DwarfUnit) -> list[bytes | None]:
        """Return the files that a unit's DIEs refer to by number."""
        unit = unit.skeleton or unit
        return self._by_info[unit.owner].paths_of(unit)

    def subprograms(self, unit: CompilationUnit) -> list[Subprogram]:
        found = []
        for root in unit.roots:
            found += subprograms(self.complete(root))
            self.release(root)
        return found

    def complete(self, root: DwarfUnit) -> DwarfUnit:
        """Return the unit with the DIEs: for a skeleton its split unit, if that can be found."""
        if not root.dwo_name:
            return root
        if root not in self._completed:
            found = self._find_split_unit(root)
            if found is None:
                self.lost_split_files.append(root.dwo_name)
                return root
            self._completed[root] = found
        return self._completed[root]

    def release(self, root: DwarfUnit) -> None:
        """Drop a skeleton's split unit. A program can have more .dwo files than may be open."""
        unit = self._completed.pop(root, None)
        if unit is not None:
            unit.owner.close()

    def _find_split_unit(self, skeleton: DwarfUnit) -> DwarfUnit | None:
        for extent in self._split_candidates(skeleton):
            split = self._split_files.get(extent) or SplitFile(self._open_object(extent))
            if split.is_package:
                self._split_files[extent] = split
            found = split.unit_for(skeleton)
            if found is not None:
                return found
        return None

    def _split_candidates(self, skeleton: DwarfUnit) -> list[Extent]:
        loose = self._companions.split.get(SplitLink(skeleton.directory, skeleton.dwo_name))
        return [extent for extent in (loose, self._companions.package) if extent is not None]
