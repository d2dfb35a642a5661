"""Answer the intrinsics that only the optimizer can, so that the back end never sees them."""

from collections.abc import Iterator

from compiler.analysis.aliasing import address_of, object_size
from compiler.ir.block import Block
from compiler.ir.constants import (
    NULL,
    TRUE,
    ConstantFloat,
    ConstantInt,
    const_int,
)
from compiler.ir.dominators import DominatorTree
from compiler.ir.instruction import Instruction
from compiler.ir.instructions import Call, Compare
from compiler.ir.module import Function
from compiler.ir.opcodes import Opcode
from compiler.ir.values import Value
from compiler.passes.block_utils import remove_unreachable_blocks
from compiler.passes.folding import fold_compare
from compiler.passes.simplify import simplify_from
from compiler.passes.simplify_cfg import fold_terminator

_HINTS = ("expect", "expect.with.probability")
_QUESTIONS = ("is.constant", "objectsize")


def lower_hints(function: Function) -> None:
    """`__builtin_expect(x, ...)` is `x`. This comes first, so that folding sees through it.

    What it calls unlikely goes to the end of the function, so that the likely way takes no jump.
    """
    calls = _calls_to(function, _HINTS)
    unlikely = {block for call in calls for block in _unlikely_arms(call)}
    if unlikely:
        cold = _dominated_by(unlikely, DominatorTree(function))
        function.blocks.sort(key=cold.__contains__)
    for call in calls:
        call.replace_with(call.args[0])


def _unlikely_arms(hint: Call) -> Iterator[Block]:
    """The blocks that run only if the hint's value is not the expected one."""
    if hint.intrinsic != "expect" or not isinstance(expected := hint.args[1], ConstantInt):
        return
    for test in hint.users:
        if not isinstance(test, Compare) or not isinstance(other := test.operands[1], ConstantInt):
            continue
        side = 1 if fold_compare(test.predicate, expected, other) is TRUE else 0
        for branch in test.users:
            if branch.opcode == Opcode.BR and len(branch.targets[side].edges) == 1:
                yield branch.targets[side]


def _dominated_by(roots: set[Block], tree: DominatorTree) -> set[Block]:
    blocks = set(roots)
    for block in tree.blocks:
        if tree.parent(block) in blocks:
            blocks.add(block)
    return blocks


def run(function: Function) -> None:
    """Answer `__builtin_constant_p` and `__builtin_object_size` with what is known by now.

    The code that an answer rules out is deleted at every level, since it may not even assemble.
    """
    calls = _calls_to(function, _QUESTIONS)
    if not calls:
        return
    users: list[Instruction] = []
    for call in calls:
        users += call.users
        call.replace_with(_answer(call))
    while users:
        simplify_from(function, users)
        folded = [block for block in function.blocks if fold_terminator(block)]
        remove_unreachable_blocks(function)
        users = [phi for block in function.blocks for phi in block.phis()] if folded else []


def _calls_to(function: Function, intrinsics: tuple[str, ...]) -> list[Call]:
    calls = [inst for inst in function.instructions() if isinstance(inst, Call)]
    return [call for call in calls if call.intrinsic in intrinsics]


def _answer(call: Call) -> Value:
    subject = call.args[0]
    if call.intrinsic == "is.constant":
        is_constant = isinstance(subject, (ConstantInt, ConstantFloat)) or subject is NULL
        return const_int(call.type, is_constant)
    base, offset, _ = address_of(subject)
    size = object_size(base)
    if size is None:
        wants_lower_bound = call.args[1] is TRUE
        return const_int(call.type, 0 if wants_lower_bound else -1)
    return const_int(call.type, size - offset if 0 <= offset <= size else 0)
