"""A file's compilation units, each with its line table and its DIEs, wherever those are kept."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol

from dlcov.binary.companions import Companions
from dlcov.binary.dwarf._dies import DebugInfo, DwarfUnit
from dlcov.binary.dwarf._lines import LineSection, LineTable
from dlcov.binary.dwarf._ranges import subprograms
from dlcov.binary.dwarf.split import SplitFile
from dlcov.binary.extent import Extent
from dlcov.binary.facts import Bytes, Reader, SplitLink, Subprogram
from dlcov.binary.objectfile import ObjectFile

_LOCATION_SECTIONS = (".debug_loc", ".debug_loclists")


class LineDecoder(Protocol):
    def read(
        self, offset: int, directory: bytes, files: bool = True, rows: bool = True
    ) -> LineTable: ...


@dataclass
class CompilationUnit:
    """A line table and the units that point to it. Either may be missing."""

    line_offset: int | None
    #: Nearly always one. Old compilers made the units of an LTO link share a table.
    roots: list[DwarfUnit] = field(default_factory=list)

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
        self._reader = reader
        self._locations = locations
        self._companions = companions
        self._open_object = open_object
        self._split_files: dict[Extent, SplitFile] = {}
        self._completed: dict[DwarfUnit, DwarfUnit] = {}
        #: The .dwo files that are missing, or that are from another build.
        self.lost_split_files: list[bytes] = []
        self._supplement: Dwarf | None = None
        if companions.supplement is not None:
            supplement = open_object(companions.supplement)
            self._supplement = Dwarf(supplement, Companions(), open_object, reader, locations=False)
        shared = None if self._supplement is None else self._supplement.info
        mask = image.processor.address_mask
        self.info: DebugInfo = DebugInfo(self._load, image.processor.big_endian, mask, shared, None)

    def close(self) -> None:
        self.info.close()
        for unit in self._completed.values():
            unit.owner.close()
        if self._supplement is not None:
            self._supplement.close()

    def _load(self, name: str) -> Bytes:
        return b"" if name in _LOCATION_SECTIONS and not self._locations else self.image.load(name)

    @cached_property
    def _line_section(self) -> LineSection:
        names = (".debug_line", ".debug_str", ".debug_line_str")
        data, strings, line_strings = map(self.image.load, names)
        mask = self.image.processor.address_mask
        return LineSection(data, strings, line_strings, self.image.processor.big_endian, mask)

    @cached_property
    def _decoder(self) -> LineDecoder:
        if self._reader == "fast":
            return self._line_section
        from dlcov.binary.dwarf.reference import ReferenceDecoder

        return ReferenceDecoder(self.image, self._line_section)

    @cached_property
    def units(self) -> list[CompilationUnit]:
        """Every line table in order, then the units that have none."""
        tables = {offset: CompilationUnit(offset) for offset in self._line_section.offsets()}
        bare = []
        for root in self.info.units:
            if root.has_code and root.line_offset in tables:
                tables[root.line_offset].roots.append(root)
            elif root.has_code:
                bare.append(CompilationUnit(None, [root]))
        return [*tables.values(), *bare]

    def table(self, unit: CompilationUnit, files: bool = True) -> LineTable:
        if unit.line_offset is None:
            return LineTable(5, b"", 0)
        return self._decoder.read(unit.line_offset, unit.directory, files=files)

    def paths_of(self, unit: DwarfUnit) -> list[bytes | None]:
        """Return the files that a unit's DIEs refer to by number."""
        unit = unit.skeleton or unit
        if self._supplement is not None and unit.owner is self._supplement.info:
            return self._supplement.paths_of(unit)
        if unit.line_offset not in self._directories:
            return []
        directory = unit.directory or self._directories[unit.line_offset]
        return self._decoder.read(unit.line_offset, directory, rows=False).paths

    @cached_property
    def _directories(self) -> dict[int, bytes]:
        """By line table. The partial units that dwz makes share a table but name no directory."""
        with_tables = (unit for unit in self.units if unit.line_offset is not None)
        return {unit.line_offset or 0: unit.directory for unit in with_tables}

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
