"""What differs between processors: the relocations in their debug sections, and address tags.

Relocation numbers are from each processor's ELF supplement.
"""

from dataclasses import dataclass, field
from enum import IntEnum

from msgspec import Struct


class Operation(IntEnum):
    SET = 1
    #: Where the linker may shorten code, a distance is one address added and another subtracted.
    ADD = 2
    SUBTRACT = 3
    #: The address less that of the field, as in .eh_frame. Its section counts as being at 0.
    RELATIVE = 4
    #: The field already holds its value, which only a linker that shortens code would change.
    KEEP = 0


class SectionPlacement(Struct, frozen=True, gc=False):
    """What a section means for the symbols in it."""

    base: int  # added to their values
    holds_functions: bool
    matters: bool  # a relocation against it bears on some figure


#: As a width: the field is a ULEB128.
LEB = 0


@dataclass(frozen=True)
class Relocation:
    operation: Operation
    bits: int


@dataclass(frozen=True)
class Machine:
    relocations: dict[int, Relocation] = field(default_factory=dict)
    #: Bit 0 of a code address selects an instruction set, as Thumb or microMIPS.
    tags_addresses: bool = False
    #: Linking may change a function's size.
    relaxes: bool = False
    #: r_info is a symbol and three types, not one word.
    splits_relocation_info: bool = False


def _rules(operation: Operation, widths: dict[int, int]) -> dict[int, Relocation]:
    return {number: Relocation(operation, bits) for number, bits in widths.items()}


def _sets(widths: dict[int, int]) -> dict[int, Relocation]:
    return _rules(Operation.SET, widths)


def _relative(widths: dict[int, int]) -> dict[int, Relocation]:
    return _rules(Operation.RELATIVE, widths)


_SPARC = Machine(_sets({3: 32, 23: 32, 32: 64, 54: 64, 55: 16}) | _relative({6: 32, 46: 64}))
_MACHINES = {
    "EM_X86_64": Machine(_sets({1: 64, 10: 32, 11: 32}) | _relative({2: 32, 24: 64})),
    "EM_386": Machine(_sets({1: 32}) | _relative({2: 32})),
    "EM_AARCH64": Machine(_sets({257: 64, 258: 32, 259: 16}) | _relative({260: 64, 261: 32})),
    "EM_ARM": Machine(_sets({2: 32, 38: 32}) | _relative({3: 32, 42: 32}), tags_addresses=True),
    "EM_RISCV": Machine(
        _sets({1: 32, 2: 64, 53: 6, 54: 8, 55: 16, 56: 32, 60: LEB})
        | _relative({57: 32})
        | _rules(Operation.ADD, {33: 8, 34: 16, 35: 32, 36: 64})
        | _rules(Operation.SUBTRACT, {37: 8, 38: 16, 39: 32, 40: 64, 52: 6, 61: LEB}),
        relaxes=True,
    ),
    "EM_LOONGARCH": Machine(
        _sets({1: 32, 2: 64})
        | _relative({99: 32, 109: 64})
        | _rules(Operation.ADD, {47: 8, 48: 16, 49: 24, 50: 32, 51: 64, 105: 6, 107: LEB})
        | _rules(Operation.SUBTRACT, {52: 8, 53: 16, 54: 24, 55: 32, 56: 64, 106: 6, 108: LEB}),
        relaxes=True,
    ),
    "EM_PPC": Machine(_sets({1: 32, 24: 32}) | _relative({26: 32})),
    "EM_PPC64": Machine(_sets({1: 32, 24: 32, 38: 64, 43: 64}) | _relative({26: 32, 44: 64})),
    "EM_S390": Machine(_sets({4: 32, 22: 64}) | _relative({5: 32, 23: 64})),
    "EM_MIPS": Machine(
        _sets({2: 32, 18: 64}) | _relative({248: 32}),
        tags_addresses=True,
        splits_relocation_info=True,
    ),
    "EM_SPARC": _SPARC,
    "EM_SPARC32PLUS": _SPARC,
    "EM_SPARCV9": _SPARC,
    "EM_QDSP6": Machine(_sets({6: 32}) | _relative({31: 32})),
    "EM_AVR": Machine(
        _sets({1: 32, 4: 16})
        | _relative({36: 32})
        | _rules(Operation.KEEP, {30: 8, 31: 16, 32: 32}),
        relaxes=True,
    ),
    "EM_MSP430": Machine(_sets({1: 32, 3: 16, 5: 16}), relaxes=True),
    "EM_BPF": Machine(_sets({2: 64, 3: 32, 4: 32})),
}


def machine_named(name: str) -> Machine:
    """Return a processor's rules. A linked file needs none, so an unknown processor has none."""
    return _MACHINES.get(name, Machine())
