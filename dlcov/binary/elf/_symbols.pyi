from dlcov.binary.elf.machines import Machine, SectionPlacement
from dlcov.binary.facts import Bytes, Symbol

class SymbolTable:
    def __init__(
        self,
        data: Bytes,
        extended_indices: Bytes,
        placements: list[SectionPlacement],
        machine: Machine,
        big_endian: bool,
        word_size: int,
    ) -> None: ...
    def functions(self, names: Bytes) -> list[Symbol]: ...
    def file_names(self, names: Bytes) -> list[str]: ...
    def file_before(self, address: int, names: Bytes) -> str: ...
    def relocate(self, target: bytearray, relocations: Bytes, section_type: int) -> None: ...
