"""Scalar replacement of aggregates: split an alloca into scalars, then promote those.

An alloca qualifies if it does not escape and every access is plain and at a constant offset. It
is cut wherever an access begins or ends. An access that spans several pieces is put together from
them, and memcpy and memset become loads and stores. All of that keeps the access's location. A
variable in the alloca becomes one fragment for each piece.
"""

from bisect import bisect_left
from collections import Counter
from itertools import pairwise
from typing import NamedTuple

from compiler.analysis.effects import is_lifetime_marker
from compiler.analysis.pointer_uses import Access, PointerUses, find_pointer_uses
from compiler.ir.attributes import int_attribute
from compiler.ir.builder import Builder
from compiler.ir.constants import FALSE, ConstantInt, const_int, poison, zero
from compiler.ir.debug_loc import DebugLoc
from compiler.ir.debug_records import DECLARE, DebugRecord, Expression, Fragment
from compiler.ir.instruction import Instruction, before, before_records
from compiler.ir.instructions import Alloca, Call, Load, MemoryAccess, Store
from compiler.ir.module import Function
from compiler.ir.opcodes import Opcode
from compiler.ir.types import (
    DOUBLE,
    FLOAT,
    I8,
    PTR,
    AggregateType,
    IntType,
    Type,
    int_type,
    vector_type,
)
from compiler.ir.values import Value
from compiler.passes import mem2reg
from compiler.passes.records import delete_records

# The most loads and stores that one memcpy, memset or aggregate access may become.
_MAX_PIECES_PER_ACCESS = 24
_MAX_ROUNDS = 8
_WORD = 8
_REINTERPRETABLE = (PTR, FLOAT, DOUBLE, vector_type(FLOAT, 2))


class _Slice(NamedTuple):
    """The bytes that an access touches. `type` is None for memcpy and memset."""

    start: int
    end: int
    type: Type | None
    access: Access


class _Piece(NamedTuple):
    start: int
    end: int
    type: Type


def run(function: Function) -> None:
    # Promoting a pointer to one alloca can make that alloca splittable.
    for _ in range(_MAX_ROUNDS):
        allocas = mem2reg.candidates(function)
        declares: list[DebugRecord] = []
        for alloca in allocas:
            if alloca.static_size and not mem2reg.is_promotable(alloca):
                declares += _try_to_split(alloca)
        mem2reg.run(function)
        delete_records(function, declares)
        if mem2reg.candidates(function) in ([], allocas):
            return


def _try_to_split(alloca: Alloca) -> list[DebugRecord]:
    """Split if possible. Return the declares that fragments have replaced."""
    uses = find_pointer_uses(alloca)
    if uses.escape is not None or None in uses.pointers.values():
        return []
    aggregate_accesses = [access.user for access in uses.accesses if _moves_aggregate(access.user)]
    if aggregate_accesses:
        for access in aggregate_accesses:
            _split_aggregate_access(access)
        uses = find_pointer_uses(alloca)
    slices = _find_slices(uses, alloca.static_size or 0)
    pieces = None if slices is None else _partition(slices)
    if slices is None or pieces is None:
        return []
    return _Rewriter(alloca, pieces).rewrite(uses, slices)


def _accessed_type(access: MemoryAccess) -> Type:
    return access.value.type if isinstance(access, Store) else access.type


def _moves_aggregate(inst: Instruction) -> bool:
    if not isinstance(inst, (Load, Store)) or not inst.is_simple:
        return False
    type = _accessed_type(inst)
    return type.is_aggregate and 0 < type.size <= _MAX_PIECES_PER_ACCESS * _WORD


def _split_aggregate_access(access: Instruction) -> None:
    """Load or store a struct or array member by member."""
    assert isinstance(access, MemoryAccess)
    builder = Builder(before(access), access.loc)
    type = _accessed_type(access)
    whole: Value = poison(type)
    worklist: list[tuple[Type, tuple[int, ...], int]] = [(type, (), 0)]
    while worklist:
        member, path, offset = worklist.pop()
        if isinstance(member, AggregateType):
            for index in reversed(range(member.count if member.size else 0)):
                inner_offset = offset + member.offset_of(index)
                worklist.append((member.member(index), (*path, index), inner_offset))
            continue
        pointer, align = builder.offset(access.pointer, offset), _align_at(access.align, offset)
        if isinstance(access, Store):
            builder.store(builder.extract_value(access.value, *path), pointer, align)
        else:
            whole = builder.insert_value(whole, builder.load(member, pointer, align), *path)
    access.replace_with(whole)


def _align_at(align: int, offset: int) -> int:
    return min(align, offset & -offset) if offset else align


def _find_slices(uses: PointerUses, size: int) -> list[_Slice] | None:
    slices = []
    for access in uses.accesses:
        user, start = access.user, access.offset
        assert start is not None
        if is_lifetime_marker(user):
            continue
        if isinstance(user, (Load, Store)) and user.is_simple:
            type = _accessed_type(user)
            slices.append(_Slice(start, start + type.store_size, type, access))
        elif isinstance(user, Call) and (length := _plain_length(user)) is not None:
            slices.append(_Slice(start, start + length, None, access))
        else:
            return None
    is_inside = all(0 <= item.start < item.end <= size for item in slices)
    copies_onto_itself = len({item.access.user for item in slices}) < len(slices)
    return slices if is_inside and not copies_onto_itself else None


def _plain_length(call: Call) -> int | None:
    _, source, length, is_volatile = call.args
    is_plain = is_volatile is FALSE and (call.intrinsic != "memset" or source.type is I8)
    return length.value if is_plain and isinstance(length, ConstantInt) else None


def _partition(slices: list[_Slice]) -> list[_Piece] | None:
    """The scalars that can stand for the alloca; None if some access would not fit them."""
    if any(item.end - item.start > _MAX_PIECES_PER_ACCESS * _WORD for item in slices):
        return None
    exact_types: dict[tuple[int, int], Type] = {}
    open_slices: Counter[int] = Counter()
    for item in slices:
        open_slices[item.start] += 1
        open_slices[item.end] -= 1
        if item.type is not None:
            exact_types.setdefault((item.start, item.end), item.type)
    pieces = []
    depth = 0
    for start, end in pairwise(sorted(open_slices)):
        depth += open_slices[start]
        if (start, end) in exact_types:
            pieces.append(_Piece(start, end, exact_types[start, end]))
        elif depth:
            pieces += _integer_pieces(start, end)
    return pieces if all(_fits(item, _covered(pieces, item)) for item in slices) else None


def _integer_pieces(start: int, end: int) -> list[_Piece]:
    pieces = []
    while start < end:
        size = _align_at(_WORD, start)
        while start + size > end:
            size //= 2
        pieces.append(_Piece(start, start + size, int_type(size * 8)))
        start += size
    return pieces


def _covered(pieces: list[_Piece], item: _Slice) -> list[_Piece]:
    first = bisect_left(pieces, item.start, key=lambda piece: piece.start)
    return pieces[first : bisect_left(pieces, item.end, key=lambda piece: piece.start)]


def _is_just_bytes(type: Type) -> bool:
    """Whether a value can be turned into an integer register's worth of bytes, and back."""
    if isinstance(type, IntType):
        return type.bits % 8 == 0 and type.bits <= _WORD * 8
    return type in _REINTERPRETABLE


def _fits(item: _Slice, pieces: list[_Piece]) -> bool:
    types = [piece.type for piece in pieces]
    if len(pieces) > _MAX_PIECES_PER_ACCESS or any(type.is_aggregate for type in types):
        return False
    if item.type is not None:
        return types == [item.type] or all(map(_is_just_bytes, [item.type, *types]))
    call = item.access.user
    assert isinstance(call, Call)
    if call.intrinsic == "memset":
        return call.args[1] is zero(I8) or all(map(_is_just_bytes, types))
    # A copy moves every bit of its bytes, and a load of i1 or i17 does not.
    return all(type.bits == type.store_size * 8 for type in types)


def _reinterpret(builder: Builder, value: Value, type: Type) -> Value:
    """The same bytes as another type of that size."""
    if value.type is type:
        return value
    integer = int_type(type.bits)
    if value.type is not integer:
        value = builder.cast(
            Opcode.PTRTOINT if value.type is PTR else Opcode.BITCAST, value, integer
        )
    if type is integer:
        return value
    return builder.cast(Opcode.INTTOPTR if type is PTR else Opcode.BITCAST, value, type)


class _Rewriter:
    def __init__(self, alloca: Alloca, pieces: list[_Piece]) -> None:
        self.pieces = pieces
        self.slots: dict[_Piece, Alloca] = {}
        builder = Builder(before_records(alloca), DebugLoc.compiler_generated())
        for piece in pieces:
            slot = self.slots[piece] = builder.alloca(piece.type, piece.type.align)
            slot.name = alloca.name and f"{alloca.name}.{piece.start}"

    def rewrite(self, uses: PointerUses, slices: list[_Slice]) -> list[DebugRecord]:
        for item in slices:
            self._rewrite_access(item)
        for access in uses.accesses:
            access.user.erase()
        replaced = []
        for pointer, offset in reversed(uses.pointers.items()):
            assert isinstance(pointer, Instruction)
            assert offset is not None
            for record in list(pointer.debug_users or ()):
                if record.kind == DECLARE and not record.expression.operations:
                    pointer.block.add_records(pointer, self._fragments(record, offset), ahead=False)
                    replaced.append(record)
            pointer.erase()
        return replaced

    def _rewrite_access(self, item: _Slice) -> None:
        user = item.access.user
        builder = Builder(before(user), user.loc)
        pieces = _covered(self.pieces, item)
        if isinstance(user, Load):
            user.replace_all_uses_with(self._load(builder, pieces, user.type))
        elif isinstance(user, Store):
            self._store(builder, pieces, user.value)
        elif isinstance(user, Call) and user.intrinsic == "memset":
            for piece in pieces:
                self._store(builder, [piece], _filled(builder, user.args[1], piece.type))
        else:
            assert isinstance(user, Call)
            self._copy(builder, pieces, user, into_alloca=item.access.operand == 1)

    def _load(self, builder: Builder, pieces: list[_Piece], type: Type) -> Value:
        parts = [builder.load(piece.type, self.slots[piece], piece.type.align) for piece in pieces]
        if len(parts) == 1:
            return _reinterpret(builder, parts[0], type)
        integer = int_type(type.bits)
        whole: Value | None = None
        for piece, part in zip(pieces, parts, strict=True):
            bits = _reinterpret(builder, part, int_type(part.type.bits))
            bits = builder.cast(Opcode.ZEXT, bits, integer)
            if whole is not None:
                distance = const_int(integer, (piece.start - pieces[0].start) * 8)
                bits = builder.binary(Opcode.OR, whole, builder.binary(Opcode.SHL, bits, distance))
            whole = bits
        assert whole is not None
        return _reinterpret(builder, whole, type)

    def _store(self, builder: Builder, pieces: list[_Piece], value: Value) -> None:
        if len(pieces) > 1:
            value = _reinterpret(builder, value, int_type(value.type.bits))
        for piece in pieces:
            part = value
            if distance := (piece.start - pieces[0].start) * 8:
                part = builder.binary(Opcode.LSHR, part, const_int(value.type, distance))
            if len(pieces) > 1:
                part = builder.cast(Opcode.TRUNC, part, int_type(piece.type.bits))
            part = _reinterpret(builder, part, piece.type)
            builder.store(part, self.slots[piece], piece.type.align)

    def _copy(self, builder: Builder, pieces: list[_Piece], call: Call, into_alloca: bool) -> None:
        other = 1 if into_alloca else 0
        base_align = int_attribute(call.arg_attributes[other], "align") or 1
        for piece in pieces:
            distance = piece.start - pieces[0].start
            pointer = builder.offset(call.args[other], distance)
            align = _align_at(base_align, distance)
            if into_alloca:
                self._store(builder, [piece], builder.load(piece.type, pointer, align))
            else:
                builder.store(self._load(builder, [piece], piece.type), pointer, align)

    def _fragments(self, declare: DebugRecord, offset: int) -> list[DebugRecord]:
        """Declares for the pieces of a variable, or of a fragment, that lies at `offset`."""
        variable_size = declare.variable.size_in_bits
        if variable_size is None:
            return []
        described = declare.expression.fragment or Fragment(0, variable_size)
        records = []
        for piece, slot in self.slots.items():
            start = (piece.start - offset) * 8
            if not 0 <= start < described.size:
                continue
            # With its padding, a long double is all of its variable.
            is_whole = start == described.offset == 0 and piece.type.size * 8 == variable_size
            is_whole &= not isinstance(piece.type, IntType) or piece.type.bits == variable_size
            size = min((piece.end - piece.start) * 8, described.size - start)
            is_whole |= size == variable_size
            fragment = None if is_whole else Fragment(described.offset + start, size)
            expression = Expression((), fragment)
            records.append(DebugRecord(DECLARE, slot, declare.variable, expression, declare.loc))
        return records


def _filled(builder: Builder, byte: Value, type: Type) -> Value:
    """A value of `type` whose every byte is `byte`."""
    if byte is zero(I8):
        return zero(type)
    integer = int_type(type.bits)
    if integer is not I8:
        ones = const_int(integer, integer.mask // 0xFF)
        byte = builder.binary(Opcode.MUL, builder.cast(Opcode.ZEXT, byte, integer), ones)
    return _reinterpret(builder, byte, type)
