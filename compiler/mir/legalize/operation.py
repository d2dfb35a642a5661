"""What a legalization rule is given."""

from collections.abc import Sequence
from typing import NamedTuple

from compiler.mir.function import Reg
from compiler.mir.types import LowType


class Operation(NamedTuple):
    """A pure operation that the target lacks. The rule builds its result in another way."""

    opcode: str
    type: LowType
    uses: Sequence[Reg]
    predicate: str


def is_wide(type: LowType) -> bool:
    """Whether it is an integer that takes several registers."""
    return type.bits > 64 and not type.is_float
