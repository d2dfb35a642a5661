"""Constants."""

import re
import struct
from decimal import Decimal

from compiler.ir import constants, floats
from compiler.ir.block import Block
from compiler.ir.constants import Constant, ConstantAggregate, ConstantBytes, const_expr
from compiler.ir.escapes import unquote_bytes
from compiler.ir.instructions import CASTS
from compiler.ir.module import Function, Global
from compiler.ir.opcodes import Opcode
from compiler.ir.parser.keywords import FLAGS
from compiler.ir.parser.tokens import is_string, name_of
from compiler.ir.parser.types import TypeParser
from compiler.ir.type_rules import cast_problem, gep_problem
from compiler.ir.types import (
    BFLOAT,
    DOUBLE,
    FP128,
    HALF,
    I1,
    TOKEN,
    X86_FP80,
    ArrayType,
    FloatType,
    IntType,
    PointerType,
    StructType,
    Type,
    VectorType,
)

_INTEGER = re.compile(r"-?[0-9]{1,20000}")
_DECIMAL_FLOAT = re.compile(r"-?[0-9]+\.[0-9]*([eE][-+]?[0-9]+)?")
_HEX_FLOAT = re.compile(r"0x([KLHR]?)([0-9A-Fa-f]+)")
_HEX_FORMATS = {"": DOUBLE, "K": X86_FP80, "L": FP128, "H": HALF, "R": BFLOAT}
_EXPRESSION_OPCODES = CASTS | {Opcode.GETELEMENTPTR, Opcode.ADD, Opcode.SUB, Opcode.MUL, Opcode.XOR}


class ConstantParser(TypeParser):
    def __init__(self, text: str, name: str) -> None:
        super().__init__(text, name)
        # Blocks by function and name: a blockaddress can come before its function's body.
        self.blocks: dict[Function, dict[str, Block]] = {}
        self.undefined_blocks: dict[Block, int] = {}

    def block_named(self, function: Function, name: str, position: int) -> Block:
        table = self.blocks.setdefault(function, {})
        block = table.get(name)
        if block is None:
            block = table[name] = Block(function, "" if name.isdecimal() else name)
            self.undefined_blocks[block] = position
        return block

    def parse_global(self) -> Global:
        token = self.peek()
        if not token.startswith("@"):
            raise self.expected("a global")
        symbol = self.module.globals.get(name_of(token))
        if symbol is None:
            raise self.error(f"{token} is not defined")
        self.position += 1
        return symbol

    def parse_typed_constant(self) -> Constant:
        return self.parse_constant(self.parse_type())

    def parse_constant(self, type: Type) -> Constant:
        start = self.position
        token = self.tokens[start]
        if isinstance(type, IntType) and _INTEGER.fullmatch(token):
            self.position += 1
            # int() refuses a string with as many digits as a wide _BitInt has.
            return constants.const_int(type, int(Decimal(token)))
        constant = self.parse_global() if token.startswith("@") else self._parse_literal(type)
        if constant is None or constant.type is not type:
            raise self.expected(f"a value of type {type}", start)
        return constant

    def _parse_literal(self, type: Type) -> Constant | None:
        token = self.take()
        if token in ("undef", "poison", "zeroinitializer") and type.is_sized:
            makers = {"undef": constants.undef, "poison": constants.poison}
            return makers[token](type) if token in makers else constants.zero(type)
        if token == "null" and isinstance(type, PointerType):
            return constants.zero(type)
        if token == "none":
            return constants.zero(TOKEN)
        if token in ("true", "false"):
            return constants.const_int(I1, token == "true")
        if token == "c" and is_string(self.peek()):
            return ConstantBytes(unquote_bytes(self.take()))
        if token in _EXPRESSION_OPCODES:
            return self._parse_expression(token)
        if token == "blockaddress":
            return self._parse_block_address()
        if token in ("dso_local_equivalent", "no_cfi"):
            return self.parse_global()
        if isinstance(type, FloatType):
            return _float_literal(type, token)
        return self._parse_aggregate(type, token)

    def _parse_aggregate(self, type: Type, opener: str) -> Constant | None:
        start = self.position - 1
        if isinstance(type, VectorType) and opener == "splat":
            self.expect("(")
            elements = [self.parse_typed_constant()] * type.count
            self.expect(")")
        elif isinstance(type, VectorType) and opener == "<":
            elements = self.parse_list(self.parse_typed_constant, ">")
        elif isinstance(type, ArrayType) and opener == "[":
            elements = self.parse_list(self.parse_typed_constant, "]")
        elif isinstance(type, StructType) and opener == ("<" if type.packed else "{"):
            if type.packed:
                self.expect("{")
            elements = self.parse_list(self.parse_typed_constant, "}")
            if type.packed:
                self.expect(">")
        else:
            return None
        members = type.fields if isinstance(type, StructType) else [type.element] * len(elements)
        if len(elements) != type.count or [item.type for item in elements] != list(members):
            raise self.error(f"the elements do not match the type {type}", start)
        return ConstantAggregate(type, elements)

    def _parse_expression(self, opcode: str) -> Constant:
        start = self.position - 1
        flags = self.parse_flags(FLAGS)
        if self.accept("inrange"):  # only a hint, on C++ virtual tables
            while self.take() != ")":
                pass
        self.expect("(")
        source_type = None
        if opcode in CASTS:
            operands = [self.parse_typed_constant()]
            self.expect("to")
            type = self.parse_type()
            self.expect(")")
            problem = cast_problem(opcode, operands[0].type, type)
        else:
            if opcode == Opcode.GETELEMENTPTR:
                source_type = self.parse_sized_type()
                self.expect(",")
            operands = self.parse_list(self.parse_typed_constant, ")")
            if not operands:
                raise self.error(f"{opcode} needs operands", start)
            type = operands[0].type
            if source_type is not None:
                problem = gep_problem(source_type, operands)
            elif isinstance(type.scalar, IntType) and [op.type for op in operands] == [type, type]:
                problem = None
            else:
                problem = f"{opcode} needs two integers of one type"
        if problem is not None:
            raise self.error(problem, start)
        return const_expr(opcode, type, operands, flags, source_type)

    def _parse_block_address(self) -> Constant:
        self.expect("(")
        function = self.parse_global()
        if not isinstance(function, Function):
            raise self.expected("a function", self.position - 1)
        self.expect(",")
        if not self.peek().startswith("%"):
            raise self.expected("a block")
        block = self.block_named(function, name_of(self.take()), self.position - 1)
        self.expect(")")
        return block.take_address()


def _float_literal(type: FloatType, token: str) -> Constant | None:
    if _DECIMAL_FLOAT.fullmatch(token):
        written_as, bits = DOUBLE, int.from_bytes(struct.pack(">d", float(token)))
    elif match := _HEX_FLOAT.fullmatch(token):
        written_as, bits = _HEX_FORMATS[match[1]], int(match[2], 16)
    else:
        return None
    if bits >> written_as.bits or written_as not in (type, DOUBLE):
        return None
    if written_as is FP128:  # the low half is written first
        bits = bits >> 64 | (bits & (1 << 64) - 1) << 64
    if written_as is not type:
        bits = floats.convert(DOUBLE, bits, type)
    return constants.const_float(type, bits)
