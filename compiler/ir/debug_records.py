"""Debug records: where a variable is, and where a statement starts.

They hang on instructions and are not instructions.
"""

from __future__ import annotations

from typing import NamedTuple

from compiler.ir.constants import Undef, poison
from compiler.ir.debug_loc import DebugLoc, InlineSite
from compiler.ir.metadata import Node
from compiler.ir.types import I1
from compiler.ir.values import NO_USERS, Value

VALUE = "value"
DECLARE = "declare"
LABEL = "label"
STATEMENT = "stmt"


class Operation(NamedTuple):
    """One operation of an expression, such as `Operation("DW_OP_plus_uconst", (4,))`."""

    name: str
    args: tuple[int | str, ...] = ()


class Fragment(NamedTuple):
    """The part of a variable that a record describes, in bits."""

    offset: int
    size: int

    def overlaps(self, other: Fragment) -> bool:
        return self.offset < other.offset + other.size and other.offset < self.offset + self.size


class Expression(NamedTuple):
    """A DIExpression, with its trailing DW_OP_LLVM_fragment kept apart."""

    operations: tuple[Operation, ...] = ()
    fragment: Fragment | None = None


class VariableInstance(NamedTuple):
    """A source variable in one inlined copy of its function."""

    variable: Node
    inlined_at: InlineSite | None


class DebugRecord:
    """A fact about the source, which takes effect just before the instruction that holds it.

    VALUE:    from here on, the variable is `expression` applied to `value`.
              Undef or poison means that it is optimized out.
    DECLARE:  in all its scope, the variable is in memory at `expression` applied to `value`.
    LABEL:    `variable` is a DILabel, and `value` is poison.
    STATEMENT: a marker: the statement at `loc` starts here. `variable` is the scope of `loc`,
              and `value` is poison.

    A record is never among its value's `users`, so it cannot change the code.
    `former` is the value that it had before it became optimized out.
    """

    __slots__ = ("expression", "former", "kind", "loc", "value", "variable")

    def __init__(
        self, kind: str, value: Value, variable: Node, expression: Expression, loc: DebugLoc
    ) -> None:
        self.kind = kind
        self.value = value
        self.former: Value | None = None
        self.variable = variable
        self.expression = expression
        self.loc = loc
        self._register()

    @property
    def instance(self) -> VariableInstance:
        return VariableInstance(self.variable, self.loc.inlined_at)

    @property
    def statement(self) -> DebugLoc | None:
        """The location of a statement marker; None for other records."""
        return self.loc if self.kind == STATEMENT else None

    @property
    def is_optimized_out(self) -> bool:
        return self.kind == VALUE and isinstance(self.value, Undef)

    def set_value(self, value: Value) -> None:
        self.release()
        if isinstance(value, Undef) and not isinstance(self.value, Undef):
            self.former = self.value
        self.value = value
        self._register()

    def release(self) -> None:
        """Stop following the value. For a record that is being thrown away."""
        if self.value.debug_users is not None:
            self.value.debug_users.pop(self, None)

    def copy(self) -> DebugRecord:
        return DebugRecord(self.kind, self.value, self.variable, self.expression, self.loc)

    def _register(self) -> None:
        value = self.value
        if value.users is NO_USERS:
            return
        if value.debug_users is None:
            value.debug_users = {}
        value.debug_users[self] = None


def statement_marker(loc: DebugLoc) -> DebugRecord:
    """A record that says that the statement at `loc`, which must have a line, starts here."""
    assert loc.scope is not None
    return DebugRecord(STATEMENT, poison(I1), loc.scope, Expression(), loc.without_atom())
