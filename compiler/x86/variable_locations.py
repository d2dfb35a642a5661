"""Where each variable is, after register allocation.

The analysis watches the final code and knows nothing of the allocator's decisions. Each location
has a set of names: the virtual registers and variables whose value it holds. A write empties the
set, a copy copies it, and a debug record gives a variable the locations of its register. Where
paths join, only what holds on all of them is kept. So a variable is right, or it is nowhere.
"""

from collections.abc import Iterator
from typing import NamedTuple

from compiler.ir.debug_records import VariableInstance
from compiler.mir.function import FrameSlot, Record, Reg, postorder
from compiler.x86.call_sites import has_tail_calls
from compiler.x86.forms import COPY, USE, X87_COPY_SIZE
from compiler.x86.machine import Location, MachineBlock, MachineFunction, Op
from compiler.x86.registers import CALLEE_SAVED, CALLER_SAVED, INTEGER_ARGUMENTS, PhysReg


class EntryValue(NamedTuple):
    """What a register held when the function was called. The caller may still know."""

    reg: PhysReg


# Nothing overwrites an entry value, a constant or an address.
Place = Location | EntryValue | Reg
# The names that each place holds, as bits.
_State = dict[Place, int]


class VariableRange(NamedTuple):
    """From `start` to `end`, `record` holds with its value in `place`.

    Point 2n is the start of the op at position n, and point 2n + 1 is its last byte.
    """

    record: Record
    place: Place
    start: int
    end: int


def locate_variables(function: MachineFunction) -> list[VariableRange]:
    """The ranges of each variable, in order of their ends."""
    names = _Names(function)
    if not names.variables:
        return []
    entry_states = _solve(function, names)
    ranges = _Ranges(names)
    point = 0
    for block in function.blocks:
        state = dict(entry_states[block])
        at_marker = None
        for op in block.ops:
            for record in op.records or ():
                if record.statement is None:
                    names.apply_record(record, state)
                else:
                    at_marker = dict(state)
            if op.is_silent:
                names.apply_op(op, state)
                continue
            # Stopped at `r = 4; break;`, a debugger must not show the 4 yet.
            ranges.update(state if at_marker is None else at_marker, point)
            at_marker = None
            names.apply_op(op, state)
            # A debugger looks at a caller one byte before the return address. By then the callee
            # has overwritten the caller-saved registers.
            if op.is_call:
                ranges.update(state, point + 1)
            point += 2
    ranges.update({}, point)
    return ranges.closed


def _solve(function: MachineFunction, names: "_Names") -> dict[MachineBlock, _State]:
    order = postorder(function.blocks)[::-1]
    entry_states = {order[0]: _initial_state(function, names)}
    stale = {order[0]}
    while stale:
        for block in order:
            if block not in stale:
                continue
            stale.remove(block)
            state = dict(entry_states[block])
            for op in block.ops:
                for record in op.records or ():
                    if record.statement is None:
                        names.apply_record(record, state)
                names.apply_op(op, state)
            for successor in block.successors:
                known = entry_states.get(successor)
                joined = state if known is None else _intersect(known, state)
                if joined != known:
                    entry_states[successor] = joined
                    stale.add(successor)
    return entry_states


def _initial_state(function: MachineFunction, names: "_Names") -> _State:
    state: _State = {}
    for reg, value in function.parameters.items():
        if value in names.bits:
            state[reg] = names.bits[value]
            if reg in INTEGER_ARGUMENTS and not has_tail_calls(function):
                state[EntryValue(reg)] = names.bits[value]
    return state


def _intersect(first: _State, second: _State) -> _State:
    return {place: both for place, held in first.items() if (both := held & second.get(place, 0))}


class _Names:
    """The bit of each register that a record mentions, and of each way to describe a variable."""

    def __init__(self, function: MachineFunction) -> None:
        self.bits: dict[Reg | Record, int] = {}
        self.records: dict[int, Record] = {}
        self.variables = 0
        # By size in bytes, the names that a copy of that size moves completely.
        self._fitting = dict.fromkeys((4, 8, X87_COPY_SIZE, 16), 0)
        # For each record, the names that it ends and the one that it starts.
        self._effects: dict[Record, tuple[int, int]] = {}
        self._of_instance: dict[VariableInstance, list[Record]] = {}
        for op in function.ops():
            for record in op.records or ():
                if record.value is not None:
                    self._add(record, record.value)

    def _add(self, record: Record, value: Reg) -> None:
        if not value.is_immediate and value not in self.bits:
            self._new_bit(value, value.type.bits)
        description = record._replace(value=None)
        if description not in self.bits:
            bit = self._new_bit(description, record.bits)
            self.variables |= bit
            self.records[bit] = description
            self._of_instance.setdefault(record.instance, []).append(description)

    def _new_bit(self, name: Reg | Record, width: int) -> int:
        bit = self.bits[name] = 1 << len(self.bits)
        for size in self._fitting:
            if width <= 8 * size:
                self._fitting[size] |= bit
        return bit

    def apply_record(self, record: Record, state: _State) -> None:
        effect = self._effects.get(record)
        if effect is None:
            bit = 0 if record.value is None else self.bits[record._replace(value=None)]
            effect = self._effects[record] = (self._superseded_by(record), bit)
        superseded, bit = effect
        _forget(state, superseded)
        value = record.value
        if value is None:
            return
        if value.is_immediate:
            state[value] = state.get(value, 0) | bit
            return
        value_bit = self.bits[value]
        for place, held in state.items():
            if held & value_bit:
                state[place] = held | bit

    def _superseded_by(self, record: Record) -> int:
        fragment = record.expression.fragment
        names = 0
        for other in self._of_instance.get(record.instance, ()):
            theirs = other.expression.fragment
            if fragment is None or theirs is None or fragment.overlaps(theirs):
                names |= self.bits[other]
        return names

    def apply_op(self, op: Op, state: _State) -> None:
        names = 0 if op.result is None else self.bits.get(op.result, 0)
        if op.opcode != COPY:
            # A two-address op writes its register twice, and the first value may have been copied.
            _forget(state, names)
        else:
            source, destination = op.operands
            assert isinstance(source, (PhysReg, FrameSlot))
            moved = state.get(source, 0)
            names |= moved if source is destination else moved & self._fitting[op.size]
        for reg in CALLER_SAVED if op.is_call else op.writes:
            state.pop(reg, None)
        for operand, role in zip(op.operands, op.form, strict=True):
            if role.access != USE and isinstance(operand, (PhysReg, FrameSlot)):
                if names:
                    state[operand] = names
                else:
                    state.pop(operand, None)


def _forget(state: _State, names: int) -> None:
    if names:
        for place in [place for place, held in state.items() if held & names]:
            state[place] &= ~names
            if not state[place]:
                del state[place]


class _Ranges:
    """Shows each variable in one of its places, and moves on only when that one is overwritten."""

    def __init__(self, names: _Names) -> None:
        self.closed: list[VariableRange] = []
        self._names = names
        self._shown: _State = {}
        self._all_shown = 0
        self._starts: dict[int, int] = {}
        self._state: _State = {}

    def update(self, state: _State, point: int) -> None:
        if state == self._state:
            return
        self._state = dict(state)
        in_this_frame = 0
        for place, held in state.items():
            in_this_frame |= 0 if isinstance(place, EntryValue) else held
        for place, shown in list(self._shown.items()):
            # An entry value is a last resort, since the debugger may fail to get it.
            kept = state.get(place, 0) & (~in_this_frame if isinstance(place, EntryValue) else -1)
            if lost := shown & ~kept:
                self._close(place, lost, point)
        hidden = self._names.variables & ~self._all_shown
        for place in sorted([place for place in state if state[place] & hidden], key=_volatility):
            if found := state[place] & hidden:
                hidden &= ~found
                self._all_shown |= found
                self._shown[place] = self._shown.get(place, 0) | found
                self._starts.update(dict.fromkeys(_each_bit(found), point))

    def _close(self, place: Place, names: int, point: int) -> None:
        for bit in _each_bit(names):
            record = self._names.records[bit]
            self.closed.append(VariableRange(record, place, self._starts.pop(bit), point))
        self._all_shown &= ~names
        self._shown[place] &= ~names
        if not self._shown[place]:
            del self._shown[place]


def _volatility(place: Place) -> int:
    if isinstance(place, PhysReg):
        return 1 if place in CALLEE_SAVED else 2
    return 3 if isinstance(place, EntryValue) else 0


def _each_bit(bits: int) -> Iterator[int]:
    while bits:
        lowest = bits & -bits
        yield lowest
        bits ^= lowest
