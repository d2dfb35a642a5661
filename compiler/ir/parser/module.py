"""The top level of a module."""

from typing import NamedTuple

from compiler.ir import types
from compiler.ir.attributes import Attributes, int_attribute
from compiler.ir.module import Alias, Function, Global, GlobalVariable, Module
from compiler.ir.parser import keywords
from compiler.ir.parser.body import BodyParser
from compiler.ir.parser.tokens import END, name_of
from compiler.ir.types import Type


class _Parameter(NamedTuple):
    type: Type
    attributes: Attributes
    name: str
    position: int


class ModuleParser(BodyParser):
    def parse_module(self) -> Module:
        self.find_struct_definitions()
        self._create_globals()
        self._parse_attribute_groups()
        self.position = 0
        while self.peek() != END:
            self._parse_entity()
        for position in self._undefined_globals.values():
            raise self.error(f"{self.tokens[position]} is not defined", position)
        for position in self.undefined_blocks.values():
            raise self.error(f"the block {self.tokens[position]} is not defined", position)
        self.resolve_metadata()
        return self.module

    def _create_globals(self) -> None:
        """Create every symbol, still empty, so that a use can come before the definition."""
        found: dict[int, type[Global]] = {}
        for keyword in ("define", "declare", "global", "constant", "alias", "ifunc"):
            # A function's name follows its keyword, and any other symbol's comes before it.
            direction = 1 if keyword in ("define", "declare") else -1
            symbol_class = Alias if keyword in ("alias", "ifunc") else GlobalVariable
            for position in self.positions_of(keyword):
                position += direction
                while self.tokens[position] not in (END, keyword):
                    if self.tokens[position].startswith("@"):
                        found[position] = Function if direction == 1 else symbol_class
                        break
                    position += direction
        self._undefined_globals: dict[Global, int] = {}
        for position in sorted(found):
            name = name_of(self.tokens[position])
            if name in self.module.globals:
                raise self.error(f"{self.tokens[position]} is defined twice", position)
            symbol = self.module.globals[name] = found[position](name)
            self._undefined_globals[symbol] = position

    def _parse_attribute_groups(self) -> None:
        for position in self.positions_of("attributes"):
            self.position = position
            self._parse_attribute_group()

    def _parse_attribute_group(self) -> None:
        self.expect("attributes")
        if not self.peek().startswith("#"):
            raise self.expected("the number of a group")
        name = self.take()
        self.expect("=")
        self.expect("{")
        self.attribute_groups[name] = self.parse_attributes()
        self.expect("}")

    def _parse_entity(self) -> None:
        token = self.peek()
        if token.startswith("!"):
            self.parse_metadata_definition()
        elif token.startswith("@"):
            self._parse_variable_or_alias()
        elif token in ("define", "declare"):
            self._parse_function()
        elif token == "attributes":
            self._parse_attribute_group()
        elif token.startswith("%") and self.peek(1) == "=" and self.peek(2) == "type":
            self.module.struct_types[name_of(token)] = self.named_struct(self.position)
        elif token.startswith("$"):
            self.position += 1
            self.expect("=")
            self.expect("comdat")
            kind = self.expect_any(keywords.COMDAT_KINDS, "a kind of comdat")
            self.module.comdats[name_of(token)] = kind
        else:
            self._parse_module_property()

    def _parse_module_property(self) -> None:
        if self.accept("module"):
            self.expect("asm")
            self.module.inline_asm.append(self.parse_string())
        elif self.accept("source_filename"):
            self.expect("=")
            self.module.source_filename = self.parse_string()
        elif self.accept("target"):
            property = self.expect_any(("triple", "datalayout"), "'triple' or 'datalayout'")
            self.expect("=")
            if property == "triple":
                self.module.triple = self.parse_string()
            else:
                self.module.data_layout = self.parse_string()
        else:
            raise self.expected("a definition or a declaration")

    def _parse_defined_name(self) -> Global:
        symbol = self.parse_global()
        if self._undefined_globals.pop(symbol, None) != self.position - 1:
            raise self.error("this is not a whole definition", self.position - 1)
        return symbol

    def _parse_linkage(self, symbol: Global) -> bool:
        """Parse the keywords that open any symbol. Tell whether a linkage was among them."""
        linkage = self.accept_any(keywords.LINKAGES)
        symbol.linkage = linkage or "external"
        symbol.dso_local = self.accept_any(("dso_local", "dso_preemptable")) == "dso_local"
        symbol.visibility = self.accept_any(keywords.VISIBILITIES).removeprefix("default")
        self.accept_any(("dllimport", "dllexport"))
        return bool(linkage)

    def _parse_variable_or_alias(self) -> None:
        symbol = self._parse_defined_name()
        self.expect("=")
        is_declaration = self._parse_linkage(symbol) and symbol.linkage.startswith("extern")
        if self.accept("thread_local"):
            symbol.thread_local = "generaldynamic"
            if self.accept("("):
                symbol.thread_local = self.expect_any(keywords.TLS_MODELS, "a TLS model")
                self.expect(")")
        symbol.unnamed_addr = self.accept_any(keywords.UNNAMED_ADDR)
        if self.peek() == "addrspace":
            symbol.type = types.pointer_type(self.parse_address_space())
        if isinstance(symbol, Alias):
            symbol.keyword = self.expect_any(("alias", "ifunc"), "'alias'")
            symbol.value_type = self.parse_type()
            self.expect(",")
            untyped = self.peek() in ("getelementptr", "bitcast", "addrspacecast", "inttoptr")
            type = symbol.type if untyped else self.parse_type()
            symbol.target = symbol.hold(self.parse_constant(type))
            return
        if not isinstance(symbol, GlobalVariable):
            raise self.expected("'global' or 'constant'")
        symbol.externally_initialized = self.accept("externally_initialized")
        symbol.is_constant = self.expect_any(("global", "constant"), "'global'") == "constant"
        symbol.value_type = self.parse_type()
        if not is_declaration:
            symbol.initializer = symbol.hold(self.parse_constant(symbol.value_type))
        while self.accept(","):
            if self.accept("code_model"):
                symbol.code_model = self.parse_string()
            elif not self.accept_any(keywords.SANITIZER_MARKS) and not self._parse_property(symbol):
                raise self.expected("a property of a variable")
        if self.peek().startswith("#"):
            symbol.attributes = self.parse_attributes()

    def _parse_property(self, symbol: Global) -> bool:
        """Parse a property that both functions and variables can have, if one is next."""
        if self.accept("section"):
            symbol.section = self.parse_string()
        elif self.accept("align"):
            symbol.align = self.parse_alignment()
        elif self.accept("comdat"):
            symbol.comdat = symbol.name
            if self.accept("("):
                symbol.comdat = name_of(self.take())
                self.expect(")")
        elif self.peek().startswith("!") and self.peek(1).startswith("!"):
            symbol.metadata.setdefault(self.take()[1:], []).append(self.parse_node())
        else:
            return False
        return True

    def _parse_function(self) -> None:
        has_body = self.take() == "define"
        # The name comes late in the header, so what precedes it is gathered on a stand-in.
        header = Global("")
        while self.peek().startswith("!") and self._parse_property(header):
            pass
        self._parse_linkage(header)
        convention = self.parse_convention()
        result_attributes = self.parse_attributes()
        result = self.parse_type()
        function = self._parse_defined_name()
        if not isinstance(function, Function):
            raise self.expected("the name of a function", self.position - 1)
        function.linkage, function.visibility = header.linkage, header.visibility
        function.dso_local, function.metadata = header.dso_local, header.metadata
        function.convention, function.result_attributes = convention, result_attributes
        self.begin_function(function)
        self._parse_parameters(function, result)
        self._parse_function_properties(function)
        if has_body:
            self.parse_body()

    def _parse_parameters(self, function: Function, result: Type) -> None:
        params: list[_Parameter] = []
        is_vararg = False
        self.expect("(")
        while not is_vararg and self.peek() != ")":
            if params:
                self.expect(",")
            is_vararg = self.accept("...")
            if not is_vararg:
                type, attributes = self.parse_type(), self.parse_attributes()
                name = name_of(self.take()) if self.peek().startswith("%") else ""
                params.append(_Parameter(type, attributes, name, self.position - 1))
        self.expect(")")
        param_types = tuple(param.type for param in params)
        function.set_type(types.function_type(result, param_types, is_vararg))
        for arg, param in zip(function.args, params, strict=True):
            arg.attributes = param.attributes
            self.define(param.name, arg, param.position)

    def _parse_function_properties(self, function: Function) -> None:
        function.unnamed_addr = self.accept_any(keywords.UNNAMED_ADDR)
        self.parse_address_space()
        attributes = self.parse_attributes()
        function.align = int_attribute(attributes, "align")
        function.attributes = {name: value for name, value in attributes.items() if name != "align"}
        while True:
            if self.accept("personality"):
                function.personality = self.parse_typed_constant()
            elif self.accept("prologue"):
                function.prologue = self.parse_typed_constant()
            elif not self._parse_property(function):
                return
