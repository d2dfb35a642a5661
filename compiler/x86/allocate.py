"""Register allocation: coalesce copies, then assign whole intervals by priority.

An interval that finds no register gets a frame slot of its own, where a debugger still finds the
value long after its last use.
"""

from bisect import bisect_left, bisect_right

from compiler.mir.banks import bank_of
from compiler.mir.function import Reg
from compiler.mir.types import Bank
from compiler.x86 import registers
from compiler.x86.liveness import Interval, Liveness
from compiler.x86.machine import Location, MachineFunction
from compiler.x86.registers import PhysReg
from compiler.x86.spill import rewrite


def allocate_registers(function: MachineFunction) -> None:
    """Replace every virtual register, adding spill code. Keeps the CFG."""
    liveness = Liveness(function)
    # longjmp is an edge that the CFG lacks. Along it a value lives on past its last use, so
    # another must not take over its slot.
    if not function.generic.calls_setjmp:
        _coalesce(liveness)
    for _, source, destination in sorted(liveness.copies, key=lambda copy: -copy.weight):
        for reg, other in ((source, destination), (destination, source)):
            if isinstance(reg, Reg):
                liveness.intervals[reg].hints.append(other)
    rewrite(function, _Assignment(function, liveness).run())


def _coalesce(liveness: Liveness) -> None:
    """Join the two sides of each copy that are never live together, hottest copy first."""
    intervals = liveness.intervals
    for _, source, destination in sorted(liveness.copies, key=lambda copy: -copy.weight):
        if not isinstance(source, Reg) or not isinstance(destination, Reg):
            continue
        small, large = intervals[source], intervals[destination]
        if len(small.starts) + len(small.members) > len(large.starts) + len(large.members):
            small, large = large, small
        if small is large or _overlap(small, large):
            continue
        for start, end in zip(small.starts, small.ends, strict=True):
            index = bisect_left(large.starts, start)
            large.starts.insert(index, start)
            large.ends.insert(index, end)
        large.weight += small.weight
        large.members += small.members
        intervals.update(dict.fromkeys(small.members, large))


def _overlap(small: Interval, large: Interval) -> bool:
    for start, end in zip(small.starts, small.ends, strict=True):
        index = bisect_right(large.ends, start)
        if index < len(large.starts) and large.starts[index] < end:
            return True
    return False


def _meets(interval: Interval, marks: bytearray) -> bool:
    for start, end in zip(interval.starts, interval.ends, strict=True):
        if marks.find(1, start, end) >= 0:
            return True
    return False


class _Assignment:
    """Keeps, for each physical register, one byte per point that says whether it is taken."""

    def __init__(self, function: MachineFunction, liveness: Liveness) -> None:
        self.function = function
        self.liveness = liveness
        self.locations: dict[Reg, Location] = {}
        self.calls = bytearray(liveness.points)
        for point in liveness.calls:
            self.calls[point] = 1
        self.taken: dict[PhysReg, bytearray] = {}
        for choices in registers.ALLOCATABLE.values():
            for reg in choices:
                is_preserved = reg in registers.CALLEE_SAVED
                marks = bytearray(liveness.points) if is_preserved else self.calls.copy()
                for start, end in liveness.fixed.get(reg, ()):
                    marks[start:end] = b"\1" * (end - start)
                self.taken[reg] = marks

    def run(self) -> dict[Reg, Location]:
        across_calls: list[Interval] = []
        between_calls: list[Interval] = []
        for interval in dict.fromkeys(self.liveness.intervals.values()):
            (across_calls if _meets(interval, self.calls) else between_calls).append(interval)
        # The few callee-saved registers go to the intervals that would cost most to spill. The
        # others go by cost per point, so that one long, idle interval can't displace busy ones.
        across_calls.sort(key=lambda interval: -interval.weight)
        between_calls.sort(key=lambda item: (sum(item.ends) - sum(item.starts)) / item.weight)
        for interval in across_calls + between_calls:
            self.locations.update(dict.fromkeys(interval.members, self._place(interval)))
        return self.locations

    def _place(self, interval: Interval) -> Location:
        first = interval.members[0]
        bank = bank_of(first)
        hinted = [self.locations.get(x) if isinstance(x, Reg) else x for x in interval.hints]
        for reg in dict.fromkeys([*hinted, *registers.ALLOCATABLE[bank]]):
            if isinstance(reg, PhysReg) and reg in self.taken and self._claim(interval, reg):
                return reg
        size = 8 if bank is Bank.GENERAL or first.type.bits <= 64 else 16
        return self.function.generic.new_slot(size, size)

    def _claim(self, interval: Interval, reg: PhysReg) -> bool:
        marks = self.taken[reg]
        if _meets(interval, marks):
            return False
        for start, end in zip(interval.starts, interval.ends, strict=True):
            marks[start:end] = b"\1" * (end - start)
        return True
