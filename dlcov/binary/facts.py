"""The plain values that the parsers return."""

from enum import IntEnum, IntFlag

from msgspec import Struct

from dlcov.model.snapshot import Kind


class Binding(IntEnum):
    LOCAL = 0
    GLOBAL = 1
    WEAK = 2


class Span(Struct, frozen=True, order=True, gc=False):
    """The addresses from `start` up to, but without, `end`."""

    start: int
    end: int


class Placement(Struct, frozen=True, gc=False):
    """What a section means for the symbols in it."""

    base: int  # added to their values
    holds_functions: bool
    matters: bool  # a relocation against it bears on some figure


class Symbol(Struct, frozen=True, gc=False):
    """A function symbol that has a size."""

    address: int
    size: int
    name: str
    binding: int
    tagged: bool = False  # its address had bit 0 set, as a Thumb function's has


class RowFlag(IntFlag):
    IS_STMT = 1
    END_SEQUENCE = 2
    PROLOGUE_END = 4
    EPILOGUE_BEGIN = 8
    BASIC_BLOCK = 16


class Row(Struct, frozen=True, gc=False):
    address: int
    file: int  # as the table numbers its files
    line: int
    column: int
    flags: int


class LineSequence(Struct, frozen=True, gc=False):
    """A run of rows over contiguous code."""

    base: int  # what DW_LNE_set_address gave it: the field that a linker fills in
    start: int
    end: int
    first_line: int


class Subprogram(Struct, frozen=True, gc=False):
    """A subprogram DIE that has code."""

    name: str  # the linkage name, else the plain one
    line: int
    spans: list[Span]


class SplitLink(Struct, frozen=True, array_like=True, gc=False):
    """How a skeleton unit names its .dwo file."""

    directory: bytes
    name: bytes


class Survey(Struct, frozen=True, omit_defaults=True):
    """What a look at an ELF file's headers tells. It depends on the file's bytes alone."""

    kind: Kind
    build_id: str = ""
    #: A hash of the machine code, or "" if the file holds none.
    code_hash: str = ""
    has_line_section: bool = False
    #: Its code sections have sizes but no bytes.
    is_debug_file: bool = False
    #: The inflated size of its debug sections: roughly what measuring it costs.
    weight: int = 0
    debug_link: bytes = b""
    debug_link_crc: int = 0
    supplement_link: bytes = b""
    supplement_id: str = ""
    split_links: list[SplitLink] = []
