from collections.abc import Iterable

from dlcov.binary.dwarf._lines import LineTable
from dlcov.binary.facts import Move

class Moves:
    def __init__(self, moves: Iterable[Move]) -> None: ...
    def apply(self, table: LineTable) -> LineTable: ...
