"""The source behind some addresses: what `dlcov locate` answers."""

from enum import StrEnum

from msgspec import Struct, field


class AddressStatus(StrEnum):
    LOCATED = "located"
    LINE_ZERO = "line-zero"
    UNMAPPED = "unmapped"


class Cause(StrEnum):
    """What a second compile shows a line-0 instruction to be."""

    MERGED = "merged"
    SPILL = "spill"
    RELOAD = "reload"
    PADDING = "padding"


class SourceFrame(Struct, frozen=True, gc=False):
    """One function of those that an address is in. All but the outermost were inlined."""

    function: str | None  # demangled
    file: str | None
    line: int | None  # in an outer frame, that of the inlined call
    linkage_name: str | None


class CandidateLine(Struct, frozen=True, gc=False):
    """A line that code at line 0 may belong to."""

    file: str
    line: int
    why: str  # "merged" if it was observed; for a guess, "before" or "after"
    observed: bool = False
    source: str | None = None  # the line's text, if the file is there and is not stale


class LocatedAddress(Struct, kw_only=True):
    address: int  # as in the file, whatever the load address was
    given: str | None = None  # as it was written
    #: It follows a call, and all else here is about that call.
    is_return_address: bool = False
    samples: int | None = None
    status: AddressStatus
    #: The function symbol around it, demangled. Outside the program, what the backtrace says.
    symbol: str | None = None
    offset: int | None = None  # from that symbol
    frames: list[SourceFrame] = []  # innermost first
    source: str | None = None  # the text of the innermost frame's line
    candidates: list[CandidateLine] = []  # observed lines, then guesses with the likeliest first
    reason: str | None = None  # a Cause, or a Reason that dlcc recorded
    pass_name: str | None = field(default=None, name="pass")
    #: For unmapped code, the object or source that was built without -g.
    object: str | None = None
    #: For a backtrace's frame outside the program, the library that it is in, if that is said.
    module: str | None = None


class SampleCounts(Struct):
    total: int = 0  # in the program: the sum of the next three
    located: int = 0
    line_zero: int = 0
    unmapped: int = 0


class SampledFunction(Struct):
    function: str | None
    samples: SampleCounts


class Located(Struct, kw_only=True):
    program: str
    addresses: list[LocatedAddress]  # as they were given, or for a profile the most sampled first
    samples: SampleCounts | None = None
    samples_elsewhere: int | None = None  # in libraries, the kernel and other programs
    #: For a profile. Those with the most samples that have no line come first.
    functions: list[SampledFunction] = []
    recompiled: bool = False  # a build was given, to observe what line-0 code is
    notes: list[str] = []
