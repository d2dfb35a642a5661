import pytest

from compiler.ir.builder import Builder
from compiler.ir.constants import Poison
from compiler.ir.debug_loc import DebugLoc
from compiler.ir.instruction import Instruction, after, before, before_records
from compiler.ir.opcodes import Opcode
from compiler.ir.types import I32
from tests.compiler.ir.support import named, parse_function


@pytest.fixture
def function():
    return parse_function("""
        define void @f(i32 %arg) !dbg !3 {
          %a = add i32 %arg, %arg
            #dbg_value(i32 %a, !4, !DIExpression(), !DILocation(line: 1, scope: !3))
          %b = add i32 %arg, 2
          %c = add i32 %arg, 3
          ret void
        }""")


def layout(function):
    """The instructions by name, with a # for each record."""
    return " ".join("# " * len(inst.records or ()) + inst.name for inst in function.entry).strip()


@pytest.mark.parametrize(
    ("moved", "position", "anchor", "expected"),
    [
        ("c", before, "b", "a # c b"),
        ("c", before_records, "b", "a c # b"),
        ("c", after, "a", "a c # b"),
        ("b", after, "c", "a # c b"),
        ("b", before, "a", "b a # c"),
    ],
)
def test_a_position_says_which_side_of_the_records(function, moved, position, anchor, expected):
    named(function, moved).move_to(position(named(function, anchor)))
    assert layout(function) == expected


def test_records_outlive_the_instruction_that_holds_them(function):
    named(function, "b").erase()
    assert layout(function) == "a # c"


def test_a_record_is_no_use_and_is_poisoned_with_its_value(function):
    (record,) = named(function, "b").records
    assert not named(function, "a").users
    named(function, "a").erase()
    assert isinstance(record.value, Poison)


def test_a_record_follows_a_replacement(function):
    (record,) = named(function, "b").records
    named(function, "a").replace_with(function.args[0])
    assert record.value is function.args[0]


def test_use_lists_count_each_operand(function):
    arg, a = function.args[0], named(function, "a")
    assert arg.users[a] == 2
    a.set_operand(0, named(function, "c"))
    assert (arg.users[a], named(function, "c").has_one_use) == (1, True)


def test_annotations_survive_the_builder_and_a_clone(function):
    builder = Builder(before(named(function, "c")), DebugLoc.unknown())
    built = builder.binary("mul", function.args[0], function.args[0])
    assert built.loc == built.clone().loc == DebugLoc.unknown()


def test_the_builder_has_no_default_location(function):
    with pytest.raises(TypeError):
        Builder(before(function.entry.last))


def test_an_opcode_is_an_enum_that_equals_its_spelling():
    inst = Instruction("mul", I32, [])
    assert inst.opcode is Opcode.MUL
    assert inst.opcode == f"{inst.opcode}" == "mul" and inst.opcode in {"mul"}
