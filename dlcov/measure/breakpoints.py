"""The addresses of a file's breakpoints, and what a debugger has in scope at them."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from dlcov.binary.companions import Companions
from dlcov.binary.extent import Extent
from dlcov.measure._variables import frames_at
from dlcov.measure.code import Code
from dlcov.measure.locations import Frame, Location
from dlcov.measure.options import MeasureOptions
from dlcov.measure.units import MeasuredUnit, UnitMeter
from dlcov.model.paths import SourcePaths


@dataclass(frozen=True)
class Breakpoint:
    """One location of a breakpoint on a line."""

    line: int
    address: int
    place: str  # the address as other tools spell it
    frames: list[Frame]  # innermost first; empty if no DIE describes the code


def read_breakpoints(
    path: Path, paths: SourcePaths, file: str, line: int | None = None
) -> list[Breakpoint]:
    """Return where gdb puts a breakpoint on a line of an object or a program, or on each.

    `file` is a source key. A line from which the breakpoint would slide down has none.
    """
    with Code.open(Extent.of_file(path), Companions(), MeasureOptions(paths)) as code:
        meter = UnitMeter(code)
        addresses: dict[int, set[int]] = defaultdict(set)
        places: set[tuple[int, int]] = set()
        for index in range(len(code.dwarf.units)):
            if file not in _files_of(code, index):
                continue
            measured = meter.measure(index, with_locations=True)
            for location in measured.locations:
                if line in (None, location.line) and measured.unit.files[location.file] == file:
                    addresses[index].add(location.address)
                    places.add((location.line, location.address))
        frames: dict[int, list[Frame]] = {}
        for index, in_unit in addresses.items():
            frames = read_frames(code, index, in_unit) | frames
        return [
            Breakpoint(number, address, code.place_of(address), frames.get(address, []))
            for number, address in sorted(places)
        ]


def read_function_breakpoints(
    path: Path, paths: SourcePaths, lines: Iterable[tuple[str, int]]
) -> dict[tuple[str, int], list[Breakpoint]]:
    """Return, for each file and line, the breakpoints of the function that the line is in.

    They are those of the first unit that has a breakpoint on the line. No unit is read twice.
    """
    waiting, found = set(lines), {}
    with Code.open(Extent.of_file(path), Companions(), MeasureOptions(paths)) as code:
        meter = UnitMeter(code)
        for index in range(len(code.dwarf.units)):
            if not waiting or _files_of(code, index).isdisjoint(file for file, _ in waiting):
                continue
            around = dict(_locations_around(meter.measure(index, with_locations=True), waiting))
            addresses = {location.address for near in around.values() for location in near}
            frames = read_frames(code, index, addresses) if addresses else {}
            for line, near in around.items():
                found[line] = [
                    Breakpoint(
                        at.line, at.address, code.place_of(at.address), frames.get(at.address, [])
                    )
                    for at in near
                ]
            waiting -= around.keys()
    return found


def _locations_around(
    measured: MeasuredUnit, lines: set[tuple[str, int]]
) -> Iterator[tuple[tuple[str, int], list[Location]]]:
    """Yield each line that has a location, with all from its function's start to the next's."""
    unit = measured.unit
    by_file: dict[str, list[Location]] = defaultdict(list)
    for location in measured.locations:
        by_file[unit.files[location.file]].append(location)
    for file, line in lines:
        starts = [origin.line for origin in unit.origins if unit.files[origin.file] == file]
        first = max((start for start in starts if start <= line), default=0)
        end = min((start for start in starts if start > line), default=math.inf)
        near = [location for location in by_file[file] if first <= location.line < end]
        if any(location.line == line for location in near):
            yield (file, line), near


def _files_of(code: Code, unit: int) -> set[str | None]:
    return set(map(code.keys.__getitem__, code.table_of(unit).paths))


def read_frames(code: Code, unit: int, addresses: Iterable[int]) -> dict[int, list[Frame]]:
    """Return the frames at those of the addresses that a unit's DIEs describe."""
    ascending = sorted(addresses)
    frames: dict[int, list[Frame]] = {}
    for root in code.dwarf.units[unit].roots:
        frames |= frames_at(code.dwarf.complete(root), ascending)
        code.dwarf.release(root)
    return frames
