"""From the places of a variable's fragments to one location, or a list of them."""

from itertools import pairwise
from typing import NamedTuple

from compiler.debuginfo import expressions
from compiler.debuginfo.encoding import Code
from compiler.ir.debug_records import Fragment, VariableInstance
from compiler.x86.machine import MachineFunction
from compiler.x86.variable_locations import EntryValue, locate_variables


class Entry(NamedTuple):
    """A location between two points, which count as in `VariableRange`."""

    start: int
    end: int
    code: Code
    fragment: Fragment | None = None
    needs_caller: bool = False


def entries_by_variable(function: MachineFunction, end: int) -> dict[VariableInstance, list[Entry]]:
    """What is known of each variable that has a record. `end` is the function's last point."""
    entries: dict[VariableInstance, list[Entry]] = {}
    for op in function.ops():
        for record in op.records or ():
            if record.statement is None:
                entries.setdefault(record.instance, [])
    for record in function.generic.declared:
        assert record.value is not None
        known = entries.setdefault(record.instance, [])
        if (code := expressions.describe(record, record.value)) is not None:
            known.append(Entry(0, end, code, record.expression.fragment))
    for record, place, start, stop in locate_variables(function):
        # From an inlined frame, gdb 13 reads the caller's registers one frame too low.
        if isinstance(place, EntryValue) and record.instance.inlined_at is not None:
            continue
        if (code := expressions.describe(record, place)) is not None:
            entry = Entry(
                start, stop, code, record.expression.fragment, isinstance(place, EntryValue)
            )
            entries[record.instance].append(entry)
    return entries


def combine(entries: list[Entry], start: int, end: int, size: int | None) -> list[Entry]:
    """Entries for all `size` bits that don't overlap, in order, cut to the given points."""
    waiting = sorted(entries, key=lambda entry: -entry.start)
    inner = {point for entry in entries for point in (entry.start, entry.end)}
    points = sorted({start, end, *(point for point in inner if start < point < end)})
    combined: list[Entry] = []
    active: list[Entry] = []
    for low, high in pairwise(points):
        while waiting and waiting[-1].start <= low:
            active.append(waiting.pop())
        active = [entry for entry in active if entry.end > low]
        if not active:
            continue
        # If the caller no longer knows one entry value, gdb gives up on the whole variable.
        shown = [entry for entry in active if not entry.needs_caller] or active
        code = expressions.compose([(entry.fragment, entry.code) for entry in shown], size)
        if combined and combined[-1].end == low and combined[-1].code == code:
            combined[-1] = combined[-1]._replace(end=high)
        else:
            combined.append(Entry(low, high, code))
    return combined
