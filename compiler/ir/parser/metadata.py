"""Metadata nodes, and the locations and annotations that instructions carry."""

import re
from typing import NamedTuple

from compiler.ir.debug_loc import FROM_FRONT_END, DebugLoc, InlineSite, Kind
from compiler.ir.debug_records import STATEMENT, DebugRecord, Expression, Fragment, Operation
from compiler.ir.escapes import unquote_string
from compiler.ir.instruction import Instruction
from compiler.ir.metadata import LOCAL_SCOPES, TUPLE, Field, Node, Symbol
from compiler.ir.parser.constants import ConstantParser
from compiler.ir.parser.tokens import is_integer, is_string
from compiler.ir.step import FRONT_END

_KINDS = {kind.value: kind for kind in Kind}
_SYMBOL = re.compile(r"[A-Z][A-Za-z0-9_]*")
_LITERALS: dict[str, Field] = {"null": None, "true": True, "false": False}


class _PendingLocation(NamedTuple):
    """A use of a DILocation, whose definition usually comes at the end of the text."""

    holder: Instruction | DebugRecord
    node: Node
    position: int
    annotation: DebugLoc | None


class MetadataParser(ConstantParser):
    def __init__(self, text: str, name: str) -> None:
        super().__init__(text, name)
        self._nodes: dict[str, Node] = {}
        self._one_token_fields: dict[str, Field] = {}
        self._undefined_nodes: dict[str, int] = {}
        self._scoped_nodes: dict[Node, int] = {}
        self._pending: list[_PendingLocation] = []
        self._locations: dict[Node, DebugLoc] = {}
        self._sites: dict[Node, InlineSite] = {}

    def parse_node(self) -> Node:
        """A reference such as `!7`, or a node written in place."""
        token = self.tokens[self.position]
        node = self._nodes.get(token)
        if node is None:
            node = Node(TUPLE)
            if not (token[:1] == "!" and token[1:].isdecimal()):
                self._parse_node_body(node)
                return node
            self._nodes[token] = node
            self._undefined_nodes[token] = self.position
        self.position += 1
        return node

    def parse_metadata_definition(self) -> None:
        token = self.peek()
        if not token[1:].isdecimal():
            self.position += 1
            for punctuation in "=!{":
                self.expect(punctuation)
            self.module.named_metadata[token[1:]] = self.parse_list(self.parse_node, "}")
            return
        node = self.parse_node()
        if self._undefined_nodes.pop(token, None) is None:
            raise self.error(f"{token} is defined twice", self.position - 1)
        self.expect("=")
        node.distinct = self.accept("distinct")
        self._parse_node_body(node)

    def _parse_node_body(self, node: Node) -> None:
        start = self.position
        token = self.tokens[start]
        if token == "!":
            self.position += 1
            self.expect("{")
            node.items = self.parse_list(self.parse_field, "}")
            return
        if not token.startswith(("!DI", "!GenericDI")):
            raise self.expected("a metadata node")
        node.kind = token[1:]
        self.position += 1
        self.expect("(")
        self._parse_named_fields(node.fields)
        self.expect(")")
        if node.kind != "DILocation" and ("scope" in node.fields or "file" in node.fields):
            self._scoped_nodes[node] = start

    def _parse_named_fields(self, fields: dict[str, Field]) -> None:
        """These are most of a module's text, and most are one token that has been seen before."""
        tokens, known, position = self.tokens, self._one_token_fields, self.position
        while (label := tokens[position])[-1:] == ":":
            token = tokens[position + 1]
            position += 2
            if token in known and tokens[position] in (",", ")"):
                fields[label[:-1]] = known[token]
            else:
                self.position = position - 1
                fields[label[:-1]] = value = self.parse_field()
                if self.position == position:
                    known[token] = value
                position = self.position
            if tokens[position] != ",":
                break
            position += 1
        self.position = position

    def parse_field(self) -> Field:
        token = self.tokens[self.position]
        if token[:1] == "!":
            if token == "!DIExpression":
                return self.parse_expression()
            if is_string(token[1:]):
                return unquote_string(self.take()[1:])
            return self.parse_node()
        if is_integer(token) and self.tokens[self.position + 1] != "|":
            self.position += 1
            return int(token)
        if is_string(token):
            return self.parse_string()
        if token in _LITERALS:
            return _LITERALS[self.take()]
        if _SYMBOL.fullmatch(token) or is_integer(token):
            words = [self.take()]
            while self.accept("|"):
                words.append(self.take())
            return Symbol(" | ".join(words))
        return self.parse_typed_constant()

    def parse_expression(self) -> Expression:
        start = self.position
        self.expect("!DIExpression")
        self.expect("(")
        operations: list[Operation] = []
        for word in self.parse_list(self.take, ")"):
            if word.startswith("DW_OP_"):
                operations.append(Operation(word))
            elif operations and (is_integer(word) or _SYMBOL.fullmatch(word)):
                name, args = operations[-1]
                operations[-1] = Operation(name, (*args, int(word) if is_integer(word) else word))
            else:
                raise self.error(f"{word[:40]!r} is not a DWARF operation", start)
        if not operations or operations[-1].name != "DW_OP_LLVM_fragment":
            return Expression(tuple(operations))
        match operations.pop().args:
            case (int(offset), int(size)) if offset >= 0 and size > 0:
                return Expression(tuple(operations), Fragment(offset, size))
        raise self.error("a fragment takes an offset and a size", start)

    def parse_location(self, holder: Instruction | DebugRecord) -> None:
        """A DILocation, an annotation, or a DILocation at line 0 and then its annotation."""
        start = self.position
        if self.tokens[start] in _KINDS:
            holder.loc = self._parse_annotation()
            if holder.loc.kind is Kind.MERGED:
                raise self.error("'merged' follows a location at line 0", start)
            return
        node = self.parse_node()
        annotation = self._parse_annotation() if self.tokens[self.position] in _KINDS else None
        self._pending.append(_PendingLocation(holder, node, start, annotation))

    def _parse_annotation(self) -> DebugLoc:
        kind = _KINDS[self.take()]
        self.expect("(")
        pass_name = ""
        if self.peek() != ")":
            pass_name = self.parse_string() if is_string(self.peek()) else self.take()
        self.expect(")")
        return DebugLoc(kind=kind, pass_name=pass_name)

    def resolve_metadata(self) -> None:
        """Once all is parsed: check the references, and give out the locations."""
        for token, position in self._undefined_nodes.items():
            raise self.error(f"{token} is not defined", position)
        self._check_scope_chains()
        for holder, node, position, annotation in self._pending:
            loc = self._locations.get(node) or self._location(node, position)
            if annotation is not None:
                if loc.line:
                    raise self.error("a location with a line takes no annotation", position)
                loc = loc._replace(kind=annotation.kind, pass_name=annotation.pass_name)
            holder.loc = loc
            if isinstance(holder, DebugRecord) and holder.kind == STATEMENT and loc.scope:
                holder.variable = loc.scope
            if loc.atom_group and isinstance(holder, Instruction):
                function = holder.block.function
                function.last_atom_group = max(function.last_atom_group, loc.atom_group)

    def _check_scope_chains(self) -> None:
        """Whoever walks up from a scope must come to an end."""
        finite: set[Node] = set()
        for start, position in self._scoped_nodes.items():
            file = start.ref("file")
            if file is not None and file.kind != "DIFile":
                raise self.error("'file' must be a DIFile", position)
            chain: set[Node] = set()
            node: Node | None = start
            while node is not None and node not in finite:
                if node in chain:
                    raise self.error("this scope encloses itself", position)
                chain.add(node)
                node = node.ref("scope")
            finite |= chain

    def _location(self, node: Node, position: int) -> DebugLoc:
        scope = node.ref("scope")
        if node.kind != "DILocation" or scope is None or scope.kind not in LOCAL_SCOPES:
            raise self.error("expected a DILocation whose scope is in a function", position)
        site = None
        if (call := node.ref("inlinedAt")) is not None:
            site = self._sites.get(call)
            if site is None:
                site = self._sites[call] = InlineSite(self._location(call, position))
        line, column = node.number("line"), node.number("column")
        if line < 0 or column < 0:
            raise self.error("a line or column is negative", position)
        if line:
            group, rank = node.number("atomGroup"), node.number("atomRank")
            loc = DebugLoc(line, column, scope, site, group, rank, None)
        else:
            loc = DebugLoc(0, 0, scope, site, kind=FROM_FRONT_END.kind, pass_name=FRONT_END)
        self._locations[node] = loc
        return loc
