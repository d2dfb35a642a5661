"""The tree of a function's lexical blocks and inlined calls, with the code that each one owns."""

from __future__ import annotations

from compiler.ir.debug_loc import InlineSite
from compiler.ir.metadata import Node
from compiler.x86.machine import Op


class Scope:
    """A subprogram or a lexical block, in one inlined copy.

    `ranges` are in order, and of points, which count as in `VariableRange`.
    """

    def __init__(self, node: Node, inlined_at: InlineSite | None, parent: Scope | None) -> None:
        self.node = node
        self.inlined_at = inlined_at
        self.parent = parent
        self.children: list[Scope] = []
        self.ranges: list[range] = []
        if parent is not None:
            parent.children.append(self)


def lexical_scope(node: Node | None) -> Node | None:
    """Skip the nodes that only change the file."""
    while node is not None and node.kind == "DILexicalBlockFile":
        node = node.ref("scope")
    return node


def build_scopes(subprogram: Node, code: list[Op]) -> Scope:
    """An op without a scope counts as part of the one before it, to keep the ranges few.

    Where statements start, the address is in the last one's scope, so that a debugger stopped there
    sees its variables. The last byte of a call, where a backtrace looks, is always in the call's.
    """
    root = Scope(subprogram, None, None)
    scopes: dict[tuple[Node | None, InlineSite | None], Scope] = {(subprogram, None): root}

    def scope_for(node: Node | None, site: InlineSite | None) -> Scope:
        scope = scopes.get((node, site))
        if scope is None:
            lexical = lexical_scope(node)
            if lexical is None or (lexical.kind == "DISubprogram" and site is None):
                scope = root
            elif lexical is not node:
                scope = scope_for(lexical, site)
            elif lexical.kind == "DISubprogram" and site is not None:
                scope = Scope(lexical, site, scope_for(site.loc.scope, site.loc.inlined_at))
            else:
                scope = Scope(lexical, site, scope_for(lexical.ref("scope"), site))
            scopes[node, site] = scope
        return scope

    current, start = root, 0
    for position, op in enumerate(code):
        places = [op.markers[-1] if op.markers else op.loc]
        if op.is_call:
            places.append(op.loc)
        for point, loc in enumerate(places, 2 * position):
            scope = current if loc.scope is None else scope_for(loc.scope, loc.inlined_at)
            if scope is not current:
                _add_range(current, start, point)
                current, start = scope, point
    _add_range(current, start, 2 * len(code))
    return root


def _add_range(innermost: Scope, start: int, stop: int) -> None:
    scope: Scope | None = innermost
    while scope is not None and start < stop:
        if scope.ranges and scope.ranges[-1].stop == start:
            scope.ranges[-1] = range(scope.ranges[-1].start, stop)
        else:
            scope.ranges.append(range(start, stop))
        scope = scope.parent
