"""Source locations that say why they are absent, and the rules for combining them."""

from __future__ import annotations

import enum
from typing import NamedTuple

from compiler.ir import step
from compiler.ir.metadata import Node


class Kind(enum.Enum):
    """Why a location has no line. The values are the spellings in IR text."""

    COMPILER_GENERATED = "compiler_generated"
    DROPPED = "dropped"
    UNKNOWN = "unknown"
    TEMPORARY = "temporary"
    MERGED = "merged"  # only at line 0 with a scope
    UNEXPLAINED = "unexplained"


class SourceLine(NamedTuple):
    path: str
    line: int


class InlineSite:
    """One inlining of a call. Sites compare by identity: a macro puts many calls in one place."""

    __slots__ = ("loc",)

    def __init__(self, loc: DebugLoc) -> None:
        self.loc = loc


class DebugLoc(NamedTuple):
    """An immutable location, in one of three states.

    With a line:  `line` > 0, `scope` is set, `kind` is None.
    Line zero:    `line` == 0, `scope` is set, `kind` and `pass_name` say why.
    Empty:        `scope` is None, `kind` and `pass_name` say why.

    The constructors of the last two take the name of the pass that is running.
    """

    line: int = 0
    column: int = 0
    scope: Node | None = None
    inlined_at: InlineSite | None = None
    atom_group: int = 0
    atom_rank: int = 0
    kind: Kind | None = Kind.UNEXPLAINED
    pass_name: str = ""
    origin: str = ""  # the Python stack behind an unexplained location, if origins are tracked

    @staticmethod
    def at(line: int, column: int, scope: Node, inlined_at: InlineSite | None = None) -> DebugLoc:
        return DebugLoc(line, column, scope, inlined_at, kind=None)

    @staticmethod
    def line_zero(kind: Kind, scope: Node, inlined_at: InlineSite | None = None) -> DebugLoc:
        return DebugLoc(0, 0, scope, inlined_at, kind=kind, pass_name=step.current.name)

    @staticmethod
    def compiler_generated() -> DebugLoc:
        """No source construct corresponds to the instruction."""
        return DebugLoc(kind=Kind.COMPILER_GENERATED, pass_name=step.current.name)

    @staticmethod
    def dropped() -> DebugLoc:
        """The location was removed on purpose, since keeping it would mislead."""
        return DebugLoc(kind=Kind.DROPPED, pass_name=step.current.name)

    @staticmethod
    def unknown() -> DebugLoc:
        """There should be a location, but the pass cannot tell which."""
        return DebugLoc(kind=Kind.UNKNOWN, pass_name=step.current.name)

    @staticmethod
    def temporary() -> DebugLoc:
        """A placeholder, to be replaced before the object is written."""
        return DebugLoc(kind=Kind.TEMPORARY, pass_name=step.current.name)

    @staticmethod
    def unexplained() -> DebugLoc:
        """What an instruction has until somebody decides. The checker reports it."""
        if step.current.track_origins:
            return DebugLoc(origin=step.python_stack())
        return _UNEXPLAINED

    @property
    def is_empty(self) -> bool:
        return self.scope is None

    @property
    def is_unexplained(self) -> bool:
        return self.scope is None and self.kind is Kind.UNEXPLAINED

    @property
    def source_line(self) -> SourceLine | None:
        if self.scope is None or self.line == 0:
            return None
        return SourceLine(self.scope.path, self.line)

    def or_else(self, other: DebugLoc) -> DebugLoc:
        """The more informative one: real, then annotated, then unexplained. A tie gives `self`."""
        if self.scope is not None:
            return self
        if other.scope is not None or (self.is_unexplained and not other.is_unexplained):
            return other
        return self

    def merge(self, other: DebugLoc) -> DebugLoc:
        """The location of one instruction that stands for both.

        The less informative side wins, so that a bug stays visible: empty beats real, and
        unexplained beats annotated. Real locations meet in their nearest common scope.
        """
        if self == other:
            return self
        if self.scope is not None and other.scope is not None:
            return _remembering(_merge_real(self, other), self, other)
        if self.scope is not None or (other.is_unexplained and not self.is_unexplained):
            return other
        return self

    @property
    def merged_lines(self) -> frozenset[SourceLine]:
        """The lines that `merge` gave up to make this location. Equality ignores them."""
        return self.inputs if isinstance(self, _Merged) else frozenset()

    def without_atom(self) -> DebugLoc:
        return self._replace(atom_group=0, atom_rank=0) if self.atom_group else self

    def frames(self) -> list[DebugLoc]:
        """This location and the calls that it is inlined into, outermost first."""
        frames = [self]
        while (site := frames[-1].inlined_at) is not None:
            frames.append(site.loc)
        return frames[::-1]


class _Merged(DebugLoc):
    inputs: frozenset[SourceLine] = frozenset()


_UNEXPLAINED = DebugLoc()
FROM_FRONT_END = DebugLoc(kind=Kind.COMPILER_GENERATED, pass_name=step.FRONT_END)


def _remembering(result: DebugLoc, first: DebugLoc, second: DebugLoc) -> DebugLoc:
    lines = {first.source_line, second.source_line} - {result.source_line}
    inputs = first.merged_lines.union(second.merged_lines, filter(None, lines))
    if not inputs:
        return result
    merged = _Merged(*result)
    merged.inputs = inputs
    return merged


def _merge_real(first: DebugLoc, second: DebugLoc) -> DebugLoc:
    """Merge frame by frame from the outside, while both are inside the same function."""
    merged: DebugLoc | None = None
    for left, right in zip(first.frames(), second.frames(), strict=False):
        scope = _common_scope(left.scope, right.scope)
        if scope is None:
            break
        site = left.inlined_at
        if merged is not None and site is not right.inlined_at:
            # Two inlinings of one function: the line inside it holds for both, the call doesn't.
            site = InlineSite(merged.without_atom())
        merged = _merge_frame(left, right, scope, site)
    if merged is None:
        assert first.scope is not None
        return DebugLoc.line_zero(Kind.MERGED, first.scope, first.inlined_at)
    return merged


def _merge_frame(left: DebugLoc, right: DebugLoc, scope: Node, site: InlineSite | None) -> DebugLoc:
    assert left.scope is not None
    assert right.scope is not None
    # An #include inside a function puts equal line numbers of different files in one scope.
    same_file = left.scope.path == right.scope.path == scope.path
    if left.line != right.line or left.line == 0 or not same_file:
        return DebugLoc.line_zero(Kind.MERGED, scope, site)
    column = left.column if left.column == right.column else 0
    # Atom groups are numbered per inlined instance. Rank 1 is the best and 0 is none.
    atoms = [(loc.atom_rank, loc.atom_group) for loc in (left, right) if loc.atom_group]
    rank, group = min(atoms) if atoms and left.inlined_at is right.inlined_at else (0, 0)
    return DebugLoc(left.line, column, scope, site, group, rank, None)


def _common_scope(left: Node | None, right: Node | None) -> Node | None:
    if left is right:
        return left
    enclosing = set(_enclosing_scopes(left))
    return next((scope for scope in _enclosing_scopes(right) if scope in enclosing), None)


def _enclosing_scopes(scope: Node | None) -> list[Node]:
    scopes = []
    while scope is not None:
        scopes.append(scope)
        scope = None if scope.kind == "DISubprogram" else scope.ref("scope")
    return scopes
