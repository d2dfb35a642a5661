"""The answers of `dlcov passes` and `dlcov bisect`."""

from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from dlcov.blame.availability import Absence
from dlcov.blame.commands import CompileCommand
from dlcov.blame.trace import CODE_GENERATION
from dlcov.debugger.landing import Landings
from dlcov.model.ledger import Fate, Ledger, LostLine, LostVariable, Pass, WrongLocation
from dlcov.model.pass_figures import PassFigures, sum_by_pass
from dlcov.model.suspects import Suspect, SuspectGroup, group_suspects
from dlcov.text import some


@dataclass(frozen=True)
class TracedUnit:
    ledger: Ledger
    output: str  # the object's path, relative to the build
    #: Of the whole build, if the ledger was read from one.
    landings: Landings = field(default_factory=Landings, compare=False)
    command: CompileCommand | None = None  # None if the compiler recorded the ledger
    path: Path | None = field(default=None, compare=False)  # the file that it was read from

    def counts(self) -> "LineCounts":
        return LineCounts.of([self.ledger])


@dataclass(frozen=True)
class Skipped:
    file: str
    reason: str
    failed: bool = False  # it should have been traced, and something is wrong


@dataclass(frozen=True)
class RankedDrop:
    pass_name: str
    function: str
    opcode: str
    file: str | None
    line: int | None
    suspect: bool
    costs_line: bool  # the object lacks that line
    origin: str | None = None
    pattern: str = ""


@dataclass(frozen=True)
class LineCounts:
    """front_end - lost + added = final."""

    front_end: int
    lost: int
    added: int
    final: int
    residual: int

    @classmethod
    def of(cls, ledgers: list[Ledger]) -> "LineCounts":
        return cls(
            front_end=sum(len(lines) for ledger in ledgers for lines in ledger.front_end.values()),
            lost=sum(len(ledger.lost) for ledger in ledgers),
            added=sum(len(lines) for ledger in ledgers for lines in ledger.added.values()),
            final=sum(len(ledger.final_lines()) for ledger in ledgers),
            residual=sum(ledger.residual for ledger in ledgers),
        )


@dataclass
class Reproducer:
    """An input and a command that were seen to show a group's fault, or why there are none."""

    group: SuspectGroup
    obstacle: str | None = None
    suspect: Suspect | None = None  # the one that it shows
    compiler: str = ""
    module: bytes = b""  # IR, as text
    command: list[str] = field(default_factory=list)  # its last word names the input
    instruction: str = ""
    diff: list[str] = field(default_factory=list)  # the whole function, across the pass
    directory: Path | None = None  # where it was written


@dataclass
class BuildTrace:
    """The ledgers of a build. A line counts once for each object that should have it."""

    ledgers: list[TracedUnit] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    reproducers: list[Reproducer] = field(default_factory=list)  # for each group, if asked for

    @property
    def exact(self) -> bool:
        return all(unit.ledger.exact for unit in self.ledgers)

    def counts(self) -> LineCounts:
        return LineCounts.of([unit.ledger for unit in self.ledgers])

    def figures(self) -> list[PassFigures]:
        """Return the passes that cost anything, the worst first."""
        rows = sum_by_pass(unit.ledger for unit in self.ledgers)
        return sorted(
            rows, key=lambda row: (-row.lines_lost, -row.suspect_drops, -row.wrong_locations)
        )

    def compilers(self) -> list[str]:
        return list(dict.fromkeys(unit.ledger.compiler for unit in self.ledgers))

    def lost_lines(self, trivial: bool) -> list[LostLine]:
        """Return each lost line once: those that only held a jump or a marker, or the others."""
        lost = dict.fromkeys(line for unit in self.ledgers for line in unit.ledger.lost)
        return [line for line in lost if line.trivial == trivial]

    def hints(self) -> list[str]:
        """Return what a reader needs to know about these figures, and what would refine them."""
        ledgers = [unit.ledger for unit in self.ledgers]
        hints = []
        if any(compiler.startswith("gcc") for compiler in self.compilers()):
            hints.append("GCC's dumps show a suspect drop only where it costs a line.")
        unchecked = [ledger.compiler for ledger in ledgers if ledger.wrong is None]
        if unchecked:
            names = some(dict.fromkeys(unchecked))
            hints.append(f"Wrong locations were not looked for with {names}: that takes the probe.")
        probed = [unit for unit in self.ledgers if not unit.ledger.exact]
        if not self.reproducers and group_suspects(
            unit.ledger for unit in probed if unit.ledger.wrong is not None
        ):
            hints.append("--reproduce DIR writes a bug report and its input for each group.")
        if any(row.step == CODE_GENERATION and row.lines_lost for row in self.figures()):
            hints.append("--machine splits code generation by pass.")
        unmarked = {
            ledger.compiler
            for ledger in ledgers
            if any(line.fate is Fate.NOT_STATEMENT for line in ledger.lost)
        }
        if any("clang" in compiler for compiler in unmarked):
            hints.append("-gno-key-instructions makes clang 22 mark the not-statement lines too.")
        if any(compiler.startswith("gcc") for compiler in unmarked):
            hints.append(
                "GCC marks where a statement starts, so not its later lines or a closing brace."
            )
        return hints

    def groups(self) -> list[SuspectGroup]:
        """Return the suspect drops and wrong locations by pass and pattern, the worst first."""
        return group_suspects(unit.ledger for unit in self.ledgers)

    def first_with(self, group: SuspectGroup) -> int:
        """Return the index of a ledger that has the group's first site."""
        return next(
            index
            for index, unit in enumerate(self.ledgers)
            if unit.ledger.unit == group.sites[0].unit
            and any(
                (own.pass_name, own.pattern) == (group.pass_name, group.pattern)
                for own in group_suspects([unit.ledger])
            )
        )

    def wrong(self) -> list[WrongLocation]:
        return [wrong for unit in self.ledgers for wrong in unit.ledger.wrong or ()]

    def variables(self) -> list[LostVariable]:
        """Return each variable that a pass lost once, with one line where it has no value."""
        first: dict[tuple[str, ...], LostVariable] = {}
        for lost in (lost for unit in self.ledgers for lost in unit.ledger.variables or ()):
            first.setdefault((lost.pass_name, lost.file, lost.function, lost.variable), lost)
        return list(first.values())

    def drops(self) -> list[RankedDrop]:
        """Return the drops: suspect ones first, and among them those that cost a line."""
        ranked = []
        for ledger in (unit.ledger for unit in self.ledgers):
            lost = {(line.file, line.line) for line in ledger.lost}
            for drop in ledger.drops:
                where = (drop.pass_name, drop.function, drop.opcode, drop.file, drop.line)
                costs_line = (drop.file, drop.line) in lost
                ranked.append(
                    RankedDrop(*where, drop.suspect, costs_line, drop.origin, drop.pattern)
                )
        return sorted(ranked, key=lambda drop: (not drop.suspect, not drop.costs_line))


class Presence(StrEnum):
    LOST = "lost"
    PRESENT = "present"
    NEVER_EMITTED = "never-emitted"


@dataclass(frozen=True)
class LostCopy:
    """A pass took the line out of one function, or out of part of it. Others may have kept it."""

    function: str
    inlined_at: str | None
    pass_name: str
    fate: Fate


class CopyKind(StrEnum):
    BREAKPOINT = "breakpoint"
    PASSED_OVER = "passed-over"  # it has an is_stmt row, and gdb takes another of the same block
    NOT_STATEMENT = "not-statement"


@dataclass(frozen=True)
class RemainingCopy:
    """A stretch of a present line's code."""

    symbol: str
    offset: int
    kind: CopyKind
    inlined_at: int | None  # the line of the symbol's function that makes the call


@dataclass(frozen=True)
class Confirmation:
    """What a compile without the pass showed."""

    experiment: str  # such as "without GVNPass"
    restored: bool | None = None  # None if the experiment could not be made
    lines_lost: int = 0  # other lines that went
    lines_gained: int = 0  # other lines that came
    obstacle: str | None = None


@dataclass
class Bisection:
    """What became of one source line."""

    file: str
    line: int
    status: Presence
    compiler: str
    exact: bool  # the compiler recorded the fate; otherwise it is inferred
    unit: str
    output: str | None = None
    source: str | None = None  # the line's text
    numbers_instructions: bool = False  # debugify made the lines, so line 3 is instruction 3
    step: Pass | None = None
    fate: Fate | None = None
    function: str | None = None
    opcodes: tuple[str, ...] = ()
    before: tuple[str, ...] = ()
    after: tuple[str, ...] = ()
    trivial: bool = False
    discarded: bool = False  # the pass removed its whole function
    lands_on: int | None = None
    lands_on_source: str | None = None
    kept_in: list[str] = field(default_factory=list)  # functions whose last state had it
    copies: list[LostCopy] = field(default_factory=list)
    remaining: list[RemainingCopy] = field(default_factory=list)
    drops: list[RankedDrop] = field(default_factory=list)  # suspect, on this line
    confirmation: Confirmation | None = None
    reason: str | None = None  # why a line that an -O0 build has was never emitted
    advice: str | None = None  # a compiler flag that brings the line back
    notes: list[str] = field(default_factory=list)
    wrong: list[WrongLocation] = field(default_factory=list)  # instructions that misuse the line
    marked: LostLine | None = None  # what became of its code, if only a marker keeps the line


class VariableStatus(StrEnum):
    AVAILABLE = "available"  # at all of the line's breakpoint addresses
    PARTIAL = "partial"
    LOST = "lost"
    NOT_IN_SCOPE = "not-in-scope"


@dataclass
class VariableAnswer:
    """What became of one variable at one line."""

    file: str
    line: int
    variable: str
    compiler: str
    unit: str
    output: str | None = None
    lands_on: int | None = None  # the line whose addresses a breakpoint on this one gets
    function: str | None = None  # the one that declares it
    addresses: int = 0  # of the breakpoint, with the variable in scope
    available_at: int = 0  # how many of those give it a location
    entry_value: bool = False  # it is available only if the caller kept the value that it passed
    step: Pass | None = None
    cause: Absence | None = None
    before: tuple[str, ...] = ()  # its debug records around that pass
    after: tuple[str, ...] = ()
    nearest: list[int] = field(default_factory=list)  # lines where it can be printed
    in_scope: list[str] = field(default_factory=list)  # the variables that are, if it is not
    sources: dict[int, str] = field(default_factory=dict)  # the text of the lines named here
    has_object: bool = True  # otherwise this is about the last IR
    notes: list[str] = field(default_factory=list)

    @property
    def status(self) -> VariableStatus:
        if self.addresses == 0:
            return VariableStatus.NOT_IN_SCOPE
        if self.available_at == self.addresses:
            return VariableStatus.AVAILABLE
        return VariableStatus.PARTIAL if self.available_at else VariableStatus.LOST
