"""An artifact opened for measuring: its functions, its units, and which of their rows are live."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cached_property

from dlcov.binary import annotations
from dlcov.binary.companions import Companions
from dlcov.binary.containers import open_object
from dlcov.binary.dwarf._lines import LineTable
from dlcov.binary.dwarf.units import Dwarf
from dlcov.binary.errors import DamagedError, UnsupportedError
from dlcov.binary.extent import Extent, unchanged
from dlcov.binary.limits import MAX_CODE_BYTES
from dlcov.binary.objectfile import ObjectFile
from dlcov.measure._code import CodeMap
from dlcov.measure.address_zero import live_at_zero
from dlcov.measure.explain import Explainer
from dlcov.measure.options import MeasureOptions
from dlcov.measure.pieces import Piece, find_pieces, merge_spans
from dlcov.measure.prefix_maps import find_prefix_maps
from dlcov.measure.sources import SourceKeys
from dlcov.measure.unwinding import pieces_without_unwind
from dlcov.model.paths import is_users

#: Up to this size, line tables are kept until they are measured, and not decoded a second time.
_MOST_KEPT_LINE_BYTES = 4 * 2**20


class Code:
    def __init__(
        self,
        image: ObjectFile,
        companions: Companions,
        options: MeasureOptions,
        file: str | None = None,
    ) -> None:
        self.image = image
        self.options = options
        self.companions = companions
        self.notes = [*companions.notes, *image.notes()]
        self.dwarf = Dwarf(
            image, companions, open_object, options.reader, locations=options.variables
        )
        maps = find_prefix_maps(self.dwarf, options.paths, file)
        self.keys = SourceKeys.under(options.paths, maps)
        if image.other_debug_format:
            self._require_own_dwarf(image.other_debug_format)
        regions = merge_spans(region.span for region in image.regions)
        if sum(span.end - span.start for span in regions) > MAX_CODE_BYTES:
            raise DamagedError(f"it claims over {MAX_CODE_BYTES >> 30} GiB of code")
        self.pieces = find_pieces(self.dwarf, regions)
        self.map = CodeMap(regions, self.pieces, image.linked)
        zero = live_at_zero(self.dwarf, self.pieces)
        self.map.name_at_zero = None if zero is None else zero.subprogram
        is_kept = self.dwarf.line_bytes <= _MOST_KEPT_LINE_BYTES
        self._tables: dict[int, LineTable] = {}
        for index, unit in enumerate(self.dwarf.units):
            live = zero.sequence if zero is not None and zero.unit == index else -1
            table = self.dwarf.table(unit, files=is_kept)
            self.map.add(table, live)
            if is_kept:
                self._tables[index] = table
        #: By unit, the addresses at which its live sequences run into others.
        self.overlaps = self.map.settle()
        if image.linked and not image.link_keeps_line_tables:
            self.overlaps = _without_folded_functions(self.overlaps, self.pieces)
        self.pieces_by_unit = self.map.pieces_by_unit()

    def _require_own_dwarf(self, other_format: str) -> None:
        """Refuse a file whose only DWARF is what the toolchain's libraries brought along."""
        roots = (root for unit in self.dwarf.units for root in unit.roots)
        if not any(is_users(self.keys.of_unit(root.directory, root.name)) for root in roots):
            raise UnsupportedError(
                f"its debug info is {other_format}, and only DWARF is read: build with -gdwarf"
            )

    @classmethod
    @contextmanager
    def open(
        cls, extent: Extent, companions: Companions, options: MeasureOptions
    ) -> Iterator["Code"]:
        """Open a file for a `with` statement, which raises if the file changed meanwhile."""
        with unchanged([extent, *companions.extents()]):
            code = cls(open_object(extent, companions), companions, options, extent.file)
            with closing(code.dwarf):
                yield code

    def table_of(self, index: int) -> LineTable:
        return self._tables.get(index) or self.dwarf.table(self.dwarf.units[index])

    def take_table(self, index: int) -> LineTable:
        """Return a unit's line table, and let go of it."""
        table = self.table_of(index)
        self._tables.pop(index, None)
        return table

    @cached_property
    def annotations(self) -> annotations.Annotations:
        data = self.image.load(annotations.SECTION)
        return annotations.read_annotations(data, self.image.processor.big_endian)

    @cached_property
    def explainer(self) -> Explainer:
        return Explainer(self.annotations.contributions, self.pieces, self.keys)

    @cached_property
    def without_unwind(self) -> set[int] | None:
        """The indices of the pieces that have no call frame information, or None if unknown."""
        return pieces_without_unwind(self.image, self.pieces)

    def place_of(self, address: int) -> str:
        """Spell an address as other tools do: in an object, as a section and an offset."""
        region = self.image.region_at(address)
        if self.image.linked or region is None:
            return f"{address:#x}"
        return f"{self.image.name_of(region)}+{address - region.span.start:#x}"


def _without_folded_functions(
    overlaps: dict[int, list[int]], pieces: list[Piece]
) -> dict[int, list[int]]:
    """dsymutil joins the sequences of neighbors, so those of folded copies differ in length."""
    starts = {piece.start for piece in pieces}
    return {unit: [at for at in found if at not in starts] for unit, found in overlaps.items()}
