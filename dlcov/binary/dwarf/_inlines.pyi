from dlcov.binary.dwarf._dies import DwarfUnit
from dlcov.binary.facts import Instance

def instances(unit: DwarfUnit) -> list[Instance]: ...
