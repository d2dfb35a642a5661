"""Follows lines through the text that a compiler prints after each pass.

Text gives no sure identity to an instruction, so a fate here is a careful guess, and a drop is
seen only where a named instruction took the last copy of a line with it.
"""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from dlcov.blame.trace import Held, Line, Removal, Trace, distinct, most_telling
from dlcov.model.ledger import Drop, Fate, Pass

# What these passes do to the location of code that they keep.
_KEEPING_CODE = {
    **dict.fromkeys(("branch-folder", "machine-cse", "rtl-jump2", "rtl-ce1", "pre"), Fate.MERGED),
    **dict.fromkeys(("machine-sink", "postra-machine-sink", "LoopSinkPass"), Fate.DROPPED),
    **dict.fromkeys(("machinelicm", "early-machinelicm", "LICMPass"), Fate.DROPPED),
}


@dataclass(frozen=True)
class Statement:
    """One instruction of a dump."""

    opcode: str
    code: str  # its text without the location
    line: Line | None  # numbered 0 for line zero
    name: str = ""  # the same in the next dump, if the format has such a thing
    jumps: bool = False
    inlined_at: str = ""

    def __str__(self) -> str:
        if self.line is None:
            return f"{self.code}  ; no location"
        return f"{self.code}  ; line {self.line.number}"


class Dialect(ABC):
    """One format of dump."""

    def __init__(self, key_of: Callable[[bytes], str]) -> None:
        self.key_of = lru_cache(maxsize=None)(key_of)
        # Most of a dump repeats the one before.
        self.known_line = lru_cache(maxsize=2**18)(self.line)
        self.known_statement = lru_cache(maxsize=2**16)(self.statement)

    @abstractmethod
    def split(self, text: bytes) -> Sequence[bytes]:
        """Cut a function into instructions, labels and anything else."""

    @abstractmethod
    def line(self, piece: bytes) -> Line | None:
        """Return the location of a piece that can give the line table a row."""

    @abstractmethod
    def statement(self, piece: bytes) -> Statement | None:
        """Parse a piece, if it is an instruction."""

    def block(self, piece: bytes) -> bytes | None:
        """Return the name of the block that starts here, if names of blocks last."""
        return None

    def starts_block(self, piece: bytes) -> bool:
        return self.block(piece) is not None


class DumpedFunction:
    """A function at one point of the pipeline."""

    def __init__(self, dialect: Dialect, text: bytes) -> None:
        self.dialect = dialect
        self.text = text
        located = set(map(dialect.known_line, dialect.split(text)))
        self.lines = {line for line in located if line is not None and line.number}

    def holders(self, lines: set[Line]) -> dict[Line, list[Statement]]:
        found: dict[Line, list[Statement]] = {}
        for piece in self.dialect.split(self.text):
            line = self.dialect.known_line(piece)
            if line in lines and (statement := self.dialect.known_statement(piece)):
                found.setdefault(line, []).append(statement)
        return found

    def copies(self, line: Line) -> list[list[Statement]]:
        """Return a line's instructions in each block that has any."""
        blocks: list[list[Statement]] = [[]]
        for piece in self.dialect.split(self.text):
            if self.dialect.starts_block(piece):
                blocks.append([])
            is_own = self.dialect.known_line(piece) == line
            if is_own and (held := self.dialect.known_statement(piece)):
                blocks[-1].append(held)
        return list(filter(None, blocks))

    def held(self, function: str, watch: Line | None) -> dict[Line, Held]:
        return {
            line: Held(
                function,
                distinct(statement.opcode for statement in statements),
                tuple(map(str, statements)) if line == watch else (),
                len(self.copies(line)) if line == watch else 0,
            )
            for line, statements in self.holders(self.lines).items()
        }

    def _placed(self) -> Iterator[tuple[Statement, bytes | None]]:
        block = None
        for piece in self.dialect.split(self.text):
            block = self.dialect.block(piece) or block
            if statement := self.dialect.known_statement(piece):
                yield statement, block

    @cached_property
    def index(self) -> "_Index":
        index = _Index({}, {}, {}, Counter())
        for statement, block in self._placed():
            index.by_code[statement.code] = statement
            if statement.name:
                index.by_name[statement.name] = statement
                index.blocks[statement.name] = block
            if statement.line is None or statement.line.number == 0:
                index.lineless[statement.opcode, statement.line is None] += 1
        return index


@dataclass
class _Index:
    by_name: dict[str, Statement]
    by_code: dict[str, Statement]
    blocks: dict[str, bytes | None]  # by the statement's name
    lineless: Counter[tuple[str, bool]]  # by opcode, and by whether it has no location at all


class Follower:
    """Records into a trace the last pass at which a function lost each wanted line."""

    def __init__(self, trace: Trace, watch: Line | None) -> None:
        self.trace = trace
        self.watch = watch
        self.bodies: dict[str, DumpedFunction] = {}
        self.shared: dict[Line, set[str]] = {}  # the functions that each line has been in
        self.gained: dict[str, set[Line]] = {}  # the lines that each pass brought into a function

    def wanted(self, lines: set[Line]) -> set[Line]:
        """Only what the object lacks needs a culprit."""
        if self.watch is not None:
            return lines & {self.watch}
        return lines - self.trace.compiled.statements - self.trace.compiled.others

    def see(self, step: Pass | None, function: str, dialect: Dialect, text: bytes) -> None:
        """Take a function as a pass left it. Without a pass, nothing is blamed."""
        before = self.bodies.get(function)
        if before is not None and before.text == text:
            return
        after = self.bodies[function] = DumpedFunction(dialect, text)
        for line in after.lines - before.lines if before else after.lines:
            self.shared.setdefault(line, set()).add(function)
        if before is None or step is None:
            return
        self.gained.setdefault(step.name, set()).update(after.lines - before.lines)
        if gone := self.wanted(before.lines - after.lines):
            for line, holders in before.holders(gone).items():
                self.record(line, _loss(step, function, holders, before, after))
        if self.watch in before.lines & after.lines:
            self._note_thinning(step, function, before, after)

    def _note_thinning(
        self, step: Pass, function: str, before: DumpedFunction, after: DumpedFunction
    ) -> None:
        assert self.watch is not None
        old, new = before.copies(self.watch), after.copies(self.watch)
        # Joining two blocks takes no instruction.
        if len(new) < len(old) and sum(map(len, new)) < sum(map(len, old)):
            kept = {statement.code for block in new for statement in block}
            holders = [statement for block in old for statement in block]
            gone = [statement for statement in holders if statement.code not in kept]
            self.trace.thinned.append(_loss(step, function, gone or holders, before, after))

    def record(self, line: Line, loss: Removal) -> None:
        self.trace.ran(loss.by)
        self.trace.losses[line] = loss
        if loss.fate is Fate.UNEXPLAINED:
            opcode = loss.opcodes[0].partition(" ")[0]
            self.trace.drops.append(Drop(loss.by.name, loss.function, opcode, *line, suspect=True))
        if line == self.watch:
            self.trace.copies.append(loss)

    def was_copied(self, function: str) -> bool:
        """Tell whether a function's lines ever turned up in another, as by inlining."""
        return any(len(self.shared[line]) > 1 for line in self.bodies[function].lines)

    def discard(self, function: str, step: Pass, fate: Fate = Fate.DELETED) -> None:
        """Account for a function that is never emitted.

        No dump says when it goes. A pass that removed an inlined copy tells more, and is kept.
        """
        body = self.bodies[function]
        gone = self.wanted(body.lines) - self.trace.losses.keys()
        for line, holders in body.holders(gone).items() if gone else ():
            opcodes = distinct(holder.opcode for holder in holders)
            before = tuple(map(str, holders))
            self.record(line, Removal(step, fate, function, opcodes, before, discarded=True))

    def emit(self, function: str) -> None:
        """Make a function's latest dump its last state."""
        self.trace.last[function] = self.bodies[function].held(function, self.watch)


def _loss(
    step: Pass,
    function: str,
    holders: list[Statement],
    before: DumpedFunction,
    after: DumpedFunction,
) -> Removal:
    fates: dict[Fate, list[str]] = {}
    heirs = []
    for holder in holders:
        if holder.opcode == "marker":
            continue
        fate, heir = _fate(step, holder, before.index, after.index)
        fates.setdefault(fate, []).append(holder.opcode)
        if heir is not None:
            heirs.append(str(heir))
    return Removal(
        step,
        most_telling(fates),
        function,
        distinct([*fates.get(Fate.UNEXPLAINED, ()), *(holder.opcode for holder in holders)]),
        tuple(map(str, holders)),
        distinct(heirs),
        holders[0].inlined_at,
    )


def _fate(
    step: Pass, holder: Statement, before: _Index, after: _Index
) -> tuple[Fate, Statement | None]:
    habit = _KEEPING_CODE.get(step.name)
    heir = after.by_name.get(holder.name)
    if heir is not None and heir.opcode == holder.opcode:
        if heir.line is not None:
            return habit or Fate.MERGED, heir
        stayed = before.blocks[holder.name] == after.blocks[holder.name]
        return habit or (Fate.UNEXPLAINED if stayed else Fate.DROPPED), heir
    if holder.jumps:
        return Fate.DELETED, None
    heir = after.by_code.get(holder.code)
    # What machine-cse keeps has other registers, but that pass removes nothing but repeats.
    if habit is not None and (heir is not None or step.name == "machine-cse"):
        return habit, heir
    for has_none, fate in ((False, Fate.MERGED), (True, Fate.UNKNOWN)):
        if after.lineless[holder.opcode, has_none] > before.lineless[holder.opcode, has_none]:
            return habit or fate, None
    return Fate.DELETED, None
