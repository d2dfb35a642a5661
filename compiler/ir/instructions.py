"""The instructions that carry more than operands. Operands are in the order of the text.

A plain Instruction serves for the binary operators and casts, and for fneg, freeze, select,
va_arg, extractelement, insertelement and shufflevector (whose mask is its third operand).
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple, Self

from compiler.ir.attributes import NO_ATTRIBUTES, Attributes
from compiler.ir.constants import ConstantInt
from compiler.ir.instruction import Instruction
from compiler.ir.opcodes import Opcode
from compiler.ir.types import (
    I1,
    PTR,
    VOID,
    AggregateType,
    FunctionType,
    StructType,
    Type,
    VectorType,
    vector_type,
)
from compiler.ir.values import Value

if TYPE_CHECKING:
    from compiler.ir.block import Block

INT_BINARY = frozenset(
    [
        Opcode.ADD,
        Opcode.SUB,
        Opcode.MUL,
        Opcode.UDIV,
        Opcode.SDIV,
        Opcode.UREM,
        Opcode.SREM,
        Opcode.SHL,
        Opcode.LSHR,
        Opcode.ASHR,
        Opcode.AND,
        Opcode.OR,
        Opcode.XOR,
    ]
)
FLOAT_BINARY = frozenset([Opcode.FADD, Opcode.FSUB, Opcode.FMUL, Opcode.FDIV, Opcode.FREM])
BINARY = INT_BINARY | FLOAT_BINARY
INT_CASTS = frozenset([Opcode.TRUNC, Opcode.ZEXT, Opcode.SEXT])
FLOAT_CASTS = frozenset(
    [Opcode.FPTRUNC, Opcode.FPEXT, Opcode.FPTOUI, Opcode.FPTOSI, Opcode.UITOFP, Opcode.SITOFP]
)
CASTS = (
    INT_CASTS
    | FLOAT_CASTS
    | {Opcode.PTRTOINT, Opcode.INTTOPTR, Opcode.BITCAST, Opcode.ADDRSPACECAST}
)
PADS = frozenset([Opcode.LANDINGPAD, Opcode.CATCHPAD, Opcode.CLEANUPPAD, Opcode.CATCHSWITCH])


class Compare(Instruction):
    """icmp or fcmp."""

    __slots__ = ("predicate",)

    def __init__(
        self, opcode: str, predicate: str, left: Value, right: Value, flags: tuple[str, ...] = ()
    ) -> None:
        type = vector_type(I1, left.type.count) if isinstance(left.type, VectorType) else I1
        super().__init__(opcode, type, [left, right], flags)
        self.predicate = predicate


class Alloca(Instruction):
    """Stack memory for `operands[0]` objects of `allocated_type`."""

    __slots__ = ("align", "allocated_type")

    def __init__(self, allocated_type: Type, count: Value, align: int) -> None:
        super().__init__(Opcode.ALLOCA, PTR, [count])
        self.allocated_type = allocated_type
        self.align = align

    @property
    def static_size(self) -> int | None:
        """The bytes that it takes in the fixed frame; None if it allocates as the code runs."""
        count = self.operands[0]
        if isinstance(count, ConstantInt) and self.block is self.block.function.entry:
            return self.allocated_type.size * count.value
        return None


class MemoryAccess(Instruction):
    """load, store, atomicrmw, cmpxchg or fence. `ordering` is empty unless it is atomic.

    The flags are volatile and, for cmpxchg, weak. `operation` is atomicrmw's (xchg, add...).
    """

    __slots__ = ("align", "failure_ordering", "operation", "ordering", "sync_scope")

    def __init__(
        self,
        opcode: str,
        type: Type,
        operands: list[Value],
        align: int,
        flags: tuple[str, ...] = (),
    ) -> None:
        Instruction.__init__(self, opcode, type, operands, flags)
        self.align = align
        self.ordering = self.failure_ordering = self.operation = self.sync_scope = ""

    @property
    def pointer(self) -> Value:
        return self.operands[1 if self.opcode == Opcode.STORE else 0]

    @property
    def is_simple(self) -> bool:
        """Neither volatile nor atomic."""
        return not self.flags and not self.ordering


class Load(MemoryAccess):
    __slots__ = ()

    def __init__(self, type: Type, pointer: Value, align: int, flags: tuple[str, ...] = ()) -> None:
        MemoryAccess.__init__(self, Opcode.LOAD, type, [pointer], align, flags)


class Store(MemoryAccess):
    __slots__ = ()

    def __init__(
        self, value: Value, pointer: Value, align: int, flags: tuple[str, ...] = ()
    ) -> None:
        MemoryAccess.__init__(self, Opcode.STORE, VOID, [value, pointer], align, flags)

    @property
    def value(self) -> Value:
        return self.operands[0]


class ScaledIndex(NamedTuple):
    value: Value  # sign-extended or truncated to the pointer's width
    scale: int


class Offset(NamedTuple):
    """A byte offset: `constant`, which is signed, plus each index times its scale."""

    constant: int
    indices: list[ScaledIndex]


def gep_offset(source_type: Type, indices: Sequence[Value]) -> Offset:
    """What a getelementptr, instruction or constant, adds to its base."""
    constant = 0
    scaled = []
    type = source_type
    for depth, index in enumerate(indices):
        if depth and isinstance(type, StructType):
            assert isinstance(index, ConstantInt)
            constant += type.offsets[index.value]
            type = type.fields[index.value]
            continue
        if depth:
            type = type.member(0) if isinstance(type, AggregateType) else type.scalar
        if isinstance(index, ConstantInt):
            constant += index.signed * type.size
        else:
            scaled.append(ScaledIndex(index, type.size))
    return Offset(constant, scaled)


class GetElementPtr(Instruction):
    """The operands are the base and then the indices."""

    __slots__ = ("source_type",)

    def __init__(
        self, source_type: Type, operands: list[Value], flags: tuple[str, ...] = ()
    ) -> None:
        type = operands[0].type
        for operand in operands:
            if isinstance(operand.type, VectorType):
                type = vector_type(type.scalar, operand.type.count)
        Instruction.__init__(self, Opcode.GETELEMENTPTR, type, operands, flags)
        self.source_type = source_type

    def offset(self) -> Offset:
        return gep_offset(self.source_type, self.operands[1:])


class MemberAccess(Instruction):
    """extractvalue or insertvalue."""

    __slots__ = ("indices",)

    def __init__(
        self, opcode: str, type: Type, operands: list[Value], indices: tuple[int, ...]
    ) -> None:
        super().__init__(opcode, type, operands)
        self.indices = indices


class Phi(Instruction):
    """`operands[i]` comes from `blocks[i]`. A predecessor has one entry, however many edges."""

    __slots__ = ("blocks",)

    def __init__(self, type: Type, flags: tuple[str, ...] = ()) -> None:
        super().__init__(Opcode.PHI, type, [], flags)
        self.blocks: list[Block] = []

    def value_from(self, block: Block) -> Value:
        return self.operands[self.blocks.index(block)]

    def add_incoming(self, value: Value, block: Block) -> None:
        self.append_operand(value)
        self.blocks.append(block)

    def remove_incoming(self, block: Block) -> None:
        index = self.blocks.index(block)
        self.remove_operand(index)
        del self.blocks[index]


class LandingPad(Instruction):
    """One operand per clause: an array is a filter, anything else a catch. May be `cleanup`."""

    __slots__ = ()


class Terminator(Instruction):
    """The end of a block. Change `targets` only through the methods, which keep predecessors.

    ret           [value] or []
    br            [] to [target], or [condition] to [if true, if false]
    indirectbr    [address] to its possible targets
    resume        [value]
    catchswitch   [parent pad] to the handlers, then to the unwind target if flagged `unwind`
    catchret      [pad] to [target]
    cleanupret    [pad] to [unwind target] or []
    unreachable
    """

    __slots__ = ()

    def __init__(
        self, opcode: str, operands: list[Value], targets: Sequence[Block], type: Type = VOID
    ) -> None:
        Instruction.__init__(self, opcode, type, operands)
        self._adopt_targets(targets)

    def set_target(self, index: int, block: Block) -> None:
        """Redirect one edge. The caller updates the phis of both blocks."""
        self._forget_edge(self.targets[index])
        self.targets[index] = block
        block.edges[self] = block.edges.get(self, 0) + 1

    def replace_target(self, old: Block, new: Block) -> None:
        for index, target in enumerate(self.targets):
            if target is old:
                self.set_target(index, new)

    def release_operands(self) -> None:
        super().release_operands()
        for target in self.targets:
            target.edges.pop(self, None)
        self.targets = []

    def clone(self, operands: list[Value] | None = None) -> Self:
        copy = super().clone(operands)
        copy._adopt_targets(self.targets)
        return copy

    def _adopt_targets(self, targets: Sequence[Block]) -> None:
        self.targets = list(targets)
        for target in targets:
            target.edges[self] = target.edges.get(self, 0) + 1

    def _forget_edge(self, target: Block) -> None:
        target.edges[self] -= 1
        if not target.edges[self]:
            del target.edges[self]


class Switch(Terminator):
    """`targets[0]` is the default, and `cases[i]` goes to `targets[i + 1]`."""

    __slots__ = ("cases",)

    def __init__(self, value: Value, cases: list[ConstantInt], targets: Sequence[Block]) -> None:
        super().__init__(Opcode.SWITCH, [value], targets)
        self.cases = cases


class Bundle(NamedTuple):
    """An operand bundle, which owns `size` operands."""

    tag: str
    size: int


class CallSite(Instruction):
    """call, invoke or callbr. The operands are the callee, the arguments, then the bundles'.

    `attributes` are the call's own function attributes; `has_attribute` asks the callee too.
    """

    __slots__ = (
        "arg_attributes",
        "attributes",
        "bundles",
        "convention",
        "function_type",
        "result_attributes",
    )
    function_type: FunctionType
    arg_attributes: tuple[Attributes, ...]
    result_attributes: Attributes
    attributes: Attributes
    convention: str
    bundles: tuple[Bundle, ...]

    def _init_call(self, function_type: FunctionType) -> None:
        self.function_type = function_type
        self.arg_attributes = (NO_ATTRIBUTES,) * (len(self.operands) - 1)
        self.result_attributes = self.attributes = NO_ATTRIBUTES
        self.convention = ""
        self.bundles = ()

    @property
    def callee(self) -> Value:
        return self.operands[0]

    @property
    def args(self) -> list[Value]:
        return self.operands[1 : 1 + len(self.arg_attributes)]

    @property
    def intrinsic(self) -> str:
        """The callee's `Function.intrinsic`, such as "memcpy"; empty for other calls."""
        return getattr(self.operands[0], "intrinsic", "")

    def has_attribute(self, name: str) -> bool:
        if name in self.attributes:
            return True
        callee = self.operands[0]
        return hasattr(callee, "intrinsic") and name in getattr(callee, "attributes", ())

    def drop_location(self) -> None:
        """Take line 0 in the function's scope: inlining needs a scope for the callee's code."""
        if self.intrinsic:
            super().drop_location()
        else:
            self._drop_to_function_scope()


class Call(CallSite):
    """Its flags may include tail, musttail or notail."""

    __slots__ = ()

    def __init__(self, function_type: FunctionType, callee: Value, args: Sequence[Value]) -> None:
        Instruction.__init__(self, Opcode.CALL, function_type.result, [callee, *args])
        self._init_call(function_type)


class BranchingCall(CallSite, Terminator):
    """invoke, to [normal, unwind], or callbr, to [fallthrough, indirect targets...]."""

    __slots__ = ()

    def __init__(
        self,
        opcode: str,
        function_type: FunctionType,
        operands: list[Value],
        targets: Sequence[Block],
    ) -> None:
        Terminator.__init__(self, opcode, operands, targets, function_type.result)
        self._init_call(function_type)
