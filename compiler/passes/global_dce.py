"""Delete the functions and literals that no other unit can name and this one does not use.

Named variables stay, even unused ones: a debugger can still print them.
"""

from collections.abc import Iterator

from compiler.ir.constants import (
    BlockAddress,
    ConstantAggregate,
    ConstantExpr,
    LinkedConstant,
)
from compiler.ir.instructions import CallSite
from compiler.ir.module import Alias, Function, Global, GlobalVariable, Module
from compiler.ir.values import Value
from compiler.passes.records import make_optimized_out, records_in


def run(module: Module) -> None:
    """Also turn what another unit defines, and is here only to be inlined, into declarations."""
    for symbol in module.globals.values():
        if symbol.linkage != "available_externally":
            continue
        if isinstance(symbol, Function) and _needs_a_local_copy(symbol):
            symbol.linkage, symbol.visibility = "internal", ""
            continue
        symbol.linkage = "external"
        symbol.metadata = {}
        if isinstance(symbol, Function):
            _delete_body(symbol)
        elif isinstance(symbol, GlobalVariable):
            symbol.initializer = None
    remove_unused_symbols(module)


def _needs_a_local_copy(function: Function) -> bool:
    """Programs count on `always_inline`, so often no unit defines such a function.

    If its address is taken, one has to, and a copy would have another address.
    """
    is_only_called = not function.constant_users and all(
        isinstance(user, CallSite) and function not in user.operands[1:] for user in function.users
    )
    return "alwaysinline" in function.attributes and is_only_called


def remove_unused_symbols(module: Module) -> None:
    live: set[Value] = {symbol for symbol in module.globals.values() if _must_stay(symbol)}
    worklist = list(live)
    while worklist:
        for value in _references(worklist.pop()):
            if isinstance(value, (LinkedConstant, ConstantAggregate)) and value not in live:
                live.add(value)
                worklist.append(value)
    for symbol in list(module.globals.values()):
        if symbol not in live:
            del module.globals[symbol.name]
            _forget_in_records(symbol)
            if isinstance(symbol, Function):
                _delete_body(symbol)


def _must_stay(symbol: Global) -> bool:
    if symbol.section or symbol.comdat:
        return True
    if isinstance(symbol, Function):
        return not (symbol.is_local or symbol.linkage in ("available_externally", "linkonce_odr"))
    return symbol.linkage != "private"


def _references(value: Value) -> Iterator[Value | None]:
    match value:
        case Function():
            yield from (value.personality, value.prologue)
            for inst in value.instructions():
                yield from inst.operands
        case GlobalVariable():
            yield value.initializer
        case Alias():
            yield value.target
        case ConstantAggregate():
            yield from value.elements
        case ConstantExpr():
            yield from value.operands
        case BlockAddress():
            yield value.function


def _forget_in_records(symbol: Global) -> None:
    """A variable that pointed into the symbol is optimized out."""
    worklist: list[Value] = [symbol]
    if isinstance(symbol, Function):
        worklist += [block.address for block in symbol.blocks if block.address is not None]
    while worklist:
        constant = worklist.pop()
        for record in list(constant.debug_users or ()):
            make_optimized_out(record)
        if isinstance(constant, LinkedConstant):
            users = constant.constant_users.values()
            worklist += [user for user in users if isinstance(user, ConstantExpr)]


def _delete_body(function: Function) -> None:
    for block in function.blocks:
        for record in records_in(block):
            record.release()
        for inst in block.instructions():
            inst.release_operands()
    function.blocks = []
    function.personality = None
