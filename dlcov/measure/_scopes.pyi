from collections.abc import Callable

from dlcov.binary.dwarf._dies import DwarfUnit
from dlcov.measure._blocks import Blocks
from dlcov.measure._tally import UnitTally
from dlcov.model.unit import Origin

class ScopeWalker:
    origins: list[Origin]
    blocks: Blocks
    local_starts: set[tuple[int, int]]
    inlined_calls: int
    def __init__(
        self, tally: UnitTally, file_index: Callable[[DwarfUnit, int], int], with_variables: bool
    ) -> None: ...
    def walk(self, unit: DwarfUnit) -> None: ...
    def finish(self) -> list[int]: ...
