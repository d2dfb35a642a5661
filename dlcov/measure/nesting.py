"""Which functions are defined inside others, and where they end."""

import re
from bisect import bisect_right
from collections.abc import Callable

from dlcov.model.unit import NestedFunction, Origin, Unit

# A local entity in the C++ ABI, and a closure in each of Rust's two manglings.
_LOCAL_NAME = re.compile(r"_ZZ|_ZN.*\$u7b\$\$u7b\$closure|_RNC")


def nested_functions(
    unit: Unit, find_last_lines: Callable[[], dict[Origin, int]], local_starts: set[tuple[int, int]]
) -> list[NestedFunction]:
    """`local_starts` has the file and line of each subprogram whose DIE is inside another's."""
    local = {
        number: origin
        for number, origin in enumerate(unit.origins)
        if _LOCAL_NAME.match(origin.name)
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


def _extend_by_rows(unit: Unit, origins: set[int], ends: dict[tuple[int, int], int]) -> None:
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
