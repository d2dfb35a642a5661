"""The plain values that the parsers return."""

from enum import IntEnum, IntFlag
from typing import Literal

from msgspec import Struct, field

from dlcov.model.snapshot import Kind

Bytes = bytes | bytearray | memoryview
#: What decodes line tables.
Reader = Literal["fast", "pyelftools"]


class Binding(IntEnum):
    LOCAL = 0
    GLOBAL = 1
    WEAK = 2


class Span(Struct, frozen=True, order=True, gc=False):
    """The addresses from `start` up to, but without, `end`."""

    start: int
    end: int


class Move(Struct, frozen=True, order=True, gc=False):
    """Some addresses of an object's DWARF, and where the code at them starts now."""

    span: Span
    destination: int


class Slice(Struct, frozen=True, gc=False):
    """A file inside another, such as one architecture of a fat file."""

    name: str
    offset: int
    size: int


class Segment(Struct, frozen=True, gc=False):
    """A part of a linked file that is loaded into memory."""

    address: int
    offset: int  # in the file
    size: int  # in the file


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
    has_discriminator: bool = False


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


class Instance(Struct, eq=False):
    """A function's code: a subprogram, or one inlined call of it."""

    name: str  # the linkage name, else the plain one
    spans: list[Span]
    #: Where it was inlined, with the file as its unit's line table numbers it.
    call_file: int | None
    call_line: int
    inlined: list["Instance"]


class SplitLink(Struct, frozen=True, array_like=True, gc=False):
    """How a skeleton unit names its .dwo file."""

    directory: bytes
    name: bytes


class DebugLinks(Struct, frozen=True, omit_defaults=True):
    """How a file names the others that hold its debug info."""

    debug_file: bytes = b""
    debug_file_crc: int | None = 0  # None in a container that records no checksum
    #: Where dwz moved what several files share.
    supplement: bytes = b""
    supplement_id: str = ""
    #: The objects in which the linker left the DWARF, each as "path" or "archive(member)".
    objects: list[bytes] = []


class Survey(Struct, frozen=True, omit_defaults=True):
    """What a look at a file's headers tells. It depends on the file's bytes alone."""

    kind: Kind
    container: str
    build_id: str = ""
    #: A hash of the machine code, or "" if the file holds none.
    code_hash: str = ""
    #: The inflated size of .debug_line.
    line_bytes: int = 0
    #: Its code sections have sizes but no bytes.
    is_debug_file: bool = False
    #: The inflated size of its debug sections: roughly what measuring it costs.
    weight: int = 0
    links: DebugLinks = field(default_factory=DebugLinks)
    split_links: list[SplitLink] = []

    @property
    def has_line_section(self) -> bool:
        return self.line_bytes > 0
