"""The locations of the code that the back end adds: copies for phis, reloads and spills."""

import pytest

from compiler.ir.debug_loc import DebugLoc, Kind
from compiler.ir.metadata import Node
from compiler.mir import opcodes as G
from compiler.mir.function import Block, Function, Instr
from compiler.mir.phis import eliminate_phis
from compiler.mir.types import S64
from compiler.x86.forms import COPY
from compiler.x86.machine import MachineBlock, MachineFunction, Memory, Op
from compiler.x86.spill import rewrite

SCOPE = Node("DISubprogram")
RECORDS = ["any records"]


def line(number):
    return DebugLoc.at(number, 1, SCOPE)


def key_instruction(number):
    return line(number)._replace(atom_group=3, atom_rank=1)


def after_phi_elimination(branch_loc, successors=1):
    """A block that leads to a phi on line 9, and that phi."""
    function = Function("f", ".L", line(1))
    source, join, other = function.blocks = [Block("source"), Block("join"), Block("other")]
    value, result = function.new_register(S64), function.new_register(S64)
    branch = Instr(G.BR, (), (), None, branch_loc)
    branch.records = RECORDS
    source.instructions = [Instr(G.LOAD, (value,), (), None, line(2)), branch]
    source.successors = [join, other][:successors]
    join.instructions = [Instr(G.PHI, [result], [value], [source], key_instruction(9))]
    eliminate_phis(function)
    return source.instructions[1:], join.instructions[0]


@pytest.mark.parametrize("successors", [1, 2])
def test_a_phis_copy_has_its_branchs_line_and_is_no_step(successors):
    (copy, branch), phi = after_phi_elimination(key_instruction(5), successors)
    assert (copy.loc, branch.loc, phi.loc) == (line(5), key_instruction(5), key_instruction(9))
    assert (copy.records, branch.records) == (RECORDS, None)


def test_it_has_the_phis_line_if_the_branch_has_none():
    (copy, _), _ = after_phi_elimination(DebugLoc.compiler_generated())
    assert copy.loc == line(9)


def test_but_not_where_the_branch_may_go_elsewhere():
    (copy, _), _ = after_phi_elimination(DebugLoc.unknown(), successors=2)
    assert copy.loc.kind is Kind.UNKNOWN


def spilled(opcode, operands):
    """What an op on line 5 becomes with all registers in the frame: opcode, and line or kind."""
    function = MachineFunction(Function("f", ".L", line(1)))
    regs = [function.generic.new_register(S64) for _ in range(3)]
    op = Op(opcode, operands(*regs), line(5))
    op.records = RECORDS
    block = MachineBlock("", is_edge=False)
    block.ops = [Op("nop", (), line(4)), op, Op("nop", (), line(6))]
    function.blocks = [block]
    rewrite(function, {reg: function.generic.new_slot(8, 8) for reg in regs})
    ops = block.ops[1:-1]
    assert [item.records for item in ops] == [RECORDS] + [None] * (len(ops) - 1)
    assert all(item.loc == line(5) for item in ops if item.loc.line)
    return [(item.opcode, item.loc.line or item.loc.kind) for item in ops]


RELOAD, SPILL = (COPY, 5), (COPY, Kind.COMPILER_GENERATED)


@pytest.mark.parametrize(
    ("opcode", "operands", "expected"),
    [
        ("cmpq", lambda a, b, c: [a, b], [RELOAD, ("cmpq", 5)]),
        ("imulq", lambda a, b, c: [a, b], [RELOAD, ("imulq", 5), SPILL]),
        ("movq", lambda a, b, c: [Memory(a), b], [RELOAD, ("movq", 5), SPILL]),
        (
            "movq",
            lambda a, b, c: [c, Memory(a, 0, b)],
            [RELOAD, RELOAD, ("leaq", 5), RELOAD, ("movq", 5)],
        ),
        (COPY, lambda a, b, c: [a, b], [RELOAD, (COPY, 5)]),
    ],
)
def test_a_reload_has_its_users_location_and_a_spill_has_none(opcode, operands, expected):
    assert spilled(opcode, operands) == expected
