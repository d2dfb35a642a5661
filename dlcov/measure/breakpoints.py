"""The addresses of a file's breakpoints, and what a debugger has in scope at them."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from dlcov.binary.companions import Companions
from dlcov.binary.extent import Extent
from dlcov.measure._variables import frames_at
from dlcov.measure.code import Code
from dlcov.measure.locations import Frame
from dlcov.measure.options import MeasureOptions
from dlcov.measure.units import UnitMeter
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
        for index, unit in enumerate(code.dwarf.units):
            if file not in map(code.keys.__getitem__, code.dwarf.table(unit).paths):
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


def read_frames(code: Code, unit: int, addresses: Iterable[int]) -> dict[int, list[Frame]]:
    """Return the frames at those of the addresses that a unit's DIEs describe."""
    ascending = sorted(addresses)
    frames: dict[int, list[Frame]] = {}
    for root in code.dwarf.units[unit].roots:
        frames |= frames_at(code.dwarf.complete(root), ascending)
        code.dwarf.release(root)
    return frames
