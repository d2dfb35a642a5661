"""A breakpoint's locations, and how gdb finds the end of a prologue to move one past it."""

import re
from enum import Enum, auto

from msgspec import Struct

from dlcov.binary.objectfile import ObjectFile

# push %rbp, then mov %rsp,%rbp in any of its encodings, perhaps after endbr64.
_X86_64_FRAME_SETUP = re.compile(rb"(\xf3\x0f\x1e\xfa)?\x55\x48?(\x89\xe5|\x8b\xec)")


class Location(Struct, frozen=True, gc=False):
    """An address at which `break FILE:LINE` puts a breakpoint."""

    file: int  # an index into Unit.files
    line: int
    address: int


class VariableInScope(Struct, frozen=True, gc=False):
    name: str
    line: int  # where it is declared
    located: bool  # it has a location or a constant value here
    entry_value: bool  # that location is an entry value, which a debugger needs the caller for
    parameter: bool = False


class Frame(Struct):
    """A function, or a call that is inlined, as a debugger shows it at one address."""

    function: str  # the linkage name, else the plain one
    call_line: int | None  # of an inlined call
    variables: list[VariableInScope]  # innermost block first
    #: Those of the inner blocks of a function that is inlined somewhere. Where this copy has no
    #: such block, gdb lists the block's variables throughout the function, as optimized out.
    nested: list[VariableInScope] = []


class Prologues(Enum):
    """Where gdb takes a function's body to start, if no row is marked prologue_end."""

    NOT_MOVED = auto()  # assembly: every breakpoint stays at its row
    AT_ENTRY = auto()  # GCC's location lists are right from the first instruction on
    BY_ROWS = auto()  # at the second row
    BY_CODE = auto()  # at the first row after the frame pointer is set up


def prologues_of(image: ObjectFile, producer: str, has_location_lists: bool) -> Prologues:
    if producer.startswith("GNU AS"):
        return Prologues.NOT_MOVED
    if producer.startswith("GNU ") and has_location_lists:
        return Prologues.AT_ENTRY
    # gdb knows clang by the start of this string, so not as "Debian clang".
    if image.processor.name == "x86_64" and not producer.startswith("clang "):
        return Prologues.BY_CODE
    return Prologues.BY_ROWS


def frame_setup_size(image: ObjectFile, address: int) -> int:
    """Return how many bytes at the entry of an x86-64 function set up its frame pointer."""
    region = image.region_at(address)
    if region is None:
        return 0
    offset = address - region.span.start
    setup = _X86_64_FRAME_SETUP.match(region.code, offset)
    return 0 if setup is None else setup.end() - offset
