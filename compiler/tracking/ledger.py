"""The account of a unit's source lines: front-end lines - lost + added = statement lines."""

import enum
from dataclasses import dataclass, field

from compiler.ir.debug_loc import SourceLine


class Stage(enum.Enum):
    FRONT_END = "front-end"
    IR = "ir"
    MACHINE = "machine"


class Fate(enum.Enum):
    """What became of a line. Where its instructions differ, the earliest here stands for all."""

    UNEXPLAINED = "unexplained"
    DROPPED = "dropped"
    MERGED = "merged"
    UNKNOWN = "unknown"
    DELETED = "deleted"
    NOT_STATEMENT = "not-statement"


@dataclass(frozen=True)
class LostLine:
    """`function` is the source function that holds the line.

    `opcodes` are those that the front end gave it, and then those that held it last.
    """

    line: SourceLine
    function: str
    pass_name: str
    fate: Fate
    opcodes: tuple[str, ...]


@dataclass(frozen=True)
class AddedLine:
    line: SourceLine
    function: str
    pass_name: str


@dataclass(frozen=True)
class Drop:
    """An instruction that a pass left with neither a location nor a reason.

    `line` is the one that it had, or that the instruction it replaced had.
    `origin` is the Python stack that made it, innermost first, if origins were tracked.
    """

    pass_name: str
    function: str
    opcode: str
    line: SourceLine | None
    origin: str

    def __str__(self) -> str:
        place = "" if self.line is None else f"{self.line.path}:{self.line.line}: "
        text = (
            f"{place}pass '{self.pass_name}' left '{self.opcode}' in '{self.function}' "
            "with neither a location nor a reason"
        )
        return "\n    from ".join([text, *self.origin.splitlines()])


class Misplacement(enum.Enum):
    NEW_PATH = "new-path"
    UNMERGED = "unmerged"


_COMPLAINTS = {
    Misplacement.NEW_PATH: "on a path where this line would not have run",
    Misplacement.UNMERGED: "with this line, though it stands for other lines too",
}


@dataclass(frozen=True)
class WrongLocation:
    """An instruction or marker that a pass left with a line that is not true."""

    pass_name: str
    function: str
    opcode: str
    line: SourceLine
    kind: Misplacement

    def __str__(self) -> str:
        return (
            f"{self.line.path}:{self.line.line}: pass '{self.pass_name}' left '{self.opcode}' "
            f"in '{self.function}' {_COMPLAINTS[self.kind]}"
        )


@dataclass(frozen=True)
class LostVariable:
    """From `line` on, a variable of the source function `function` is optimized out.

    `former_value` says in brief what it was, if that is known.
    """

    pass_name: str
    function: str
    variable: str
    line: SourceLine
    former_value: str = field(compare=False)


@dataclass(frozen=True)
class Ledger:
    """`passes` are in the order of first runs. `front_end_lines` gives each line's function.

    `marked` lines are kept by a marker alone. They are not lost, but their code is.
    """

    passes: dict[str, Stage]
    front_end_lines: dict[SourceLine, str]
    lost: list[LostLine]
    added: list[AddedLine]
    drops: list[Drop]
    marked: list[LostLine]
    wrong: list[WrongLocation]
    variables: list[LostVariable]
