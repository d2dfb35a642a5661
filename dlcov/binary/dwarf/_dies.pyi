from collections.abc import Callable

from dlcov.binary.dwarf._moves import Moves
from dlcov.binary.facts import Bytes

class DebugInfo:
    units: list[DwarfUnit]
    moves: Moves | None
    def __init__(
        self,
        load: Callable[[str], Bytes],
        big_endian: bool,
        address_mask: int,
        supplement: DebugInfo | None,
        skeleton: DwarfUnit | None,
    ) -> None: ...
    def close(self) -> None: ...

class DwarfUnit:
    has_code: bool
    name: bytes
    directory: bytes
    producer: bytes
    dwo_name: bytes
    line_offset: int | None
    dwo_id: int | None
    owner: DebugInfo
    skeleton: DwarfUnit | None
