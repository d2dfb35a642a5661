from dlcov.binary.dwarf._dies import DwarfUnit
from dlcov.binary.facts import Subprogram

def subprograms(unit: DwarfUnit) -> list[Subprogram]: ...
