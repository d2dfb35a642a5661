"""Comparisons, as the flags that a jump, a conditional move or a set then tests."""

from compiler.mir import opcodes as G
from compiler.mir.function import Instr, Reg
from compiler.mir.types import F32, F80
from compiler.x86.forms import INVERSE_CONDITIONS
from compiler.x86.select.selector import Selector, exact_suffix, immediate
from compiler.x86.select.sinking import SunkComparison

_INTEGER_CODES = {
    "eq": "e",
    "ne": "ne",
    "slt": "l",
    "sle": "le",
    "sgt": "g",
    "sge": "ge",
    "ult": "b",
    "ule": "be",
    "ugt": "a",
    "uge": "ae",
}
# An unordered pair sets the zero, carry and parity flags, so it reads as both equal and below.
_FLOAT_CODES = {
    "ogt": "a",
    "oge": "ae",
    "ult": "b",
    "ule": "be",
    "one": "ne",
    "ueq": "e",
    "uno": "p",
    "ord": "np",
    "oeq": "e",
    "une": "ne",
}
_SWAPPED_FLOAT = {"olt": "ogt", "ole": "oge", "ugt": "ult", "uge": "ule"}
# The predicates that take the parity flag too: its condition, and how to combine the two.
WITH_PARITY = {"oeq": ("np", "andb"), "une": ("p", "orb")}


def test(s: Selector, condition: Reg) -> str:
    """Set the flags, and give the condition code that holds if `condition` does.

    It must emit the user's first ops. A comparison of this block is done here, unless that would
    take it past a call or a store.
    """
    negation = s.local_definition(condition, G.XOR)
    if negation is not None and negation.uses[1].constant == 1:
        return INVERSE_CONDITIONS[test(s, negation.uses[0])]
    instr = s.local_definition(condition, G.ICMP) or s.local_definition(condition, G.FCMP)
    if instr is None or instr.detail in WITH_PARITY or not s.can_sink(instr):
        s.emit("testb", 1, s.use(condition))
        return "ne"
    user_loc, s.loc = s.loc, instr.loc
    code = compare(s, instr)
    s.loc = user_loc
    s.sunk.setdefault(instr, []).append(SunkComparison(list(s.ops), user_loc))
    return code


def compare(s: Selector, instr: Instr) -> str:
    left, right = instr.uses
    if instr.opcode == G.FCMP:
        return _compare_floats(s, instr.detail, left, right)
    predicate = instr.detail
    if left.constant is not None:
        left, right, predicate = right, left, G.SWAPPED_PREDICATES[predicate]
    suffix = exact_suffix(left.type)
    masked = s.local_definition(left, G.AND)
    mask = None if masked is None else immediate(masked.uses[1])
    if right.constant == 0 and masked is not None and mask is not None:
        s.emit(f"test{suffix}", mask, s.use(masked.uses[0]))
    else:
        s.emit(f"cmp{suffix}", s.source(right), s.use(left))
    return _INTEGER_CODES[predicate]


def _compare_floats(s: Selector, predicate: str, left: Reg, right: Reg) -> str:
    if predicate in _SWAPPED_FLOAT:
        left, right, predicate = right, left, _SWAPPED_FLOAT[predicate]
    if left.type is F80:
        s.emit("fldt", s.source(right))
        s.emit("fldt", s.source(left))
        s.emit("fucomip").text = ["fucomip %st(1), %st; fstp %st(0)"]
    else:
        s.emit("ucomiss" if left.type is F32 else "ucomisd", s.source(right), s.use(left))
    return _FLOAT_CODES[predicate]
