"""What the probe writes: one JSON object a line. plugin/reporter.h is the other side."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import Struct, field

from dlcov.blame.availability import FlowBlock
from dlcov.blame.errors import TraceError


class Position(NamedTuple):
    file: int  # counts the File events
    line: int


class Instruction(Struct, gc=False):
    """An instruction before a pass or after it."""

    id: int
    opcode: str  # "call llvm.bswap" for an intrinsic
    block: int
    anchor: int  # the next instruction of its block that the pass kept, or 0
    line: Position | None = None
    line_zero: bool = False
    new: bool = False  # this pass made it
    conditional: bool = False  # a terminator with several successors
    text: str = ""  # only around the watched line


class Left(Instruction, gc=False):
    """An instruction that held a line before the pass, and is gone or holds it no more."""

    last: bool = False  # no instruction of the module holds that line now
    heir: Instruction | None = None  # itself after the pass, or what took over its uses
    absorbed: bool = False  # it took over the uses of another instruction
    inlined_at: str = ""


class Bare(Instruction, gc=False):
    """An instruction that the pass made, or left, without a location."""

    was: Instruction | None = None  # itself before the pass
    replaces: list[Instruction] = []  # whose uses it took over
    users: list[Instruction] = []
    sibling: Position | None = None  # of an instruction with the same opcode and an operand
    next: Position | None = None  # the next line in its block
    twin: bool = False  # one of its opcode and type had no location before, here or in a callee
    copied: bool = False  # it looks like a clone of an instruction in another block
    lineless_anchor: bool = False  # it was put before an instruction that had no location
    #: These two are about terminators that had no location, and are told of a select or terminator.
    folds_lineless: bool = False  # one ended its block, or a removed block that followed
    before_lineless: bool = False  # a conditional one came next


class File(Struct, tag="file"):
    directory: str  # in hex
    name: str


class PassRun(Struct, tag="pass"):
    """The first run of a pass."""

    name: str
    back_end: bool


class PassSkipped(Struct, tag="skipped"):
    name: str


class ChangeEvent(Struct, tag="change"):
    """What one run of a pass did to the locations of one function."""

    pass_name: str = field(name="pass")
    function: str
    left: list[Left]
    bare: list[Bare]
    lineless: list[Instruction]  # removed, and had no line
    moved: list[Instruction]  # conditional terminators that took their line to another block
    uncopied: list[Instruction]  # of inlined callees: located there, with no located copy here
    discarded: bool = False  # the function's body is gone
    thinned: bool = False  # it has the watched line in fewer blocks than before, but still has it
    run: int = 0  # counts the runs of all passes


class Arrival(Struct, tag="arrival"):
    """An instruction brought its line to a block that a run could reach without passing it."""

    pass_name: str = field(name="pass")
    function: str
    run: int
    instruction: Instruction
    will_run: bool  # before the pass, every run from this block went on to that line
    replaces: list[Instruction]  # whose uses it took over
    was: Instruction | None = None  # itself before the pass


class VariableLost(Struct, tag="variable"):
    """A pass killed a record of a variable, or removed its last one."""

    pass_name: str = field(name="pass")
    function: str  # the source function
    name: str
    line: Position  # of code in its scope that is left without a value for it


class FlowEvent(Struct, tag="flow"):
    """The watched variable and line in one function, after a pass that changed it."""

    pass_name: str = field(name="pass")  # empty before the first
    function: str
    blocks: list[FlowBlock]


class Captured(Struct, tag="captured"):
    """The module was saved as it was before one run of a pass."""

    run: int
    option: str  # the pass's name in `opt -passes=`
    path: str  # in hex


class HeldLine(Struct, array_like=True, gc=False):
    file: int
    line: int
    function: str  # the source function
    opcodes: tuple[str, ...]


class State(Struct):
    function: str
    lines: list[HeldLine]
    watched: list[Instruction]


class FrontEnd(State, tag="front_end"):
    pass


class Final(State, tag="final"):
    """A function after the passes. A later one for the same function supersedes it."""


Event = (
    File
    | PassRun
    | PassSkipped
    | ChangeEvent
    | Arrival
    | VariableLost
    | FlowEvent
    | Captured
    | FrontEnd
    | Final
)

_decoder = msgspec.json.Decoder(Event)


def read_events(path: Path) -> Iterator[Event]:
    if not path.exists():
        return
    with path.open("rb") as file:
        for text in file:
            try:
                yield _decoder.decode(text)
            except msgspec.DecodeError as error:
                raise TraceError(f"the probe's trace is damaged: {error}") from error
