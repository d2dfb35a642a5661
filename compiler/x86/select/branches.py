"""Patterns for the ends of blocks. Every edge gets its jump; branch folding removes some."""

from collections.abc import Callable

from compiler.mir import opcodes as G
from compiler.mir.function import Instr
from compiler.mir.types import S64
from compiler.x86.machine import JumpTable, Memory
from compiler.x86.select import conditions
from compiler.x86.select.selector import Selector


def _jump(s: Selector, instr: Instr) -> None:
    s.emit("jmp", s.blocks[s.block.successors[0]])


def _branch(s: Selector, instr: Instr) -> None:
    if_true, if_false = (s.blocks[block] for block in s.block.successors)
    s.emit(f"j{conditions.test(s, instr.uses[0])}", if_true)
    s.emit("jmp", if_false)


def _jump_table(s: Selector, instr: Instr) -> None:
    """The entries are offsets from the table, so that it needs no relocations at run time."""
    table = JumpTable(s.function.new_label(), [s.blocks[block] for block in instr.detail])
    s.machine.jump_tables.append(table)
    start, target = s.temporary(S64), s.temporary(S64)
    s.emit("leaq", Memory(table.label), start)
    s.emit("movslq", Memory(start, 0, s.use(instr.uses[0]), 4), target)
    s.emit("addq", start, target)
    s.emit("indirect_jump", target)


def _indirect_jump(s: Selector, instr: Instr) -> None:
    s.emit("indirect_jump", s.use(instr.uses[0]))


def _unreachable(s: Selector, instr: Instr) -> None:
    s.emit("ud2")


PATTERNS: dict[str, Callable[[Selector, Instr], None]] = {
    G.BR: _jump,
    G.BRCOND: _branch,
    G.BRJT: _jump_table,
    G.BRINDIRECT: _indirect_jump,
    G.UNREACHABLE: _unreachable,
}
