"""Modules and their symbols: functions, variables and aliases."""

from __future__ import annotations

import re
from collections.abc import Iterator

from compiler.ir.attributes import NO_ATTRIBUTES, Attributes
from compiler.ir.block import Block
from compiler.ir.constants import Constant, LinkedConstant
from compiler.ir.instruction import Instruction
from compiler.ir.metadata import Node
from compiler.ir.types import PTR, VOID, FunctionType, StructType, Type
from compiler.ir.values import Argument

_OVERLOAD_SUFFIX = re.compile(r"(\.(v\d+)?(p\d+|i\d+|b?f\d+))+$")
_REPLACEABLE_LINKAGES = ("weak", "linkonce", "common", "extern_weak")


class Global(LinkedConstant):
    """A symbol. As a value it is its address; `value_type` is what lies there.

    Keywords are spelled as in the text, and empty when absent.
    `thread_local` is generaldynamic, localdynamic, initialexec or localexec.
    """

    __slots__ = (
        "align",
        "comdat",
        "dso_local",
        "linkage",
        "metadata",
        "section",
        "thread_local",
        "unnamed_addr",
        "value_type",
        "visibility",
    )

    def __init__(self, name: str, value_type: Type = VOID) -> None:
        super().__init__(PTR)
        self.name = name
        self.value_type = value_type
        self.linkage = "external"
        self.dso_local = False
        self.visibility = self.thread_local = self.unnamed_addr = self.section = self.comdat = ""
        self.align: int | None = None
        self.metadata: dict[str, list[Node]] = {}

    @property
    def is_declaration(self) -> bool:
        return False

    def hold(self, constant: Constant) -> Constant:
        """Note that this symbol's definition contains `constant`, and return that."""
        if isinstance(constant, LinkedConstant):
            constant.constant_users[self] = self
        return constant

    @property
    def is_local(self) -> bool:
        return self.linkage in ("internal", "private")

    @property
    def is_interposable(self) -> bool:
        """Whether the linker may replace this definition by one that behaves differently."""
        return self.linkage in _REPLACEABLE_LINKAGES


class GlobalVariable(Global):
    """Its DIGlobalVariableExpressions are in `metadata["dbg"]`."""

    __slots__ = ("attributes", "code_model", "externally_initialized", "initializer", "is_constant")

    def __init__(self, name: str, value_type: Type = VOID) -> None:
        super().__init__(name, value_type)
        self.initializer: Constant | None = None
        self.is_constant = False
        self.externally_initialized = False
        self.code_model = ""
        self.attributes: Attributes = NO_ATTRIBUTES

    @property
    def is_declaration(self) -> bool:
        return self.initializer is None


class Alias(Global):
    """`keyword` is alias, or ifunc, whose `target` is the resolver."""

    __slots__ = ("keyword", "target")
    keyword: str
    target: Constant


class Function(Global):
    """A definition, or a declaration if it has no blocks.

    `intrinsic` is the name less `llvm.` and the type suffixes: "memcpy", "lifetime.start".
    """

    __slots__ = (
        "args",
        "attributes",
        "blocks",
        "convention",
        "function_type",
        "intrinsic",
        "last_atom_group",
        "personality",
        "prologue",
        "result_attributes",
    )
    function_type: FunctionType

    def __init__(self, name: str, function_type: FunctionType | None = None) -> None:
        super().__init__(name)
        self.intrinsic = _OVERLOAD_SUFFIX.sub("", name[5:]) if name.startswith("llvm.") else ""
        self.args: list[Argument] = []
        self.blocks: list[Block] = []
        self.attributes: Attributes = NO_ATTRIBUTES
        self.result_attributes: Attributes = NO_ATTRIBUTES
        self.convention = ""
        self.personality: Constant | None = None
        self.prologue: Constant | None = None
        self.last_atom_group = 0
        if function_type is not None:
            self.set_type(function_type)

    def set_type(self, function_type: FunctionType) -> None:
        self.value_type = self.function_type = function_type
        self.args = [Argument(type, index) for index, type in enumerate(function_type.params)]

    @property
    def is_declaration(self) -> bool:
        return not self.blocks

    @property
    def entry(self) -> Block:
        return self.blocks[0]

    @property
    def subprogram(self) -> Node | None:
        nodes = self.metadata.get("dbg")
        return nodes[0] if nodes else None

    def add_block(self, name: str = "", *, after: Block | None = None) -> Block:
        block = Block(self, name)
        index = len(self.blocks) if after is None else self.blocks.index(after) + 1
        self.blocks.insert(index, block)
        return block

    def instructions(self) -> list[Instruction]:
        """A snapshot, so the function may change while the caller iterates."""
        result = []
        for block in self.blocks:
            inst = block.first
            while inst is not None:
                result.append(inst)
                inst = inst.next
        return result

    def new_atom_group(self) -> int:
        self.last_atom_group += 1
        return self.last_atom_group


class Module:
    """A translation unit. `globals` is keyed by name, in the order of the text."""

    def __init__(self) -> None:
        self.source_filename = ""
        self.data_layout = ""
        self.triple = ""
        self.inline_asm: list[str] = []
        self.struct_types: dict[str, StructType] = {}
        self.comdats: dict[str, str] = {}  # name to selection kind
        self.globals: dict[str, Global] = {}
        self.named_metadata: dict[str, list[Node]] = {}

    @property
    def functions(self) -> list[Function]:
        return [symbol for symbol in self.globals.values() if isinstance(symbol, Function)]

    @property
    def variables(self) -> list[GlobalVariable]:
        return [symbol for symbol in self.globals.values() if isinstance(symbol, GlobalVariable)]

    @property
    def aliases(self) -> list[Alias]:
        return [symbol for symbol in self.globals.values() if isinstance(symbol, Alias)]

    def definitions(self) -> Iterator[Function]:
        """The functions that have a body."""
        return (function for function in self.functions if function.blocks)

    def declare(self, name: str, function_type: FunctionType) -> Function:
        """The function of that name, declared now if the module lacks it."""
        function = self.globals.setdefault(name, Function(name, function_type))
        assert isinstance(function, Function)
        return function
