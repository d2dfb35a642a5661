"""What a container format must offer. The DWARF reader and all above it know only this."""

from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from msgspec import Struct

from dlcov.binary.facts import Bytes, DebugLinks, Move, Segment, Slice, Span, Symbol
from dlcov.model.snapshot import Kind


class Processor(Struct, frozen=True):
    """What reading a file's code and addresses depends on."""

    name: str  # of the instruction set, such as "x86_64", "aarch64" or "riscv32"
    big_endian: bool = False
    #: Bit 0 of a code address selects an instruction set, as Thumb or microMIPS.
    tags_addresses: bool = False
    #: Addresses in its DWARF wrap around at this width.
    address_bits: int = 64

    @property
    def address_mask(self) -> int:
        return (1 << self.address_bits) - (2 if self.tags_addresses else 1)

    @property
    def byte_order(self) -> str:
        """As `struct` spells it."""
        return ">" if self.big_endian else "<"


class Region(Struct, frozen=True):
    """An executable section, or in a file without sections a segment."""

    span: Span
    number: int | None  # of the section, as its container counts them
    code: memoryview  # empty in a debug file


@dataclass(frozen=True)
class DebugSource:
    """One set of DWARF sections."""

    load: Callable[[str], Bytes]
    #: None if its addresses are the file's own. Otherwise, code that is in no move was discarded.
    moves: list[Move] | None = None


class ObjectFile(ABC):
    """A program, a library or an object, with one address space for its code.

    In an object, sections may all start at 0. The container lays them out side by side, as a linker
    would, and from there on an object reads like a program. Address 0 is left free in an object,
    since linkers put discarded code there.

    Any method raises DamagedError or UnsupportedError for a file that it cannot read.
    """

    #: The name of its row in the table of containers.
    container: str
    processor: Processor
    #: If not, a function's symbol runs up to the next one, and its DIE tells where it really ends.
    has_symbol_sizes = True
    #: If not, a function's DIE has a better name for it than its symbol has.
    has_linkage_names = True
    #: If not, linking drops and rearranges the rows of a unit, function by function.
    link_keeps_line_tables = True
    #: Builds commonly run an optimizer on the linked file. See `was_rewritten`.
    may_be_rewritten = False

    @property
    @abstractmethod
    def kind(self) -> Kind: ...

    @cached_property
    def linked(self) -> bool:
        return self.kind is not Kind.OBJECT

    # Sections. They go by DWARF's names, such as ".debug_line", however the container spells them.

    @abstractmethod
    def section_sizes(self) -> dict[str, int]:
        """Return the size, once inflated, of each section that `load` can be asked for."""

    @abstractmethod
    def load(self, name: str) -> Bytes:
        """Return the sections of one name, inflated, joined and relocated. Empty if none."""

    def debug_sources(self) -> list[DebugSource]:
        """Return its DWARF: its own sections, unless the linker left them in its objects."""
        return [DebugSource(self.load)]

    def notes(self) -> list[str]:
        """Return what the user should know of DWARF that could not be reached."""
        return []

    @property
    def other_debug_format(self) -> str:
        """Describes any debug info that it has in a format other than DWARF."""
        return ""

    # Code ranges

    @property
    @abstractmethod
    def regions(self) -> list[Region]:
        """The executable sections, by address."""

    @abstractmethod
    def name_of(self, region: Region) -> str: ...

    def region_at(self, address: int) -> Region | None:
        """Return the region that holds an address or ends at it."""
        index = bisect_right(self._region_starts, address) - 1
        if index < 0 or address > self.regions[index].span.end:
            return None
        return self.regions[index]

    @cached_property
    def _region_starts(self) -> list[int]:
        return [region.span.start for region in self.regions]

    def code_in(self, span: Span) -> memoryview:
        """Return the machine code at some addresses, or as much of it as the file has."""
        region = self.region_at(span.start)
        if region is None:
            return memoryview(b"")
        return region.code[span.start - region.span.start : span.end - region.span.start]

    @property
    def segments(self) -> list[Segment]:
        """What is loaded, in order. Without any, a load address is that of address 0."""
        return []

    # Symbols

    @property
    @abstractmethod
    def has_symbols(self) -> bool: ...

    @property
    @abstractmethod
    def functions(self) -> list[Symbol]:
        """The function symbols, each at the address of its first instruction."""

    def source_names(self) -> list[str]:
        """Return the names that the symbols give the sources, whether or not they have DWARF."""
        return []

    def address_of(self, name: str) -> int | None:
        """Return the address of the function with this symbol, or None if there is none."""
        return next((symbol.address for symbol in self.functions if symbol.name == name), None)

    def source_name_of(self, symbol: Symbol) -> str | None:
        """Return which of those a function is from, if the symbols tell."""
        return None

    @property
    def link_keeps_sizes(self) -> bool:
        """A function's symbol has the same size in an object and in what that is linked into."""
        return True

    @property
    def was_rewritten(self) -> bool:
        """A tool has changed its functions and their rows since the link."""
        return False

    @property
    def is_lto(self) -> bool:
        """It is an object that holds a compiler's IR, to be compiled at link time."""
        return False

    # Identity

    @property
    @abstractmethod
    def build_id(self) -> str:
        """What matches a linked file to its symbols, in hex. Empty if it has none."""

    @abstractmethod
    def debug_links(self) -> DebugLinks:
        """Return how the file names the others that hold its debug info."""

    # Unwind ranges

    def unwind_ranges(self) -> list[Span] | None:
        """Return the code that has call frame information, or None if that is not known."""
        return None


#: Given an entry of DebugLinks.objects, yields the files that it may mean, the likeliest first.
ObjectFinder = Callable[[bytes], Iterable[memoryview]]


@dataclass(frozen=True)
class FileSet:
    """A file's bytes, and those of the files that hold its debug info."""

    data: memoryview
    debug_file: memoryview | None = None
    objects: ObjectFinder = lambda name: ()


class DebugPlace(NamedTuple):
    """Where a debug file may be."""

    path: str
    label: str  # as messages call it, such as "dSYM prog.dSYM"


@dataclass(frozen=True)
class Container:
    """A format's row in the table of containers. It imports its parser only when that is needed."""

    name: str
    #: Given a file's first bytes, tells whether it is of this format and can hold code.
    recognizes: Callable[[bytes], bool]
    open: Callable[[FileSet], ObjectFile]
    #: Tells the same of a file that wraps several others, and then finds those in its bytes.
    is_sliced: Callable[[bytes], bool] = lambda head: False
    slices: Callable[[memoryview], list[Slice]] = lambda data: []
    #: Given a file and the debug directories, yields where to look besides where gdb does.
    debug_places: Callable[[str, Sequence[str]], Iterable[DebugPlace]] = lambda file, roots: ()
    #: A directory with one of these suffixes stands for the one file that it holds.
    bundle_suffixes: tuple[str, ...] = ()
