"""The entries for C's types."""

from elftools.dwarf.enums import ENUM_DW_ATE

from compiler.debuginfo.dies import Die
from compiler.debuginfo.lines import FileTable
from compiler.ir.constants import ConstantInt
from compiler.ir.metadata import Node

_DEFAULT_TAGS = {"DIBasicType": "base_type", "DISubroutineType": "subroutine_type"}


def _number(node: Node, name: str) -> int | None:
    """A field that is written as a number or, in newer IR, as a constant."""
    value = node.fields.get(name)
    if isinstance(value, ConstantInt):
        return value.signed
    return value if isinstance(value, int) else None


class Types:
    """Makes each type's entry once. The entries get their contents, and parents, in `finish`."""

    def __init__(self, files: FileTable) -> None:
        self._files = files
        self._dies: dict[Node, Die] = {}
        self._unfilled: list[Node] = []
        # The variables that hold the lengths of variable-length arrays.
        self.lengths: dict[Node, Die] = {}

    def die_for(self, node: Node | None) -> Die | None:
        """None is void."""
        if node is None:
            return None
        if node not in self._dies:
            tag = node.string("tag").removeprefix("DW_TAG_") or _DEFAULT_TAGS[node.kind]
            self._dies[node] = Die(tag)
            self._unfilled.append(node)
        return self._dies[node]

    def declare(self, die: Die, node: Node) -> Die:
        """Give an entry the name and the place in the source that `node` has."""
        die.set(name=node.string("name"))
        if node.number("line") and node.ref("file") is not None:
            die.set(decl_file=self._files.number_of(node), decl_line=node.number("line"))
        return die

    def finish(self, unit: Die, functions: dict[Node, Die]) -> None:
        """A type goes under the function that defines it, if that has an entry."""
        # A worklist, since types can be linked to any depth.
        while self._unfilled:
            node = self._unfilled.pop()
            self._fill(self._dies[node], node)
        for node, die in self._dies.items():
            subprogram = node.subprogram
            parent = unit if subprogram is None else functions.get(subprogram, unit)
            parent.children.append(die)

    def _fill(self, die: Die, node: Node) -> None:
        self.declare(die, node).set(type=self.die_for(node.ref("baseType")))
        if node.kind == "DISubroutineType":
            self._fill_signature(die, node)
        elif node.has_flag("DIFlagFwdDecl"):
            die.set(declaration=True)
        elif die.tag == "array_type":
            if node.has_flag("DIFlagVector"):
                die.set(GNU_vector=True)
        elif node.kind != "DIDerivedType" or die.tag == "pointer_type":
            die.set(byte_size=((_number(node, "size") or 0) + 7) // 8)
            die.set(encoding=ENUM_DW_ATE.get(node.string("encoding")))
        die.set(alignment=node.number("align") // 8 or None)
        for element in node.refs("elements"):
            self._add_element(die, element)

    def _fill_signature(self, die: Die, node: Node) -> None:
        signature = node.ref("types")
        types = (
            [item if isinstance(item, Node) else None for item in signature.items]
            if signature
            else []
        )
        result, *parameters = types or [None]
        # `void f()` is written as a function of nothing but "...".
        die.set(type=self.die_for(result), prototyped=parameters != [None])
        for parameter in parameters:
            tag = "unspecified_parameters" if parameter is None else "formal_parameter"
            Die(tag, die).set(type=self.die_for(parameter))

    def _add_element(self, parent: Die, node: Node) -> None:
        if node.kind == "DIEnumerator":
            Die("enumerator", parent).set(
                name=node.string("name"), const_value=node.number("value")
            )
        elif node.kind == "DISubrange":
            count, variable = _number(node, "count"), node.ref("count")
            subrange = Die("subrange_type", parent)
            if variable is not None:
                subrange.set(count=self.lengths.get(variable))
            elif count is not None and count >= 0:
                subrange.set(count=count)
        elif node.string("tag") == "DW_TAG_member":
            member = self.declare(Die("member", parent), node)
            member.set(type=self.die_for(node.ref("baseType")))
            offset = _number(node, "offset") or 0
            if node.has_flag("DIFlagBitField"):
                member.set(bit_size=_number(node, "size"), data_bit_offset=offset)
            else:
                member.set(data_member_location=offset // 8)
