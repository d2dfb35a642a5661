import pytest

from compiler.ir.builder import Builder
from compiler.ir.debug_loc import DebugLoc, SourceLine
from compiler.ir.instruction import Instruction, before
from compiler.ir.parser import parse_module
from compiler.tracking.ledger import Fate, Stage
from compiler.tracking.tracker import Tracker
from tests.compiler.ir.support import DEBUG_INFO, at, named

TEXT = f"""
define i32 @f(i32 %arg) !dbg !3 {{
  %a = add i32 %arg, 1, {at(2)}
  %b = mul i32 %a, 2, {at(3)}
  %unused = sub i32 %a, 3, {at(4)}
  ret i32 %b, {at(5)}
}}{DEBUG_INFO}"""


def line(number):
    return SourceLine("/src/a.c", number)


class Unit:
    def __init__(self, **options):
        module = parse_module(TEXT)
        self.function = module.functions[0]
        self.tracker = Tracker(**options)
        self.tracker.start(module)

    def run(self, *passes):
        for transform in passes:
            with self.tracker.step(transform.__name__, Stage.IR):
                transform(self.function)
                self.tracker.observe("f", self.function.instructions())
        return self.tracker


def deletes(function):
    named(function, "unused").erase()


def drops(function):
    named(function, "b").drop_location()


def merges(function):
    kept, twin = named(function, "b"), named(function, "unused")
    kept.loc = kept.loc.merge(twin.loc)
    twin.erase()


def cannot_tell(function):
    named(function, "b").loc = DebugLoc.unknown()


def clears(function):
    named(function, "b").loc = DebugLoc.unexplained()


def forgets(function):
    old = named(function, "b")
    old.replace_with(Instruction("shl", old.type, list(old.operands)).insert_at(before(old)))


def rewires_by_hand(function):
    old = named(function, "b")
    new = Instruction("shl", old.type, list(old.operands)).insert_at(before(old))
    function.entry.last.set_operand(0, new)
    old.erase()


def copies(function):
    inst = function.entry.first.next
    Builder(before(inst), inst.loc).binary("xor", *inst.operands)


@pytest.mark.parametrize(
    ("transform", "numbers", "fate"),
    [
        (deletes, [4], Fate.DELETED),
        (drops, [3], Fate.DROPPED),
        (merges, [3, 4], Fate.MERGED),
        (cannot_tell, [3], Fate.UNKNOWN),
        (clears, [3], Fate.UNEXPLAINED),
        (forgets, [3], Fate.UNEXPLAINED),
        (rewires_by_hand, [3], Fate.UNEXPLAINED),
    ],
)
def test_a_lost_line_has_its_pass_and_fate(transform, numbers, fate):
    tracker = Unit().run(transform)
    lost = [(item.line, item.function, item.pass_name, item.fate) for item in tracker.lost_so_far()]
    assert lost == [(line(number), "f", transform.__name__, fate) for number in numbers]
    assert [drop.line for drop in tracker.drops] == [line(3)] * (fate is Fate.UNEXPLAINED)


def test_a_drop_is_reported_once_even_if_it_is_copied():
    (drop,) = Unit().run(forgets, copies, deletes).drops
    assert (drop.pass_name, drop.function, drop.opcode, drop.origin) == ("forgets", "f", "shl", "")


def test_a_drop_is_reported_even_if_its_line_survives():
    tracker = Unit().run(copies, forgets)
    assert (len(tracker.drops), tracker.lost_so_far()) == (1, [])


def test_origins_give_the_line_of_python():
    (drop,) = Unit(track_origins=True).run(forgets).drops
    expected = f"{__file__}:{forgets.__code__.co_firstlineno + 2} in forgets"
    assert drop.origin.splitlines()[0] == expected


def test_functions_are_followed_as_they_come_and_go():
    module = parse_module(TEXT)
    tracker = Tracker()
    tracker.start(module)
    with tracker.step("renames", Stage.IR):
        function = module.globals["g"] = module.globals.pop("f")
        function.name = "g"
        tracker.observe_module(module)
    assert tracker.lost_so_far() == []
    with tracker.step("removes", Stage.IR):
        del module.globals["g"]
        tracker.observe_module(module)
    assert [lost.pass_name for lost in tracker.lost_so_far()] == ["removes"] * 4


def test_a_disabled_tracker_reports_nothing():
    tracker = Unit(enabled=False).run(forgets)
    assert (tracker.drops, tracker.lost_so_far()) == ([], [])


def test_the_ledger_adds_up_to_the_line_table():
    statements = {line(1): "f", line(5): "f"}
    ledger = Unit().run(deletes).finish("emit", statements, {*statements, line(3)})
    assert list(ledger.passes) == ["front-end", "deletes", "emit"]
    assert [(item.line.line, item.pass_name, item.fate, item.opcodes) for item in ledger.lost] == [
        (2, "emit", Fate.DELETED, ("add",)),
        (3, "emit", Fate.NOT_STATEMENT, ("mul",)),
        (4, "deletes", Fate.DELETED, ("sub",)),
    ]
    assert [(item.line, item.pass_name) for item in ledger.added] == [(line(1), "emit")]
    assert len(ledger.front_end_lines) - len(ledger.lost) + len(ledger.added) == len(statements)
