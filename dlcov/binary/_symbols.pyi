from dlcov.binary.elf import Bytes
from dlcov.binary.facts import Placement, Symbol
from dlcov.binary.machines import Machine

class SymbolTable:
    def __init__(
        self,
        data: Bytes,
        extended_indices: Bytes,
        placements: list[Placement],
        machine: Machine,
        big_endian: bool,
        word_size: int,
    ) -> None: ...
    def functions(self, names: Bytes) -> list[Symbol]: ...
    def relocate(self, target: bytearray, relocations: Bytes, section_type: int) -> None: ...
