"""Lost variables: the places where one pass made a variable optimized out."""

from operator import attrgetter

from compiler.ir.debug_loc import DebugLoc
from compiler.ir.debug_records import VariableInstance
from compiler.tracking.snapshot import BlockSnapshot, Snapshot

# For each variable, the statements in front of which a record says that it is optimized out.
Gaps = dict[VariableInstance, list[DebugLoc]]
_is_optimized_out = attrgetter("is_optimized_out")


def find_gaps(snapshot: Snapshot) -> Gaps:
    """Call it right after the pass: a record's value changes in place."""
    gaps: Gaps = {}
    for block in snapshot.blocks.values():
        if any(map(_is_optimized_out, block.records)):
            _add_gaps(block, snapshot, gaps)
    return gaps


def _add_gaps(block: BlockSnapshot, snapshot: Snapshot, gaps: Gaps) -> None:
    waiting: dict[VariableInstance, None] = {}
    for record in block.records:
        if (statement := record.statement) is not None:
            for instance in waiting:
                gaps.setdefault(instance, []).append(statement)
            waiting = {}
        elif record.is_optimized_out:
            waiting[record.instance] = None
        elif waiting:
            waiting.pop(record.instance, None)
    following = [snapshot.blocks[key] for key in block.successors if key in snapshot.blocks]
    for instance in waiting:
        for successor in following:
            gaps.setdefault(instance, []).extend(successor.markers[:1])


def new_gaps(old: Snapshot, before: Gaps, after: Gaps) -> list[tuple[VariableInstance, DebugLoc]]:
    """A gap that only moved is not new, nor one that came in with an inlined function."""
    grown = [item for item, places in after.items() if len(places) > len(before.get(item, ()))]
    if not grown:
        return []
    known = {record.instance for block in old.blocks.values() for record in block.records}
    return [
        (instance, place)
        for instance in grown
        for place in after[instance]
        if instance in known and place not in before.get(instance, ())
    ]
