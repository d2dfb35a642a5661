"""Which functions are defined inside others, and where they end."""

from bisect import bisect_right
from collections.abc import Callable, Iterator

from dlcov.binary.demangle import is_local_entity, plain_name
from dlcov.model.unit import NestedFunction, Origin, Unit

#: An index into Unit.files, and the line on which a definition starts.
Start = tuple[int, int]


def nested_functions(
    unit: Unit,
    find_last_lines: Callable[[], dict[Origin, int]],
    local_starts: set[Start],
    is_rust: bool,
) -> list[NestedFunction]:
    """`local_starts` has the start of each subprogram whose DIE is inside another's."""
    if is_rust:
        local_starts = local_starts.union(_inner_items(find_last_lines()))
    local = {
        number: origin
        for number, origin in enumerate(unit.origins)
        if is_local_entity(origin.name)
        or (local_starts and (origin.file, origin.line) in local_starts)
    }
    if not local:
        return []
    last_lines = find_last_lines()
    ends = {(origin.file, origin.line): origin.line for origin in local.values()}
    without_die = {number for number, origin in local.items() if origin not in last_lines}
    for origin, last in last_lines.items():
        # A lambda can start on the first line of the function around it.
        if (origin.file, origin.line) in ends:
            ends[origin.file, origin.line] = max(last, ends[origin.file, origin.line])
    if without_die:
        _extend_by_rows(unit, without_die, ends)
    return [NestedFunction(file, line, end) for (file, line), end in sorted(ends.items())]


def _inner_items(last_lines: dict[Origin, int]) -> Iterator[Start]:
    """Yield the starts of Rust functions that are declared in the body of another.

    Neither their DIEs nor their names tell a function around them from a module. But that
    function's own code goes on below them, and its name is part of theirs.
    """
    longest: dict[Start, Origin] = {}
    for origin in sorted(last_lines, key=last_lines.__getitem__):
        longest[origin.file, origin.line] = origin
    around: list[Origin] = []
    for (file, line), origin in sorted(longest.items()):
        while around and (around[-1].file != file or last_lines[around[-1]] <= line):
            around.pop()
        if around and plain_name(around[-1].name) in origin.name:
            yield file, line
        around.append(origin)


def _extend_by_rows(unit: Unit, origins: set[int], ends: dict[Start, int]) -> None:
    """GCC gives a lambda's DIE no position. It ends at its last row before the next function."""
    outermost = sorted({(origin.file, origin.line) for origin in unit.origins} - ends.keys())
    for function in unit.functions:
        if function.origin not in origins:
            continue
        origin = unit.origins[function.origin]
        start = (origin.file, origin.line)
        after = bisect_right(outermost, start)
        for entry in function.lines:
            for line in (*entry.statements, *entry.others) if entry.file == origin.file else ():
                if after == len(outermost) or (entry.file, line) < outermost[after]:
                    ends[start] = max(ends[start], line)
