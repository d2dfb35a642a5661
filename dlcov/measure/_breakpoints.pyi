from collections.abc import Callable

from dlcov.binary.dwarf._lines import LineTable
from dlcov.measure._blocks import Blocks
from dlcov.measure._tally import UnitTally
from dlcov.measure.locations import Location, Prologues
from dlcov.model.unit import FileLandings, Origin

class BreakpointTable:
    def __init__(
        self,
        table: LineTable,
        tally: UnitTally,
        blocks: Blocks,
        prologues: Prologues,
        frame_setup: Callable[[int], int],
    ) -> None: ...
    def locations(self) -> list[Location]: ...
    def exceptions(self) -> list[FileLandings]: ...
    def last_lines(self, origins: list[Origin]) -> dict[Origin, int]: ...
