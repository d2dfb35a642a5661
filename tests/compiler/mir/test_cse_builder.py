from itertools import groupby

import pytest

from compiler.ir.debug_loc import DebugLoc, Kind
from compiler.ir.debug_records import Expression, VariableInstance
from compiler.ir.metadata import Node
from compiler.mir import opcodes as G
from compiler.mir.cse_builder import CSEBuilder
from compiler.mir.function import Block, Function, Record
from compiler.mir.types import S1, S8, S32, S64, S128, Bank, BankedType, RegisterClass, scalar
from tests.compiler.running import build, rows

SCOPE = Node("DISubprogram")


def line(number):
    return DebugLoc.at(number, 1, SCOPE)


@pytest.fixture
def builder():
    builder = CSEBuilder(Function("f", ".L", line(1)), line(12))
    builder.open(Block("entry"))
    return builder


@pytest.fixture
def x(builder):
    return builder.function.new_register(S32)


def opcodes(builder):
    return [instr.opcode for instr in builder.block.instructions]


def test_reuse_merges_the_locations(builder, x):
    first = builder.build(G.MUL, S32, x, x)
    builder.loc = line(13)
    assert builder.build(G.MUL, S32, x, x) is first
    (instr,) = builder.block.instructions
    assert (instr.loc.line, instr.loc.kind) == (0, Kind.MERGED)


def test_reuse_on_one_line_keeps_it(builder, x):
    builder.build(G.MUL, S32, x, x)
    assert builder.build(G.MUL, S32, x, x).definition.loc == line(12)


def test_nothing_is_reused_across_blocks_or_predicates(builder, x):
    less = builder.build(G.ICMP, S1, x, x, detail="slt")
    assert builder.build(G.ICMP, S1, x, x, detail="ult") is not less
    builder.open(Block("next"))
    assert builder.build(G.ICMP, S1, x, x, detail="slt") is not less


def test_a_later_instruction_is_hoisted_without_its_records(builder, x):
    record = Record(VariableInstance(Node("DILocalVariable"), None), Expression(), x)
    builder.emit(G.STORE, (), (x, x))
    builder.loc, builder.records = line(13), [record]
    later = builder.build(G.MUL, S32, x, x)
    end = builder.emit(G.RETURN, (), ())

    builder.open(builder.block, 0)
    builder.loc = line(12)
    assert builder.build(G.MUL, S32, x, x) is later
    builder.close()
    assert opcodes(builder) == [G.MUL, G.STORE, G.RETURN]
    assert (later.definition.loc.kind, later.definition.records) == (Kind.MERGED, None)
    assert end.records == [record]


def test_every_kind_of_destination_is_in_the_key(builder, x):
    destinations = [
        S32,
        S64,
        BankedType(Bank.GENERAL, S32),
        BankedType(Bank.GENERAL, S64),
        BankedType(Bank.VECTOR, S32),
        RegisterClass("gr32", Bank.GENERAL, S32),
        RegisterClass("gr32_abcd", Bank.GENERAL, S32),
    ]
    results = [builder.build(G.ICMP, item, x, x, detail="eq") for item in destinations]
    assert len(set(results)) == len(destinations)
    assert [builder.build(G.ICMP, item, x, x, detail="eq") for item in destinations] == results
    assert (results[4].bank, results[6].register_class) == (Bank.VECTOR, destinations[6])


def test_a_register_as_destination_gets_a_copy_only_from_its_like(builder, x):
    product = builder.build(G.MUL, S32, x, x)
    plain, banked = (builder.function.new_register(S32) for _ in range(2))
    banked.bank = Bank.VECTOR
    assert builder.build(G.MUL, plain, x, x) is plain
    assert builder.build(G.MUL, banked, x, x) is banked
    assert opcodes(builder) == [G.MUL, G.COPY, G.MUL]
    assert plain.definition.uses == (product,)


def test_a_fold_into_a_register_is_a_copy_of_the_constant(builder, x):
    two = builder.function.constant(S32, 2)
    assert builder.build(G.ADD, x, two, two).definition.uses[0].constant == 4


@pytest.mark.parametrize(
    ("opcode", "operands", "result"),
    [
        (G.ADD, (200, 100), 44),
        (G.SUB, (1, 2), 255),
        (G.MUL, (16, 17), 16),
        (G.UMULH, (255, 255), 254),
        (G.SMULH, (255, 2), 255),
        (G.UDIV, (249, 2), 124),
        (G.SDIV, (249, 2), 253),
        (G.UREM, (249, 4), 1),
        (G.SREM, (249, 4), 253),
        (G.AND, (12, 10), 8),
        (G.OR, (12, 10), 14),
        (G.XOR, (12, 10), 6),
        (G.SHL, (0x81, 1), 2),
        (G.LSHR, (0x80, 7), 1),
        (G.ASHR, (0x80, 7), 255),
        (G.CTTZ, (0x28,), 3),
        (G.CTTZ, (0,), 8),
        (G.CTLZ, (0x28,), 2),
        (G.CTLZ, (0,), 8),
        (G.CTPOP, (0x29,), 3),
    ],
)
def test_constants_fold(builder, opcode, operands, result):
    uses = [builder.function.constant(S8, value) for value in operands]
    assert builder.build(opcode, S8, *uses).constant == result
    assert opcodes(builder) == []


@pytest.mark.parametrize(
    ("opcode", "type", "result"),
    [
        (G.ZEXT, S32, 0x8001),
        (G.SEXT, S32, 0xFFFF8001),
        (G.TRUNC, S8, 1),
        (G.BSWAP, scalar(16), 0x0180),
        (G.CTLZ, S64, 0),
    ],
)
def test_casts_and_counts_fold_at_the_destinations_width(builder, opcode, type, result):
    folded = builder.build(opcode, type, builder.function.constant(scalar(16), 0x8001))
    assert (folded.type, folded.constant) == (type, result)


@pytest.mark.parametrize("type", [S1, S8, S32, S128])
def test_comparisons_fold_at_the_destinations_width(builder, type):
    negative, positive = builder.function.constant(S8, -1), builder.function.constant(S8, 1)
    predicates = ["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"]
    results = [builder.build(G.ICMP, type, negative, positive, detail=item) for item in predicates]
    assert [reg.constant for reg in results] == [0, 1, 1, 1, 0, 0, 0, 0, 1, 1]
    assert {reg.type for reg in results} == {type}


def test_identities_selects_merges_and_addresses_fold(builder, x):
    constant, function = builder.function.constant, builder.function
    assert builder.build(G.ADD, S32, constant(S32, 0), x) is x
    assert builder.build(G.MUL, S32, x, constant(S32, 1)) is x
    assert builder.build(G.AND, S32, x, constant(S32, 0)).constant == 0
    assert builder.build(G.SELECT, S32, constant(S1, 0), constant(S32, 5), x) is x
    assert builder.build(G.MERGE, S128, constant(S64, 1), constant(S64, 2)).constant == 2 << 64 | 1
    slot = function.new_slot(8, 8)
    assert builder.build(G.ADD, S64, function.address(slot), constant(S64, 4)).address == (slot, 4)
    assert opcodes(builder) == []


@pytest.mark.parametrize(("opcode", "right"), [(G.UDIV, 0), (G.SREM, 0), (G.SHL, 8)])
def test_undefined_results_do_not_fold(builder, opcode, right):
    constant = builder.function.constant
    assert builder.build(opcode, S8, constant(S8, 1), constant(S8, right)).constant is None


# Legalizing the division extends both operands. The next line extends `b` too.
HOISTING = """\
#line 11
unsigned f(unsigned _BitInt(24) a, unsigned _BitInt(24) b) {
  unsigned _BitInt(24) quotient = a / b;
  unsigned wide = b;
  return wide + quotient;
}
"""


def steps(directory):
    """The lines that own code. Of several rows at one address, that is the last."""
    lines = {row.address: row.line for row in rows(build(directory, HOISTING, "-O1", "-g", "-c"))}
    return [number for number, _ in groupby(lines.values())]


def test_a_hoist_gives_line_zero_in_the_object(tmp_path):
    assert steps(tmp_path) == [11, 12, 0, 12, 14]


def test_without_the_merge_the_line_table_steps_back_and_forth(tmp_path, monkeypatch):
    monkeypatch.setattr(DebugLoc, "merge", lambda self, other: self)
    assert steps(tmp_path) == [11, 12, 13, 12, 14]
