"""An artifact opened for measuring: its functions, its units, and which of their rows are live."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

from dlcov.binary import annotations
from dlcov.binary._ranges import subprograms
from dlcov.binary.companions import Companions
from dlcov.binary.dwarf import Dwarf
from dlcov.binary.elf import ElfFile
from dlcov.binary.extent import Extent
from dlcov.binary.facts import Span
from dlcov.binary.image import Image
from dlcov.measure._code import CodeMap
from dlcov.measure.explain import Explainer
from dlcov.measure.jobs import Options
from dlcov.measure.pieces import base_name, find_pieces, merge_spans
from dlcov.measure.sources import SourceKeys


@dataclass(frozen=True)
class _SequenceAtZero:
    unit: int
    sequence: int


class Code:
    """Use it in a `with` statement, so that its memory is freed at the end."""

    def __init__(self, image: Image, companions: Companions, options: Options) -> None:
        self.image = image
        self.options = options
        self.notes = companions.notes
        self.keys = SourceKeys.under(options.paths)
        self.dwarf = Dwarf(image, companions, options.reader, locations=options.variables)
        regions = merge_spans(region.span for region in image.regions)
        self.pieces = find_pieces(self.dwarf, regions)
        self.map = CodeMap(regions, self.pieces, image.linked)
        zero = self._live_at_zero()
        for index, unit in enumerate(self.dwarf.units):
            live = zero.sequence if zero is not None and zero.unit == index else -1
            self.map.add(self.dwarf.table(unit, files=False), live)
        #: By unit, the addresses at which its live sequences run into others.
        self.overlaps = self.map.settle()
        self.pieces_by_unit = self.map.pieces_by_unit()

    @classmethod
    def open(cls, extent: Extent, companions: Companions, options: Options) -> Self:
        program = ElfFile(extent.map())
        debug = program if companions.debug_file is None else ElfFile(companions.debug_file.map())
        return cls(Image(debug, program), companions, options)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.dwarf.close()

    @cached_property
    def annotations(self) -> annotations.Annotations:
        data = self.image.load(annotations.SECTION)
        return annotations.read_annotations(data, self.image.elf.big_endian)

    @cached_property
    def explainer(self) -> Explainer:
        return Explainer(self.annotations.contributions, self.pieces, self.keys)

    def place_of(self, address: int) -> str:
        """Spell an address as other tools do: in an object, as a section and an offset."""
        region = self.image.region_at(address)
        if self.image.linked or region is None:
            return f"{address:#x}"
        return f"{self.image.name_of(region)}+{address - region.span.start:#x}"

    def _live_at_zero(self) -> _SequenceAtZero | None:
        """Pick the sequence of the function at address 0, if there is such a function.

        In firmware it lies among all the sequences that the linker discarded. It is the one whose
        unit describes that function, that ends where a function ends, and whose line is nearest.
        """
        if not self.pieces or self.pieces[0].start != 0:
            return None
        names = {base_name(symbol.name) for symbol in self.image.functions if symbol.address == 0}
        ends = {piece.end for piece in self.pieces}
        first = Span(0, self.pieces[0].end)
        ranked = []
        for index, unit in enumerate(self.dwarf.units):
            at_zero = [
                found
                for root in unit.roots
                for found in subprograms(self.dwarf.complete(root))
                if found.spans[0].start == 0
            ]
            lines = [found.line for found in at_zero if found.name in names]
            if at_zero and not lines and all(found.spans[0] != first for found in at_zero):
                continue
            sequences = self.dwarf.table(unit, files=False).list_sequences()
            for number, sequence in enumerate(sequences):
                if sequence.base == 0 and (lines or sequence.end in ends):
                    distance = min((abs(sequence.first_line - line) for line in lines), default=0)
                    ranked.append((not lines, sequence.end not in ends, distance, index, number))
        return _SequenceAtZero(*min(ranked)[-2:]) if ranked else None
