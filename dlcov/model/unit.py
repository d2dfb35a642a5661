"""What one compilation unit contributes to an artifact.

A unit holds no address, so relinking leaves it equal and it is stored once. These types are
stored as arrays: only ever append a field, with a default.
"""

from msgspec import Struct

from dlcov.model.counts import AnnotatedBytes


class Origin(Struct, frozen=True, array_like=True, gc=False):
    """A function as the source defines it, whether it was emitted, inlined or both."""

    name: str  # the linkage name, else the plain one
    file: int  # an index into Unit.files
    line: int  # where its definition starts


class FileLines(Struct, array_like=True, gc=False):
    """The lines of one source file that a function's live rows name, each list ascending."""

    file: int
    statements: list[int]  # with an is_stmt row: the "lines" of the definitions
    others: list[int] = []  # with rows, none of them is_stmt


class Variable(Struct, frozen=True, array_like=True, gc=False):
    """A local or parameter, summed over its instances in one function's code."""

    name: str
    origin: int  # the index in Unit.origins of the function that declares it, or -1
    scope_bytes: int
    covered_bytes: int
    entry_value_bytes: int = 0
    parameter: bool = False


class Function(Struct, array_like=True, gc=False):
    """The code of one function, its cold parts and clones included.

    Live rows outside every function go to a function with an empty name and no bytes.
    """

    name: str  # the linkage name less any clone suffix; demangled only for display
    local: bool  # it has a local symbol or a clone, so its callers can shape its code
    origin: int  # an index into Unit.origins, or -1 without a DIE
    located_bytes: int
    line_zero_bytes: int
    unmapped_bytes: int
    lines: list[FileLines] = []
    inlined: list[int] = []  # indices into Unit.origins, at any depth
    calls: list[str] = []  # names of the direct callees that its call-site DIEs give
    variables: list[Variable] = []
    annotated: list[AnnotatedBytes] = []
    line_zero_calls: int = 0
    backward_steps: int = 0
    #: Each of its parts has call frame information. None if that was not measured.
    has_unwind: bool | None = None
    lists_all_calls: bool = False  # the compiler says that `calls` leaves no call out

    @property
    def code_bytes(self) -> int:
        return self.located_bytes + self.line_zero_bytes + self.unmapped_bytes

    @property
    def has_rows(self) -> bool:
        return self.located_bytes + self.line_zero_bytes > 0


class FileLandings(Struct, array_like=True, gc=False):
    """The lines of one source file whose breakpoint is not where their is_stmt row says."""

    file: int
    #: Each with the line that gdb reports for it, or with 0 if gdb ignores its rows.
    lines: dict[int, int]


class NestedFunction(Struct, frozen=True, array_like=True, gc=False):
    """A function that is defined inside another, as a lambda or a local class's method is."""

    file: int
    start: int
    end: int  # the last line that has its own code


class Unit(Struct, array_like=True, gc=False):
    """One compilation unit's live code.

    Functions that no unit describes, such as those built without -g, are gathered in a unit
    with an empty name.
    """

    name: str  # the source key of its main file
    files: list[str] = []  # source keys
    origins: list[Origin] = []
    functions: list[Function] = []
    landings: list[FileLandings] = []
    nested: list[NestedFunction] = []
