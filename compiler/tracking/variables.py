"""Lost variables: the places where one pass made a variable optimized out."""

from collections.abc import Iterator
from operator import attrgetter
from typing import NamedTuple

from compiler.ir.constants import ConstantInt
from compiler.ir.debug_loc import DebugLoc
from compiler.ir.debug_records import DebugRecord, VariableInstance
from compiler.ir.instruction import Instruction
from compiler.ir.values import Value
from compiler.tracking.snapshot import BlockSnapshot, Record, Snapshot


class Gap(NamedTuple):
    """In front of the statement at `place`, `record` says that its variable is optimized out."""

    place: DebugLoc
    record: Record

    @property
    def former_value(self) -> str:
        """In brief, such as `mul i32`; empty if it is not known."""
        value = self.record.former if isinstance(self.record, DebugRecord) else None
        return "" if value is None else _describe(value)


Gaps = dict[VariableInstance, list[Gap]]
_is_optimized_out = attrgetter("is_optimized_out")


def _describe(value: Value) -> str:
    if isinstance(value, Instruction):
        return f"{value.opcode} {value.type}"
    return f"{value.type} {value.signed}" if isinstance(value, ConstantInt) else str(value.type)


def find_gaps(snapshot: Snapshot) -> Gaps:
    """Call it right after the pass: a record's value changes in place."""
    gaps: Gaps = {}
    for block in snapshot.blocks.values():
        if any(map(_is_optimized_out, block.records)):
            _add_gaps(block, snapshot, gaps)
    return gaps


def _add_gaps(block: BlockSnapshot, snapshot: Snapshot, gaps: Gaps) -> None:
    waiting: dict[VariableInstance, Record] = {}
    for record in block.records:
        if (statement := record.statement) is not None:
            for instance, cause in waiting.items():
                gaps.setdefault(instance, []).append(Gap(statement, cause))
            waiting = {}
        elif record.is_optimized_out:
            waiting[record.instance] = record
        elif waiting:
            waiting.pop(record.instance, None)
    following = [snapshot.blocks[key] for key in block.successors if key in snapshot.blocks]
    places = [place for successor in following for place in successor.markers[:1]]
    for instance, cause in waiting.items():
        gaps.setdefault(instance, []).extend(Gap(place, cause) for place in places)


def new_gaps(old: Snapshot, before: Gaps, after: Gaps) -> Iterator[Gap]:
    """A gap that only moved is not new, nor one that came in with an inlined function."""
    grown = [item for item, gaps in after.items() if len(gaps) > len(before.get(item, ()))]
    if not grown:
        return
    known = {record.instance for block in old.blocks.values() for record in block.records}
    for instance in filter(known.__contains__, grown):
        places = {gap.place for gap in before.get(instance, ())}
        yield from (gap for gap in after[instance] if gap.place not in places)
