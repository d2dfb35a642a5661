"""Split DWARF: .dwo files, and the .dwp packages that gather them (DWARF 5, section 7.3)."""

import struct
from functools import cached_property

from dlcov.binary.dwarf._dies import DebugInfo, DwarfUnit
from dlcov.binary.errors import DamagedError, UnsupportedError
from dlcov.binary.facts import Bytes
from dlcov.binary.objectfile import ObjectFile

#: The sections that a package's index divides, by the index's version and its column's id.
_COMMON_COLUMNS = {1: ".debug_info", 3: ".debug_abbrev", 6: ".debug_str_offsets"}
_COLUMNS = {
    2: _COMMON_COLUMNS | {5: ".debug_loc"},
    5: _COMMON_COLUMNS | {5: ".debug_loclists", 8: ".debug_rnglists"},
}
_INDEX_HEADER_SIZE = 16
_MAX_COLUMNS = 16


class SplitFile:
    def __init__(self, image: ObjectFile) -> None:
        self._image = image
        self.is_package = ".debug_cu_index" in image.section_sizes()

    def unit_for(self, skeleton: DwarfUnit) -> DwarfUnit | None:
        """Return the unit with a skeleton's id, or None if the file is from another build."""
        image = self._image
        if self.is_package and skeleton.dwo_id not in self._index:
            return None
        shares = self._index[skeleton.dwo_id or 0] if self.is_package else {}

        def load(name: str) -> Bytes:
            return memoryview(image.load(name + ".dwo"))[shares.get(name, slice(None))]

        info = DebugInfo(
            load, image.processor.big_endian, image.processor.address_mask, None, skeleton
        )
        for unit in info.units:
            if unit.dwo_id == skeleton.dwo_id:
                return unit
        info.close()
        return None

    @cached_property
    def _index(self) -> dict[int, dict[str, slice]]:
        """Each unit's share of each section, by the unit's id."""
        return read_index(self._image.load(".debug_cu_index"), self._image.processor.byte_order)


def read_index(data: Bytes, order: str) -> dict[int, dict[str, slice]]:
    def numbers(layout: str, offset: int = 0) -> tuple[int, ...]:
        try:
            return struct.unpack_from(order + layout, data, offset)
        except struct.error as error:
            raise DamagedError("the index of its .dwp file is cut short") from error

    word, column_count, unit_count, slot_count = numbers("4I")
    # Version 2 takes four bytes, and version 5 two and some padding.
    version = word if word == 2 else numbers("H")[0]
    if version not in _COLUMNS:
        raise UnsupportedError(f"version {version} of the .dwp format is not supported")
    if column_count > _MAX_COLUMNS:
        raise DamagedError(f"the index of its .dwp file claims {column_count:,} columns")
    ids = numbers(f"{slot_count}Q", _INDEX_HEADER_SIZE)
    rows = numbers(f"{slot_count}I", _INDEX_HEADER_SIZE + 8 * slot_count)
    cell_count = column_count * (1 + 2 * unit_count)
    cells = numbers(f"{cell_count}I", _INDEX_HEADER_SIZE + 12 * slot_count)
    index: dict[int, dict[str, slice]] = {}
    for unit_id, row in zip(ids, rows, strict=True):
        if not 0 < row <= unit_count:
            continue
        shares = index[unit_id] = {}
        for column in range(column_count):
            offset = cells[row * column_count + column]
            size = cells[(row + unit_count) * column_count + column]
            shares[_COLUMNS[version].get(cells[column], "")] = slice(offset, offset + size)
    return index
