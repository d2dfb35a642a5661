"""Metadata, locations and annotations as text."""

from collections.abc import Callable

from compiler.ir.debug_loc import DebugLoc, InlineSite
from compiler.ir.debug_records import Expression
from compiler.ir.escapes import quote_name, quote_string
from compiler.ir.metadata import TUPLE, Field, Node, Symbol
from compiler.ir.values import Value


class MetadataPrinter:
    """Numbers nodes in the order of their first mention."""

    def __init__(self, spell_operand: Callable[[Value], str], annotations: bool) -> None:
        self._spell_operand = spell_operand
        self._annotations = annotations
        self._names: dict[Node | InlineSite, str] = {}
        self._mentioned: list[Node | InlineSite] = []

    def reference(self, node: Node | InlineSite) -> str:
        name = self._names.get(node)
        if name is None:
            name = self._names[node] = f"!{len(self._names)}"
            self._mentioned.append(node)
        return name

    def location(self, loc: DebugLoc) -> str:
        """A location written in place, with its annotation. Empty if there is nothing to say."""
        parts = [] if loc.scope is None else [self._dilocation(loc)]
        if self._annotations and loc.kind is not None:
            name = quote_name(loc.pass_name) if loc.pass_name else ""
            parts.append(f"{loc.kind.value}({name})")
        return " ".join(parts)

    def expression(self, expression: Expression) -> str:
        words = [str(word) for name, args in expression.operations for word in (name, *args)]
        if expression.fragment is not None:
            words += ["DW_OP_LLVM_fragment", *map(str, expression.fragment)]
        return f"!DIExpression({', '.join(words)})"

    def item(self, item: Field) -> str:
        """An element of a tuple, or an argument of an intrinsic."""
        return "!" + quote_string(item) if type(item) is str else self._field(item)

    def definitions(self) -> list[str]:
        """One line for each node mentioned so far, and for each that those mention."""
        # Spelling a node appends the ones that it mentions, so the loop reaches them too.
        return [f"{self._names[node]} = {self._body(node)}" for node in self._mentioned]

    def _body(self, node: Node | InlineSite) -> str:
        if isinstance(node, InlineSite):
            return "distinct " + self._dilocation(node.loc)
        prefix = "distinct " if node.distinct else ""
        if node.kind == TUPLE:
            return f"{prefix}!{{{', '.join(map(self.item, node.items))}}}"
        fields = [f"{name}: {self._field(value)}" for name, value in node.fields.items()]
        return f"{prefix}!{node.kind}({', '.join(fields)})"

    def _dilocation(self, loc: DebugLoc) -> str:
        assert loc.scope is not None
        column = f", column: {loc.column}" if loc.column else ""
        text = f"!DILocation(line: {loc.line}{column}, scope: {self.reference(loc.scope)}"
        if loc.inlined_at is not None:
            text += f", inlinedAt: {self.reference(loc.inlined_at)}"
        if loc.atom_group:
            text += f", atomGroup: {loc.atom_group}, atomRank: {loc.atom_rank}"
        return text + ")"

    def _field(self, value: Field) -> str:
        if isinstance(value, Node):
            return self.reference(value)
        if isinstance(value, Expression):
            return self.expression(value)
        if isinstance(value, Value):
            return self._spell_operand(value)
        if isinstance(value, str):
            return value if isinstance(value, Symbol) else quote_string(value)
        return "null" if value is None else str(value).lower()
