"""Integers over 64 bits, as limbs.

Each rule gives its result as a G_MERGE_VALUES, which the rules of its users take apart again, so
that none is left in use. Operations that read the top limb's spare bits were widened first.
"""

from collections.abc import Callable, Sequence
from functools import reduce

from compiler.mir import opcodes as G
from compiler.mir.builder import Builder
from compiler.mir.function import Reg
from compiler.mir.legalize.operation import Operation
from compiler.mir.types import S64, S128, LowType, scalar

_DIVISIONS = {G.UDIV: "__udivti3", G.SDIV: "__divti3", G.UREM: "__umodti3", G.SREM: "__modti3"}


def limb_count(type: LowType) -> int:
    return -(-type.bits // 64)


def split(b: Builder, value: Reg) -> list[Reg]:
    """The limbs of an integer of any width, lowest first. Bits above the width are undefined."""
    if value.type.bits <= 64:
        return [b.resize(value, S64, G.ANYEXT)]
    if value.constant is not None:
        offsets = range(0, value.type.bits, 64)
        return [b.constant(S64, value.constant >> offset) for offset in offsets]
    assert value.definition is not None and value.definition.opcode == G.MERGE
    return list(value.definition.uses)


def merge(b: Builder, limbs: Sequence[Reg], type: LowType) -> Reg:
    if type.bits <= 64:
        return b.resize(limbs[0], type)
    return b.build(G.MERGE, type, *limbs[: limb_count(type)])


def _truncate(b: Builder, op: Operation) -> Reg:
    return merge(b, split(b, op.uses[0]), op.type)


def _extend(b: Builder, op: Operation) -> Reg:
    source = op.uses[0]
    if source.type.bits <= 64:
        limbs = [b.resize(source, S64, op.opcode)]
    else:
        limbs = split(b, source)
        top = b.resize(limbs[-1], scalar(source.type.bits % 64 or 64))
        limbs[-1] = b.resize(top, S64, op.opcode)
    fill = b.ashr(limbs[-1], 63) if op.opcode == G.SEXT else b.constant(S64, 0)
    return merge(b, limbs + [fill] * limb_count(op.type), op.type)


def _bitwise(b: Builder, op: Operation) -> Reg:
    pairs = zip(split(b, op.uses[0]), split(b, op.uses[1]), strict=True)
    return merge(b, [b.binary(op.opcode, left, right) for left, right in pairs], op.type)


def _select(b: Builder, op: Operation) -> Reg:
    pairs = zip(split(b, op.uses[1]), split(b, op.uses[2]), strict=True)
    return merge(b, [b.select(op.uses[0], left, right) for left, right in pairs], op.type)


def _with_carry(b: Builder, opcode: str, left: Reg, right: Reg) -> tuple[Reg, Reg]:
    """A sum or difference of limbs, and its carry or borrow as a limb."""
    result = b.binary(opcode, left, right)
    if right.constant == 0:
        return result, right
    compared = (result, left) if opcode == G.ADD else (left, right)
    return result, b.build(G.ICMP, S64, *compared, detail="ult")


def _add_or_subtract(b: Builder, op: Operation) -> Reg:
    limbs = []
    carry = b.constant(S64, 0)
    for left, right in zip(split(b, op.uses[0]), split(b, op.uses[1]), strict=True):
        partial, first_carry = _with_carry(b, op.opcode, left, right)
        limb, second_carry = _with_carry(b, op.opcode, partial, carry)
        carry = b.or_(first_carry, second_carry)
        limbs.append(limb)
    return merge(b, limbs, op.type)


def _multiply(b: Builder, op: Operation) -> Reg:
    left, right = split(b, op.uses[0]), split(b, op.uses[1])
    product = [b.constant(S64, 0)] * len(left)
    for row, factor in enumerate(left):
        carry = b.constant(S64, 0)
        for column in range(row, len(left)):
            other = right[column - row]
            low, first_carry = _with_carry(b, G.ADD, b.mul(factor, other), product[column])
            product[column], second_carry = _with_carry(b, G.ADD, low, carry)
            carry = b.add(b.add(b.binary(G.UMULH, factor, other), first_carry), second_carry)
    return merge(b, product, op.type)


def _divide(b: Builder, op: Operation) -> Reg:
    assert op.type is S128, "translation expands wider divisions, which need a loop"
    return b.call_library(_DIVISIONS[op.opcode], S128, *op.uses)


def _shift(b: Builder, op: Operation) -> Reg:
    """Move by whole limbs, one bit of the amount at a time, and then by the rest."""
    limbs = split(b, op.uses[0])
    amount = split(b, op.uses[1])[0]
    is_left = op.opcode == G.SHL
    fill = b.ashr(limbs[-1], 63) if op.opcode == G.ASHR else b.constant(S64, 0)
    # In this order, each limb takes bits from the ones behind it.
    if is_left:
        limbs.reverse()
    distance = 1
    while distance < len(limbs):
        moves = b.icmp("ne", b.and_(amount, 64 * distance), 0)
        moved = limbs[distance:] + [fill] * distance
        limbs = [b.select(moves, new, old) for new, old in zip(moved, limbs, strict=True)]
        distance *= 2

    rest = b.and_(amount, 63)
    if rest.constant != 0:
        forward, backward = (G.SHL, G.LSHR) if is_left else (G.LSHR, G.SHL)
        for index, source in enumerate([*limbs[1:], fill]):
            # In two steps, since a shift by 64 is undefined.
            incoming = b.binary(backward, b.binary(backward, source, 1), b.xor(rest, 63))
            limbs[index] = b.or_(b.binary(forward, limbs[index], rest), incoming)
    return merge(b, limbs[::-1] if is_left else limbs, op.type)


def _compare(b: Builder, op: Operation) -> Reg:
    if op.type.bits > 64:
        return b.resize(b.icmp(op.predicate, *op.uses), op.type)
    pairs = list(zip(split(b, op.uses[0]), split(b, op.uses[1]), strict=True))
    if op.predicate in ("eq", "ne"):
        difference = reduce(b.or_, [b.xor(left, right) for left, right in pairs])
        return b.resize(b.icmp(op.predicate, difference, 0), op.type)
    unsigned = "u" + op.predicate[1:]
    result = b.icmp(unsigned, *pairs[0])
    for index, pair in enumerate(pairs[1:], 2):
        predicate = op.predicate if index == len(pairs) else unsigned
        result = b.select(b.icmp("eq", *pair), result, b.icmp(predicate, *pair))
    return b.resize(result, op.type)


def _count_zeros(b: Builder, op: Operation) -> Reg:
    limbs = split(b, op.uses[0])
    # From the far end to the one where counting starts.
    if op.opcode == G.CTTZ:
        limbs.reverse()
    count = b.build(op.opcode, S64, limbs[0])
    for limb in limbs[1:]:
        count = b.select(b.icmp("eq", limb, 0), b.add(count, 64), b.build(op.opcode, S64, limb))
    return b.resize(count, op.type)


def _count_ones(b: Builder, op: Operation) -> Reg:
    counts = [b.build(G.CTPOP, S64, limb) for limb in split(b, op.uses[0])]
    return b.resize(reduce(b.add, counts), op.type)


def _swap_bytes(b: Builder, op: Operation) -> Reg:
    limbs = reversed(split(b, op.uses[0]))
    return merge(b, [b.build(G.BSWAP, S64, limb) for limb in limbs], op.type)


RULES: dict[str, Callable[[Builder, Operation], Reg]] = {
    G.TRUNC: _truncate,
    **dict.fromkeys([G.ANYEXT, G.ZEXT, G.SEXT], _extend),
    **dict.fromkeys([G.AND, G.OR, G.XOR], _bitwise),
    **dict.fromkeys([G.ADD, G.SUB], _add_or_subtract),
    **dict.fromkeys(_DIVISIONS, _divide),
    **dict.fromkeys([G.SHL, G.LSHR, G.ASHR], _shift),
    **dict.fromkeys([G.CTLZ, G.CTTZ], _count_zeros),
    G.SELECT: _select,
    G.MUL: _multiply,
    G.ICMP: _compare,
    G.CTPOP: _count_ones,
    G.BSWAP: _swap_bytes,
}
