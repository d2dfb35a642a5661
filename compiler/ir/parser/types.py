"""Types and attributes."""

import re

from compiler.ir import types
from compiler.ir.attributes import NO_ATTRIBUTES, Attributes, AttributeValue
from compiler.ir.module import Module
from compiler.ir.parser.keywords import NOT_ATTRIBUTES, TYPE_ATTRIBUTES
from compiler.ir.parser.tokens import TokenParser, is_string, name_of
from compiler.ir.types import FloatType, FunctionType, IntType, PointerType, StructType, Type

_INT_TYPE = re.compile(r"i[1-9][0-9]{0,6}")
_WORD = re.compile(r"[a-z_][a-z_0-9]*")
_MAX_INT_BITS = 1 << 16
_MAX_VECTOR_LENGTH = 1 << 16
_KEYWORD_TYPES = [
    *(types.VOID, types.LABEL, types.TOKEN, types.METADATA, types.PTR, types.HALF, types.BFLOAT),
    *(types.FLOAT, types.DOUBLE, types.X86_FP80, types.FP128),
]


class TypeParser(TokenParser):
    def __init__(self, text: str, name: str) -> None:
        super().__init__(text, name)
        self.module = Module()
        self._known_types: dict[str, Type] = {type.text: type for type in _KEYWORD_TYPES}
        # A struct's layout needs its members', and those may be defined later in the text.
        self._struct_positions: dict[str, int] = {}
        self._structs_in_progress: set[str] = set()
        self.attribute_groups: dict[str, Attributes] = {}

    def parse_type(self) -> Type:
        tokens = self.tokens
        type = self._known_types.get(tokens[self.position])
        if type is None:
            type = self._parse_new_type()
        else:
            self.position += 1
        following = tokens[self.position]
        if following == "addrspace" and type is types.PTR:
            type = types.pointer_type(self.parse_address_space())
            following = tokens[self.position]
        if following == "(":
            return self._parse_function_type(type)
        if following == "*":
            raise self.error("typed pointers are from LLVM 14 and older: write 'ptr'")
        return type

    def parse_sized_type(self) -> Type:
        start = self.position
        type = self.parse_type()
        if not type.is_sized:
            raise self.error(f"the type {type} has no size", start)
        return type

    def parse_address_space(self) -> int:
        if not self.accept("addrspace"):
            return 0
        self.expect("(")
        space = self.parse_unsigned()
        self.expect(")")
        return space

    def _parse_new_type(self) -> Type:
        start = self.position
        token = self.peek()
        if _INT_TYPE.fullmatch(token):
            if int(token[1:]) > _MAX_INT_BITS:
                raise self.error(f"an integer may have up to {_MAX_INT_BITS} bits")
            self.position += 1
            return self._known_types.setdefault(token, types.int_type(int(token[1:])))
        if token.startswith("%"):
            struct = self.named_struct(start)
            self.position = start + 1
            return struct
        if token == "{" or (token == "<" and self.peek(1) == "{"):
            return types.struct_type(self._parse_fields(), token == "<")
        if token not in ("[", "<"):
            raise self.expected("a type")
        self.position += 1
        count = self.parse_unsigned()
        self.expect("x")
        element = self.parse_sized_type()
        self.expect("]" if token == "[" else ">")
        if token == "[":
            return types.array_type(element, count)
        if not isinstance(element, (IntType, FloatType, PointerType)):
            raise self.error("a vector holds numbers or pointers", start)
        if not 0 < count <= _MAX_VECTOR_LENGTH:
            raise self.error(f"a vector has 1 to {_MAX_VECTOR_LENGTH} elements", start)
        return types.vector_type(element, count)

    def _parse_fields(self) -> tuple[Type, ...]:
        packed = self.accept("<")
        self.expect("{")
        fields = self.parse_list(self.parse_sized_type, "}")
        if packed:
            self.expect(">")
        return tuple(fields)

    def _parse_function_type(self, result: Type) -> FunctionType:
        self.expect("(")
        params: list[Type] = []
        is_vararg = False
        while not is_vararg and self.peek() != ")":
            if params:
                self.expect(",")
            is_vararg = self.accept("...")
            if not is_vararg:
                params.append(self.parse_type())
        self.expect(")")
        return types.function_type(result, tuple(params), is_vararg)

    def find_struct_definitions(self) -> None:
        for position in self.positions_of("type"):
            token = self.tokens[position - 2]
            if token.startswith("%") and self.tokens[position - 1] == "=":
                if token in self._struct_positions:
                    raise self.error(f"{token} is defined twice", position - 2)
                self._struct_positions[token] = position + 1

    def named_struct(self, reference: int) -> StructType:
        """Parse the definition of the struct named at `reference`, and stop behind it."""
        token = self.tokens[reference]
        if token not in self._struct_positions:
            raise self.error(f"the type {token} is not defined", reference)
        if token in self._structs_in_progress:
            raise self.error(f"the type {token} contains itself", reference)
        self._structs_in_progress.add(token)
        self.position = self._struct_positions[token]
        packed = self.peek() == "<"
        fields = None if self.accept("opaque") else self._parse_fields()
        self._structs_in_progress.remove(token)
        struct = self._known_types.get(token)
        if not isinstance(struct, StructType):
            struct = self._known_types[token] = StructType(name_of(token))
            if fields is not None:
                struct.set_body(fields, packed)
        return struct

    def parse_attributes(self) -> Attributes:
        attributes: dict[str, AttributeValue] = {}
        while True:
            token = self.tokens[self.position]
            if token in self._known_types or token in NOT_ATTRIBUTES:
                break
            if token[:1] == "#" and token[1:].isdigit():
                # As in LLVM, a group that is never defined is empty.
                attributes.update(self.attribute_groups.get(self.take(), NO_ATTRIBUTES))
            elif is_string(token):
                self.position += 1
                attributes[token] = self.parse_string() if self.accept("=") else None
            elif _WORD.fullmatch(token) and not _INT_TYPE.fullmatch(token):
                self.position += 1
                attributes[token] = self._parse_attribute_argument(token)
            else:
                break
        return attributes or NO_ATTRIBUTES

    def _parse_attribute_argument(self, name: str) -> AttributeValue:
        if name == "align" or self.peek() == "=":
            self.accept("=")
            return self.parse_alignment()
        if name in TYPE_ATTRIBUTES:
            self.expect("(")
            type = self.parse_sized_type()
            self.expect(")")
            return type
        if not self.accept("("):
            return None
        if self.peek().isdecimal() and self.peek(1) == ")":
            number = self.parse_unsigned()
            self.position += 1
            return number
        return self._parse_parenthesized_text()

    def _parse_parenthesized_text(self) -> str:
        words = []
        depth = 1
        while depth:
            words.append(self.take())
            depth += (words[-1] == "(") - (words[-1] == ")")
        return " ".join(words[:-1]).replace(" ,", ",").replace("( ", "(").replace(" )", ")")
