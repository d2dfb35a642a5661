"""Metadata: debug-info nodes such as `!DISubprogram(...)`, and tuples such as `!{...}`."""

from __future__ import annotations

import posixpath
from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    from compiler.ir.debug_records import Expression
    from compiler.ir.values import Value


class Symbol(str):
    """A bare word in a field, such as `DW_TAG_member`, or flags joined by ` | `."""

    __slots__ = ()


Field: TypeAlias = "Node | Expression | Value | Symbol | str | int | bool | None"

TUPLE = ""
LOCAL_SCOPES = ("DISubprogram", "DILexicalBlock", "DILexicalBlockFile")


class Node:
    """A node of kind `DIFile`, `DIBasicType`... with `fields`, or a TUPLE with `items`.

    Fields have the names that they have in the text. Nodes compare by identity.
    """

    __slots__ = ("_path", "distinct", "fields", "items", "kind")

    def __init__(self, kind: str, fields: dict[str, Field] | None = None) -> None:
        self.kind = kind
        self.fields: dict[str, Field] = {} if fields is None else fields
        self.items: list[Field] = []
        self.distinct = False
        self._path: str | None = None

    def ref(self, name: str) -> Node | None:
        """The node in a field; None if it is absent, null or something else."""
        value = self.fields.get(name)
        return value if isinstance(value, Node) else None

    def refs(self, name: str) -> list[Node]:
        """The nodes of the tuple in a field, without its nulls."""
        node = self.ref(name)
        return [] if node is None else [item for item in node.items if isinstance(item, Node)]

    def number(self, name: str, default: int = 0) -> int:
        value = self.fields.get(name)
        return value if isinstance(value, int) else default

    def string(self, name: str) -> str:
        """The string or symbol in a field; empty if it is absent."""
        value = self.fields.get(name)
        return value if isinstance(value, str) else ""

    def has_flag(self, flag: str) -> bool:
        """Whether a `DIFlag...` or `DISPFlag...` is set."""
        field = "spFlags" if flag.startswith("DISP") else "flags"
        return flag in self.string(field).split(" | ")

    @property
    def subprogram(self) -> Node | None:
        """The function that holds this scope, variable or label."""
        node: Node | None = self
        while node is not None and node.kind != "DISubprogram":
            node = node.ref("scope")
        return node

    @property
    def opening_line(self) -> int:
        """The line of this subprogram's opening brace; 0 if it has none."""
        return self.number("scopeLine") or self.number("line")

    @property
    def size_in_bits(self) -> int | None:
        """The size of this variable or type, through typedefs and qualifiers; None if it varies."""
        node: Node | None = self
        seen = set()
        while node is not None and node not in seen:
            if "size" in node.fields or node.kind == "DICompositeType":
                return node.number("size") or None
            seen.add(node)
            node = node.ref("type") or node.ref("baseType")
        return None

    @property
    def path(self) -> str:
        """The source file of this scope or DIFile, joined to its directory."""
        if self._path is None:
            self._path = self._find_path()
        return self._path

    def _find_path(self) -> str:
        node: Node | None = self
        while node is not None and node.kind != "DIFile":
            node = node.ref("file") or node.ref("scope")
        if node is None:
            return ""
        return posixpath.normpath(posixpath.join(node.string("directory"), node.string("filename")))

    def __repr__(self) -> str:
        return f"<!{self.kind} {self.string('name')}>"
