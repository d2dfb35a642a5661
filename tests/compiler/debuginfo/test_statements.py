from compiler.debuginfo.statements import mark_statements
from compiler.ir.debug_loc import DebugLoc
from compiler.ir.metadata import Node
from compiler.mir.function import Function
from compiler.x86.machine import MachineBlock, MachineFunction, Op
from tests.compiler.running import build, rows

SCOPE = Node("DISubprogram")


def op(line, group=0, rank=0, is_call=False):
    loc = DebugLoc(line, 1, SCOPE, None, group, rank, None) if line else DebugLoc.dropped()
    result = Op("nop", (), loc)
    result.is_call = is_call
    return result


def marks(*blocks):
    """A string per block, with x for each statement. All blocks follow one with the prologue."""
    prologue = [op(1), op(2)]
    function = MachineFunction(Function("f", ".L", prologue[0].loc))
    for ops in [prologue, *blocks]:
        function.blocks.append(MachineBlock("", is_edge=False))
        function.blocks[-1].ops = ops
        function.blocks[-1].predecessors = function.blocks[:1]
    assert mark_statements(function) is prologue[1]
    return ["".join("x" if item.is_stmt else "." for item in ops) for ops in blocks]


def test_without_atoms_each_change_of_line_is_a_statement():
    assert marks([op(5), op(5), op(0), op(5), op(6), op(5)]) == ["x...xx"]


def test_a_jump_from_another_line_is_a_change_of_line():
    assert marks([op(5)], [op(5), op(5)]) == ["x", "x."]


def test_the_last_op_of_the_best_rank_is_the_atoms_statement():
    ops = [op(5, 1, 1), op(6), op(5, 1, 1), op(7), op(5, 1, 2)]
    assert marks(ops) == ["..x.."]


def test_a_statement_moves_up_to_the_start_of_its_line():
    assert marks([op(6), op(5), op(0), op(5), op(5, 1, 1)]) == [".x..."]


def test_each_block_has_its_own_statement_for_an_atom():
    assert marks([op(5, 1, 1)], [op(6), op(5, 1, 2)]) == ["x", ".x"]


def test_calls_are_always_statements():
    assert marks([op(5, 1, 1), op(6), op(6, is_call=True), op(7)]) == ["xx.."]


def test_an_assignment_over_several_lines_is_one_step_when_optimizing(tmp_path):
    text = """\
        int a, b, c;
        void f(void) {
          b = a;
          a =
              b * 3 +
              b / c;
        }
    """
    found = rows(build(tmp_path, text, "-O1", "-g", "-c"))
    assert {row.line for row in found if row.is_stmt} == {2, 3, 4, 7}
    assert {5, 6} <= {row.line for row in found}
