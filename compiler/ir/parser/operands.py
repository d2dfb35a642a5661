"""Local names: arguments, results and blocks, any of which may be used before it is defined."""

from compiler.ir.block import Block
from compiler.ir.constants import MetadataValue
from compiler.ir.module import Function
from compiler.ir.parser.metadata import MetadataParser
from compiler.ir.parser.tokens import name_of
from compiler.ir.types import METADATA, Type
from compiler.ir.values import Value


class OperandParser(MetadataParser):
    def begin_function(self, function: Function) -> None:
        self.function = function
        self._locals: dict[str, Value] = {}
        self._undefined_locals: dict[str, int] = {}
        self._next_number = 0

    def end_function(self) -> None:
        for token, position in self._undefined_locals.items():
            raise self.error(f"{token} is not defined", position)

    def claim_name(self, name: str) -> str:
        """The name of a definition. One without a name takes the next number."""
        if not name:
            name = str(self._next_number)
        if name.isdecimal() and len(name) < 20:
            self._next_number = int(name) + 1
        return name

    def define(self, name: str, value: Value, position: int) -> None:
        name = self.claim_name(name)
        if not name.isdecimal():
            value.name = name
        token = "%" + name
        placeholder = self._locals.get(token)
        self._locals[token] = value
        if placeholder is None:
            return
        if self._undefined_locals.pop(token, None) is None:
            raise self.error(f"{token} is defined twice", position)
        if placeholder.type is not value.type:
            reason = f"{token} has type {value.type}, but is used as {placeholder.type}"
            raise self.error(reason, position)
        placeholder.replace_all_uses_with(value)

    def parse_value(self, type: Type) -> Value:
        token = self.tokens[self.position]
        value = self._locals.get(token)
        if value is None:
            if type is METADATA:
                return MetadataValue(self.parse_field())
            if not token.startswith("%"):
                return self.parse_constant(type)
            token = "%" + name_of(token)
            value = self._locals.get(token)
            if value is None:
                value = self._locals[token] = Value(type)
                self._undefined_locals[token] = self.position
        if value.type is not type:
            raise self.error(f"{token} has type {value.type}, not {type}")
        self.position += 1
        return value

    def parse_operand(self) -> Value:
        """A type, and a value of that type."""
        return self.parse_value(self.parse_type())

    def parse_operands(self, count: int) -> list[Value]:
        operands = [self.parse_value(self.parse_type())]
        while len(operands) < count:
            self.expect(",")
            operands.append(self.parse_value(self.parse_type()))
        return operands

    def parse_block_name(self) -> Block:
        token = self.tokens[self.position]
        if not token.startswith("%"):
            raise self.expected("a block")
        self.position += 1
        return self.block_named(self.function, name_of(token), self.position - 1)

    def parse_label(self) -> Block:
        self.expect("label")
        return self.parse_block_name()

    def parse_labels(self) -> list[Block]:
        self.expect("[")
        return self.parse_list(self.parse_label, "]")
