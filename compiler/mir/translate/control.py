"""Branches, switches and phis."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from compiler.ir.attributes import string_attribute
from compiler.ir.block import Block as IRBlock
from compiler.ir.instructions import Phi, Switch, Terminator
from compiler.ir.opcodes import Opcode
from compiler.mir import opcodes as G
from compiler.mir.function import Block, Instr, Reg
from compiler.mir.legalize.integers import container
from compiler.mir.translate.context import Context
from compiler.mir.types import S64

_MIN_TABLE_CASES = 4
_MAX_TABLE_ENTRIES_PER_CASE = 8
_MAX_TESTS_IN_A_ROW = 3


class _Case(NamedTuple):
    """The signed values from `low` to `high`, both included."""

    low: int
    high: int
    target: Block


def edge_to(c: Context, inst: Terminator, target: IRBlock) -> Block:
    """Where to branch for `target`: to a block of the edge's own, if phis need one."""
    if not isinstance(target.first, Phi):
        return c.block_for(target)
    edge = c.new_block()
    edge.is_edge = True
    edge.instructions = [Instr(G.BR, (), (), None, inst.loc.without_atom())]
    edge.successors = [c.block_for(target)]
    c.pass_to_phis(inst.block, target, edge)
    return edge


def jump_to(c: Context, inst: Terminator, target: IRBlock) -> None:
    c.pass_to_phis(inst.block, target, c.block)
    c.jump(c.block_for(target))


def _phi(c: Context, inst: Phi) -> list[Reg]:
    for instr in c.phis_for(inst):
        instr.defs[0].definition = instr
        c.insert(instr)
    return [instr.defs[0] for instr in c.phis_for(inst)]


def _branch(c: Context, inst: Terminator) -> None:
    first, last = inst.targets[0], inst.targets[-1]
    if first is last:
        jump_to(c, inst, first)
    else:
        c.branch(c.reg(inst.operands[0]), _arm(c, inst, first), _arm(c, inst, last))


def _arm(c: Context, inst: Terminator, target: IRBlock) -> Block:
    """The copies for a loop's phis go in front of its test, where they cost no second jump."""
    if not c.is_started(target):
        return edge_to(c, inst, target)
    c.pass_to_phis(inst.block, target, c.block)
    return c.block_for(target)


def _indirect_branch(c: Context, inst: Terminator) -> None:
    # These edges can't be split, so the copies for all targets' phis come before the jump.
    targets = inst.block.successors
    for target in targets:
        c.pass_to_phis(inst.block, target, c.block)
    c.emit(G.BRINDIRECT, (), (c.reg(inst.operands[0]),))
    c.block.successors = [c.block_for(target) for target in targets]


def _unreachable(c: Context, inst: Terminator) -> None:
    c.emit(G.UNREACHABLE, (), ())


def _switch(c: Context, inst: Switch) -> None:
    edges = {target: edge_to(c, inst, target) for target in inst.block.successors}
    pairs = zip(inst.cases, inst.targets[1:], strict=True)
    cases: list[_Case] = []
    for constant, target in sorted(pairs, key=lambda pair: pair[0].signed):
        value = constant.signed
        if cases and cases[-1].high + 1 == value and cases[-1].target is edges[target]:
            cases[-1] = cases[-1]._replace(high=value)
        else:
            cases.append(_Case(value, value, edges[target]))
    tested = c.reg(inst.operands[0])
    _dispatch(c, c.resize(tested, container(tested.type), G.SEXT), cases, edges[inst.targets[0]])


def _dispatch(c: Context, value: Reg, cases: list[_Case], default: Block) -> None:
    """A jump table where the cases are dense, and else a binary search."""
    if not cases:
        c.jump(default)
    elif _is_dense(cases) and string_attribute(c.source.attributes, "no-jump-tables") != "true":
        _jump_table(c, value, cases, default)
    elif len(cases) <= _MAX_TESTS_IN_A_ROW:
        for case in cases:
            otherwise = default if case is cases[-1] else c.new_block()
            c.branch(_is_within(c, value, case.low, case.high), case.target, otherwise)
            if case is not cases[-1]:
                c.open(otherwise)
    else:
        middle = len(cases) // 2
        lower, upper = c.new_block(), c.new_block()
        c.branch(c.icmp("slt", value, cases[middle].low), lower, upper)
        for block, half in ((lower, cases[:middle]), (upper, cases[middle:])):
            c.open(block)
            _dispatch(c, value, half, default)


def _is_dense(cases: list[_Case]) -> bool:
    entries = cases[-1].high - cases[0].low + 1
    return len(cases) >= _MIN_TABLE_CASES and entries <= _MAX_TABLE_ENTRIES_PER_CASE * len(cases)


def _is_within(c: Context, value: Reg, low: int, high: int) -> Reg:
    if low == high:
        return c.icmp("eq", value, low)
    return c.icmp("ule", c.sub(value, low), high - low)


def _jump_table(c: Context, value: Reg, cases: list[_Case], default: Block) -> None:
    first, last = cases[0].low, cases[-1].high
    table = [default] * (last - first + 1)
    for low, high, target in cases:
        table[low - first : high - first + 1] = [target] * (high - low + 1)
    index, in_range = c.sub(value, first), c.new_block()
    c.branch(c.icmp("ule", index, last - first), in_range, default)
    c.open(in_range)
    c.emit(G.BRJT, (), (c.resize(index, S64),), table)
    in_range.successors = list(dict.fromkeys(table))


HANDLERS: dict[str, Callable[[Context, Any], Sequence[Reg] | None]] = {
    Opcode.PHI: _phi,
    Opcode.BR: _branch,
    Opcode.SWITCH: _switch,
    Opcode.INDIRECTBR: _indirect_branch,
    Opcode.UNREACHABLE: _unreachable,
}
