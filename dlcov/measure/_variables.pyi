from dlcov.binary.dwarf._dies import DwarfUnit
from dlcov.measure.locations import Frame

def frames_at(unit: DwarfUnit, addresses: list[int]) -> dict[int, list[Frame]]: ...
