import itertools
import operator

from compiler.analysis.conditions import Conditions
from compiler.ir.dominators import DominatorTree
from compiler.ir.parser.keywords import INT_PREDICATES
from tests.compiler.ir.support import named, parse_function

PAIRS = list(itertools.product(range(-4, 4), repeat=2))


def holds(predicate, left, right):
    if predicate[0] == "u":
        left, right = left % 8, right % 8
    return getattr(operator, predicate[-2:])(left, right)


def test_a_comparison_is_decided_exactly_when_all_values_that_reach_it_agree():
    for known, asked in itertools.product(sorted(INT_PREDICATES), repeat=2):
        function = parse_function(f"""
            define void @f(i3 %a, i3 %b) {{
              %test = icmp {known} i3 %a, %b
              br i1 %test, label %then, label %else
            then:
              %same_order = icmp {asked} i3 %a, %b
              br label %join
            else:
              %swapped = icmp {asked} i3 %b, %a
              br label %join
            join:
              %after = icmp {asked} i3 %a, %b
              ret void
            }}""")
        conditions = Conditions(DominatorTree(function))
        for block in function.blocks:
            conditions.enter(block)
        outcomes = {
            "same_order": {holds(asked, a, b) for a, b in PAIRS if holds(known, a, b)},
            "swapped": {holds(asked, b, a) for a, b in PAIRS if not holds(known, a, b)},
            "after": {True, False},
        }
        for name, values in outcomes.items():
            expected = values.pop() if len(values) == 1 else None
            assert conditions.outcome(named(function, name)) is expected, (known, asked, name)
