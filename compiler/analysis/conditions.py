"""What the branches on the way to a block say about a comparison of integers or pointers."""

from typing import NamedTuple

from compiler.ir.block import Block
from compiler.ir.dominators import DominatorTree
from compiler.ir.instructions import Compare
from compiler.ir.opcodes import Opcode
from compiler.ir.types import I1
from compiler.ir.values import Value

# Two values are equal, or ordered in one of four ways: as signed, and as unsigned. A set of these
# five cases is a bit mask, and a predicate is the set in which it holds.
_EQUAL, _SIGNED_LESS, _UNSIGNED_LESS, _ALL = 0b00001, 0b00110, 0b01010, 0b11111
_CASES = {"eq": _EQUAL, "ne": _ALL ^ _EQUAL}
for _sign, _less in (("s", _SIGNED_LESS), ("u", _UNSIGNED_LESS)):
    _CASES[_sign + "lt"] = _less
    _CASES[_sign + "le"] = _less | _EQUAL
    _CASES[_sign + "gt"] = _ALL ^ (_less | _EQUAL)
    _CASES[_sign + "ge"] = _ALL ^ _less

_SWAPPED = {"lt": "gt", "gt": "lt", "le": "ge", "ge": "le", "eq": "eq", "ne": "ne"}
_INVERSE = {"lt": "ge", "ge": "lt", "le": "gt", "gt": "le", "eq": "ne", "ne": "eq"}
_MAX_FACTS = 16


def swapped_predicate(predicate: str) -> str:
    """The icmp predicate that says the same of the operands in the other order."""
    return predicate[:-2] + _SWAPPED[predicate[-2:]]


def inverse_predicate(predicate: str) -> str:
    return predicate[:-2] + _INVERSE[predicate[-2:]]


class _Fact(NamedTuple):
    """`predicate` holds in `block` and in all that it dominates."""

    block: Block
    predicate: str


class Conditions:
    """Call `enter` for each block in reverse postorder, before asking about its comparisons."""

    def __init__(self, tree: DominatorTree) -> None:
        self._tree = tree
        self._facts: dict[tuple[Value, Value], list[_Fact]] = {}

    def enter(self, block: Block) -> None:
        if sum(block.edges.values()) != 1:
            return
        (branch,) = block.edges
        condition = branch.operands[0] if branch.opcode == Opcode.BR and branch.operands else None
        if not isinstance(condition, Compare) or condition.opcode != Opcode.ICMP:
            return
        is_taken = branch.targets[0] is block
        predicate = condition.predicate if is_taken else inverse_predicate(condition.predicate)
        left, right = condition.operands
        self._facts.setdefault((left, right), []).append(_Fact(block, predicate))
        self._facts.setdefault((right, left), []).append(_Fact(block, swapped_predicate(predicate)))

    def outcome(self, compare: Compare) -> bool | None:
        """The comparison's value, if it is decided."""
        if compare.opcode != Opcode.ICMP or compare.type is not I1:
            return None
        left, right = compare.operands
        possible = _ALL
        for fact in self._facts.get((left, right), [])[-_MAX_FACTS:]:
            if self._tree.dominates(fact.block, compare.block):
                possible &= _CASES[fact.predicate]
        holding = possible & _CASES[compare.predicate]
        return holding != 0 if holding in (0, possible) else None
