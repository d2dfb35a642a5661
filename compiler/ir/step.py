"""The step of the compilation that is running, so that a new annotation can name its pass."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import FrameType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from compiler.ir.debug_loc import DebugLoc

FRONT_END = "front-end"

_IR_DIRECTORY = str(Path(__file__).parent)
_COMPILER = Path(__file__).parents[1]
# What runs the passes is the same in every stack, so a stack ends there.
_RUNNERS = (str(_COMPILER / "passes" / "pipeline.py"), str(_COMPILER / "driver"))
_ORIGIN_FRAMES = 8


class Step:
    """A pass's name, and what it has done that its output no longer shows.

    The checker reads this. Instructions and blocks may be of IR or of machine code.
    """

    __slots__ = (
        "cloned",
        "implied",
        "merged",
        "name",
        "replaced",
        "shared",
        "track_origins",
        "twins",
    )

    def __init__(self, name: str, track_origins: bool = False) -> None:
        self.name = name
        self.track_origins = track_origins
        # The locations of instructions that gave way to an equal, earlier one.
        self.merged: list[DebugLoc] = []
        # For each value that took over an instruction's uses, that instruction's location.
        self.replaced: dict[object, DebugLoc] = {}
        # For each instruction that took over from equal ones, those and their locations.
        self.twins: dict[object, dict[object, DebugLoc]] = {}
        # For each clone, the location of its original.
        self.cloned: dict[object, DebugLoc] = {}
        self.shared: dict[object, list[object]] = {}
        self.implied: dict[object, list[object]] = {}

    def note_shared(self, inst: object, *sources: object) -> None:
        """`inst` stands for all of `sources`: locations, or instructions that are still there."""
        self.shared.setdefault(inst, []).extend(sources)

    def note_implied(self, block: object, *others: object) -> None:
        """Whenever `block` runs now, `others` would have run before the pass."""
        self.implied.setdefault(block, []).extend(others)


current = Step(FRONT_END)


@contextmanager
def running(name: str, track_origins: bool = False) -> Iterator[Step]:
    """Attribute the annotations made in the block to the pass `name`."""
    global current
    outer = current
    current = Step(name, track_origins)
    try:
        yield current
    finally:
        current = outer


def python_stack() -> str:
    """The callers outside this package, innermost first, as lines of `file:line in function`."""
    lines: list[str] = []
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and len(lines) < _ORIGIN_FRAMES:
        code = frame.f_code
        if code.co_filename.startswith(_RUNNERS):
            break
        if not code.co_filename.startswith(_IR_DIRECTORY):
            lines.append(f"{code.co_filename}:{frame.f_lineno} in {code.co_name}")
        frame = frame.f_back
    return "\n".join(lines)
