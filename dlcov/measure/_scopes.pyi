from collections.abc import Callable

from dlcov.binary.dwarf._dies import DwarfUnit
from dlcov.measure._tally import UnitTally
from dlcov.model.unit import Origin

class ScopeWalker:
    origins: list[Origin]
    def __init__(
        self, tally: UnitTally, file_index: Callable[[DwarfUnit, int], int], with_variables: bool
    ) -> None: ...
    def walk(self, unit: DwarfUnit) -> None: ...
    def finish(self) -> list[int]: ...
