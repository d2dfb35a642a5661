"""The assembler's names for a module's symbols, and how code may reach each."""

import re
from typing import NamedTuple

from compiler.ir.block import Block
from compiler.ir.constants import BlockAddress, Constant, ConstantExpr, ConstantInt, Null, Undef
from compiler.ir.instructions import gep_offset
from compiler.ir.module import Function, Global, Module
from compiler.ir.opcodes import Opcode
from compiler.mir.function import Symbol

_PLAIN_NAME = re.compile(r"[A-Za-z_.][A-Za-z_.$0-9]*")
_TLS_MODELS = ["generaldynamic", "localdynamic", "initialexec", "localexec"]


class LinkTimeValue(NamedTuple):
    """`offset`, plus the address of each symbol in `added`, minus those in `subtracted`."""

    offset: int
    added: tuple[Symbol, ...] = ()
    subtracted: tuple[Symbol, ...] = ()


def quote(name: str) -> str:
    if _PLAIN_NAME.fullmatch(name):
        return name
    return '"' + name.replace("\\", "\\\\").replace('"', '\\"') + '"'


class Symbols:
    def __init__(self, module: Module) -> None:
        flags = {node.items[1] for node in module.named_metadata.get("llvm.module.flags", [])}
        self._is_for_library = "PIC Level" in flags and "PIE Level" not in flags
        self._module = module
        self._symbols: dict[Global, Symbol] = {}
        self._block_labels: dict[Block, Symbol] = {}

    def of(self, value: Global) -> Symbol:
        symbol = self._symbols.get(value)
        if symbol is None:
            # A leading \\01 asks for the name as it is, which on ELF is no different.
            name = value.name.removeprefix("\x01")
            name = quote(".L" + name if value.linkage == "private" else name)
            symbol = Symbol(name, self._is_direct(value), self._tls_model(value))
            self._symbols[value] = symbol
        return symbol

    def of_block(self, block: Block) -> Symbol:
        """The label of a block whose address is taken."""
        fresh = Symbol(f".L$address{len(self._block_labels)}", is_direct=True)
        return self._block_labels.setdefault(block, fresh)

    def is_defined(self, value: Global) -> bool:
        """Whether this object has the symbol, so that debug information may refer to it."""
        is_emitted = not value.is_declaration and value.linkage != "available_externally"
        return is_emitted and self._module.globals.get(value.name) is value

    def evaluate(self, constant: Constant) -> LinkTimeValue | None:
        """An integer or pointer constant as the linker can compute it, if it can."""
        if isinstance(constant, ConstantInt):
            return LinkTimeValue(constant.signed)
        if isinstance(constant, (Null, Undef)):
            return LinkTimeValue(0)
        if isinstance(constant, Global):
            return LinkTimeValue(0, (self.of(constant),))
        if isinstance(constant, BlockAddress):
            return LinkTimeValue(0, (self.of_block(constant.block),))
        return self._evaluate_expression(constant) if isinstance(constant, ConstantExpr) else None

    def _evaluate_expression(self, expr: ConstantExpr) -> LinkTimeValue | None:
        left = self.evaluate(expr.operands[0])
        if left is None:
            return None
        if expr.opcode == Opcode.INTTOPTR and not left.added:
            return LinkTimeValue(left.offset & ((1 << expr.operands[0].type.bits) - 1))
        if expr.opcode in (Opcode.PTRTOINT, Opcode.INTTOPTR, Opcode.BITCAST, Opcode.TRUNC):
            return left
        if expr.source_type is not None:
            offset = gep_offset(expr.source_type, expr.operands[1:])
            return None if offset.indices else left._replace(offset=left.offset + offset.constant)
        right = self.evaluate(expr.operands[-1])
        if right is None or expr.opcode not in (Opcode.ADD, Opcode.SUB):
            return None
        if expr.opcode == Opcode.SUB:
            right = LinkTimeValue(-right.offset, right.subtracted, right.added)
        return LinkTimeValue(
            left.offset + right.offset, left.added + right.added, left.subtracted + right.subtracted
        )

    def _is_direct(self, value: Global) -> bool:
        # An absent weak symbol is 0, which position-independent code can't reach by an offset.
        if value.linkage == "extern_weak" or getattr(value, "keyword", "") == "ifunc":
            return False
        if isinstance(value, Function) and not self.is_defined(value):
            return value.visibility == "hidden"
        return value.dso_local or value.is_local or value.visibility in ("hidden", "protected")

    def _tls_model(self, value: Global) -> str:
        """The cheapest model that is right here, unless the source asks for a cheaper one."""
        if not value.thread_local:
            return ""
        if self._is_for_library:
            usable = "generaldynamic"
        else:
            usable = "localexec" if self.is_defined(value) else "initialexec"
        return max(usable, value.thread_local, key=_TLS_MODELS.index)
