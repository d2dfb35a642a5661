"""A function as the checker sees it at one moment, whether it is IR or machine code."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import chain
from operator import attrgetter
from typing import Protocol

from compiler.ir.debug_loc import DebugLoc, InlineSite, SourceLine
from compiler.ir.debug_records import VariableInstance
from compiler.ir.metadata import Node

# A line in one inlined copy of its function.
Claim = tuple[int, InlineSite | None]
_Key = tuple[str, int]
_Table = Callable[["BlockSnapshot"], Iterable[_Key]]
# A line whose code is down to these has lost its work.
JUMPS = frozenset(["br", "G_BR", "jmp"])
_location_of = attrgetter("loc")
_records_of = attrgetter("records")
_claim_of = attrgetter("line", "inlined_at")


class Record(Protocol):
    @property
    def instance(self) -> VariableInstance: ...

    @property
    def statement(self) -> DebugLoc | None: ...

    @property
    def is_optimized_out(self) -> bool: ...


class Located(Protocol):
    """An instruction of IR or of machine code. It must hash by identity."""

    loc: DebugLoc

    @property
    def opcode(self) -> str: ...

    @property
    def records(self) -> Sequence[Record] | None: ...


class BlockSnapshot:
    """`block` is only a key, and `successors` are the keys of other blocks."""

    __slots__ = (
        "block",
        "claims",
        "instructions",
        "lines",
        "locations",
        "marked_lines",
        "markers",
        "records",
        "successors",
        "work_lines",
    )

    def __init__(
        self,
        block: object,
        successors: Iterable[object],
        instructions: Iterable[Located],
        holders: Iterable[Located] | None = None,
    ) -> None:
        """The records are taken from `holders`, if not all of those count as instructions."""
        self.block = block
        self.successors = list(successors)
        self.instructions = list(instructions)
        self.locations: list[DebugLoc] = list(map(_location_of, self.instructions))
        self.records: list[Record] = []
        for records in filter(None, map(_records_of, holders or self.instructions)):
            self.records += records

    def is_same(self, other: "BlockSnapshot") -> bool:
        return (
            self.instructions == other.instructions
            and self.locations == other.locations
            and self.records == other.records
            and self.successors == other.successors
        )

    def find_lines(self) -> None:
        """Apart from the constructor, since most blocks are the same as after the last pass."""
        self.markers = [loc for record in self.records if (loc := record.statement) is not None]
        self.marked_lines = _lines(self.markers)
        self.lines = self.work_lines = _lines(self.locations)
        if (
            len(self.successors) == 1
            and self.instructions
            and self.instructions[-1].opcode in JUMPS
        ):
            self.work_lines = _lines(self.locations[:-1])
        self.claims: set[Claim] = set(map(_claim_of, self.locations + self.markers))


def _lines(locations: list[DebugLoc]) -> dict[tuple[str, int], Node]:
    """The keys equal SourceLines, which take much longer to make."""
    return {(loc.scope.path, loc.line): loc.scope for loc in locations if loc.line and loc.scope}


class Snapshot:
    """`changed` are the blocks that differ from those of the snapshot before."""

    def __init__(self, blocks: Iterable[BlockSnapshot] = (), before: "Snapshot | None" = None):
        known = {} if before is None else before.blocks
        self.blocks: dict[object, BlockSnapshot] = {}
        self.changed: list[BlockSnapshot] = []
        for block in blocks:
            old = known.get(block.block)
            if old is not None and old.is_same(block):
                self.blocks[block.block] = old
            else:
                block.find_lines()
                self.blocks[block.block] = block
                self.changed.append(block)
        self.is_unchanged = not self.changed and len(self.blocks) == len(known)

    def replaced_in(self, after: "Snapshot") -> "Snapshot":
        """Those of its blocks that a later snapshot has changed or lost."""
        part = Snapshot()
        part.blocks = {key: x for key, x in self.blocks.items() if after.blocks.get(key) is not x}
        return part

    def lacking(self, lines: Iterable[_Key], table: _Table) -> set[_Key]:
        """Those of `lines` that are in no block's `table`. Most are still in a changed block."""
        missing = set(lines)
        for block in chain(self.changed, self.blocks.values()):
            if not missing:
                break
            missing.difference_update(table(block))
        return missing

    @cached_property
    def instructions(self) -> list[Located]:
        return [inst for block in self.blocks.values() for inst in block.instructions]

    @cached_property
    def locations(self) -> list[DebugLoc]:
        return [loc for block in self.blocks.values() for loc in block.locations]

    @cached_property
    def lines(self) -> dict[tuple[str, int], Node]:
        """Each line that has code, with a scope that holds it."""
        return _union(block.lines for block in self.blocks.values())

    @cached_property
    def work_lines(self) -> dict[tuple[str, int], Node]:
        """The lines that have more than a jump."""
        return _union(block.work_lines for block in self.blocks.values())

    @cached_property
    def marked_lines(self) -> dict[tuple[str, int], Node]:
        return _union(block.marked_lines for block in self.blocks.values())

    @cached_property
    def index(self) -> dict[Located, int]:
        return {inst: index for index, inst in enumerate(self.instructions)}

    @cached_property
    def predecessors(self) -> dict[object, list[object]]:
        predecessors: dict[object, list[object]] = {key: [] for key in self.blocks}
        for key, block in self.blocks.items():
            for successor in block.successors:
                predecessors.setdefault(successor, []).append(key)
        return predecessors

    def holders(self, lines: Iterable[tuple[str, int]]) -> dict[SourceLine, list[Located]]:
        """The instructions that had each of `lines`."""
        holders: dict[SourceLine, list[Located]] = {SourceLine(*line): [] for line in lines}
        numbers = {line.line for line in holders}
        for inst, loc in zip(self.instructions, self.locations, strict=True):
            if loc.line in numbers and (line := loc.source_line) in holders:
                holders[line].append(inst)
        return holders


def _union(tables: Iterable[dict[tuple[str, int], Node]]) -> dict[tuple[str, int], Node]:
    union: dict[tuple[str, int], Node] = {}
    for table in tables:
        union.update(table)
    return union
