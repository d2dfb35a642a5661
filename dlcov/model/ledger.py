"""The account of one compile: which lines the front end had, and which pass lost each."""

from enum import StrEnum

from msgspec import Struct


class Fate(StrEnum):
    """What became of a lost line."""

    DELETED = "deleted"
    MERGED = "merged"
    DROPPED = "dropped"
    UNEXPLAINED = "unexplained"
    NOT_STATEMENT = "not-statement"
    UNKNOWN = "unknown"


class Stage(StrEnum):
    """Where in the compiler a pass runs."""

    FRONT_END = "front-end"
    IR = "ir"
    MACHINE = "machine"


class Pass(Struct, frozen=True, gc=False):
    name: str
    stage: Stage


class LostLine(Struct, frozen=True, gc=False):
    """A front-end line that the object lacks, and the pass that removed its last copy."""

    file: str  # a source key
    line: int
    function: str  # a linkage name
    pass_name: str
    fate: Fate
    opcodes: tuple[str, ...] = ()  # what the line held
    trivial: bool = False  # it only ever held a branch, a lifetime marker or `unreachable`


class Drop(Struct, frozen=True, gc=False):
    """One instruction left without a location, whether or not its line survives elsewhere."""

    pass_name: str
    function: str
    opcode: str
    file: str | None
    line: int | None  # the line that it should have had
    suspect: bool
    origin: str | None = None  # where the compiler's own source made the instruction
    pattern: str = ""  # what the pass did, as in "`select` replaces `load`"


class Misplacement(StrEnum):
    """Why a location is wrong."""

    NEW_PATH = "new-path"  # the instruction runs on a path where its line would not have
    UNMERGED = "unmerged"  # it moved to stand for several lines, and kept one of them


class WrongLocation(Struct, frozen=True, gc=False):
    """One instruction with a line that it should have given up."""

    pass_name: str
    function: str
    opcode: str
    file: str
    line: int
    kind: Misplacement = Misplacement.NEW_PATH
    origin: str | None = None  # this and the next are as for a Drop
    pattern: str = ""


class LostVariable(Struct, frozen=True, gc=False):
    """A pass took the value from a variable, in some or all of its scope."""

    pass_name: str
    function: str  # the source function that declares it, wherever that was inlined
    variable: str
    file: str
    line: int  # a line on which it no longer has a value
    before: str = ""  # its debug record, where the compiler gives it
    after: str = ""


class Ledger(Struct):
    """front-end lines - lost + added = the object's lines. Line lists ascend."""

    unit: str  # the source key of the main file
    compiler: str
    exact: bool  # the compiler recorded these facts; otherwise they are inferred
    passes: list[Pass] = []  # in the order of their first run
    front_end: dict[str, list[int]] = {}
    added: dict[str, list[int]] = {}
    lost: list[LostLine] = []
    drops: list[Drop] = []
    residual: int = 0  # lines on which the last traced state and the object disagree
    #: These are None where nothing looked for them: in an old run, or with some compilers.
    wrong: list[WrongLocation] | None = None
    variables: list[LostVariable] | None = None
    #: Lines that own no code, and take a breakpoint through a statement marker. They are not
    #: lost. Each names the pass that took its code.
    marked: list[LostLine] = []

    def final_lines(self) -> set[tuple[str, int]]:
        """Return the object's lines, as (source key, line)."""
        lines = {
            (file, line)
            for table in (self.front_end, self.added)
            for file, numbers in table.items()
            for line in numbers
        }
        return lines - {(lost.file, lost.line) for lost in self.lost}
