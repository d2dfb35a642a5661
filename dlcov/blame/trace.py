"""What a traced compile showed, in the same terms for every compiler."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from dlcov.blame.availability import VariableHistory
from dlcov.debugger.landing import Landings
from dlcov.model.ledger import Drop, Fate, LostLine, LostVariable, Pass, Stage, WrongLocation
from dlcov.model.suspects import Suspect

#: Stands for all the passes after the last traced state.
CODE_GENERATION = Pass("code generation", Stage.MACHINE)
STATEMENT_PLACEMENT = Pass("is_stmt placement", Stage.MACHINE)

# When the instructions of one line fare differently, the line takes the first of these.
_TELLING_FIRST = (Fate.UNEXPLAINED, Fate.DROPPED, Fate.MERGED, Fate.UNKNOWN, Fate.DELETED)
_TRIVIAL = frozenset(
    {
        *("br", "unreachable", "call llvm.lifetime.start", "call llvm.lifetime.end"),
        *("goto", "marker"),
        *("G_BR", "G_UNREACHABLE", "jmp", "nop", "ud2"),
    }
)


class Line(NamedTuple):
    file: str  # a source key
    number: int


@dataclass(frozen=True)
class WatchedVariable:
    name: str
    declared: int = 0  # its line, which tells it from others of its name; 0 if not known
    function: str = ""  # the one in whose code it has no value


@dataclass(frozen=True)
class TraceRequest:
    """How closely to look."""

    machine: bool = False  # split code generation by pass
    watch: Line | None = None  # only this line matters, and its instructions are wanted
    variable: WatchedVariable | None = None  # follow it at the watched line


@dataclass(frozen=True)
class Held:
    """What holds a line in one function."""

    function: str  # the source function, wherever it was inlined
    opcodes: tuple[str, ...]
    text: tuple[str, ...] = ()  # of the watched line only
    blocks: int = 0  # how many have the watched line


@dataclass(frozen=True)
class Removal:
    """One pass took a line out of one function."""

    by: Pass
    fate: Fate
    function: str  # the function that the pass worked on
    opcodes: tuple[str, ...] = ()
    before: tuple[str, ...] = ()
    after: tuple[str, ...] = ()
    inlined_at: str = ""
    discarded: bool = False  # the whole function went


@dataclass(frozen=True)
class Sighting:
    """When the probe saw a suspect arise."""

    suspect: Suspect
    run: int  # counts the runs of all passes
    text: str = ""  # the instruction, if a line is watched


@dataclass(frozen=True)
class Compiled:
    """The lines of an object file."""

    statements: frozenset[Line]
    others: frozenset[Line] = frozenset()  # with rows, none of them is_stmt
    openers: dict[Line, str] = field(default_factory=dict)  # each function, by its first row
    code: str = ""  # a hash of the machine code
    landings: Landings = field(default_factory=Landings, compare=False)
    path: Path | None = field(default=None, compare=False)  # lasts as long as its driver


@dataclass
class Trace:
    compiled: Compiled = Compiled(frozenset())
    passes: dict[str, Pass] = field(default_factory=dict)  # in the order of their first run
    front_end: dict[Line, Held] = field(default_factory=dict)
    losses: dict[Line, Removal] = field(default_factory=dict)  # the last of each line
    last: dict[str, dict[Line, Held]] = field(default_factory=dict)  # by emitted function
    reaches_object: bool = False  # no pass ran after the last state
    drops: list[Drop] = field(default_factory=list)
    #: The passes after which a function had the watched line in fewer blocks, but still had it.
    thinned: list[Removal] = field(default_factory=list)
    copies: list[Removal] = field(default_factory=list)  # every loss of the watched line
    names: dict[bytes, str] = field(default_factory=dict)  # source keys, by the name in dumps
    wrong: list[WrongLocation] | None = None  # None where the way of tracing cannot tell
    variables: list[LostVariable] | None = None
    sightings: list[Sighting] = field(default_factory=list)
    history: VariableHistory | None = None  # of the watched variable
    allocator: Pass | None = None  # of registers, once that variable was followed so far
    marked: dict[Line, LostLine] = field(default_factory=dict)  # kept by a marker, without code

    def ran(self, step: Pass) -> Pass:
        return self.passes.setdefault(step.name, step)

    def holders(self, lines: Iterable[Line]) -> list[str]:
        """Return the functions whose last state has any of these lines."""
        wanted = set(lines)
        return [name for name, held in self.last.items() if not wanted.isdisjoint(held)]


def most_telling(fates: Iterable[Fate]) -> Fate:
    return min(fates, key=_TELLING_FIRST.index, default=Fate.DELETED)


def is_trivial(opcodes: Iterable[str]) -> bool:
    """Tell whether these only jump or mark, and so never needed code of their own."""
    return _TRIVIAL.issuperset(opcodes)


def distinct(items: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(items))
