"""Follows a variable's debug instructions through LLVM's dumps of machine code."""

import re
from collections.abc import Iterable, Mapping

from dlcov.blame.availability import DebugRecord, FlowBlock, LineCode, VariableHistory
from dlcov.blame.llvm_dumps import MACHINE_BANNER, MACHINE_NO_ROW, DumpSection
from dlcov.blame.names import llvm_pass_name
from dlcov.blame.trace import Line, WatchedVariable
from dlcov.model.ledger import Pass, Stage
from dlcov.text import text_of

ALLOCATORS = ("greedy", "regallocbasic", "regallocpbqp", "regallocfast")
# From here on, records say where values are, and the object says that better.
_LAST_PASS = "livedebugvalues"
# It takes the numbers from phis, and the register allocator gives them back.
_RENUMBERING = "phi-node-elimination"

_BLOCK = re.compile(rb"(?:\d+B\t)?bb\.(\d+)")
_SUCCESSOR = re.compile(rb"%bb\.(\d+)")
_RECORD = re.compile(
    rb"\s(DBG_(?:VALUE|VALUE_LIST|INSTR_REF) .*?), debug-location [^;]*;(.*) line no:(\d+)"
)
_KILLED = re.compile(rb"^DBG_VALUE \$noreg|\), .*\$noreg|\bundef ")
_FRAME = re.compile(rb"(?:^|@\[) (.+?):(\d+)(?::\d+)?(?= |$)")
_FRAGMENT = re.compile(rb"DW_OP_LLVM_fragment, (\d+)")
_NUMBERED = re.compile(rb"(?:debug-instr-number|DBG_PHI [^,]+,) (\d+)")
_REFERENCE = re.compile(rb"dbg-instr-ref\((\d+)")


def follow_variable(
    history: VariableHistory,
    dumps: Iterable[DumpSection],
    variable: WatchedVariable,
    line: Line,
    names: Mapping[bytes, str],
    allocator: Pass,
) -> None:
    """`names` gives the source key of each file that the dumps name."""
    functions: dict[str, _MachineFunction] = {}
    for dump in dumps:
        banner = MACHINE_BANNER.fullmatch(dump.title)
        if banner is None or b"# Machine code" not in dump.text:
            continue
        step, name = Pass(llvm_pass_name(banner[1]), Stage.MACHINE), banner[2]
        function = functions.setdefault(name, _MachineFunction(variable, line, names))
        function.is_done |= step.name == _LAST_PASS
        # The records are set aside while registers are allocated.
        if function.is_done or (b"DBG_" not in dump.text and function.has_records):
            continue
        blocks = function.read(dump.text, step)
        history.see(allocator if step.name == "virtregrewriter" else step, name, blocks, False)


class _MachineFunction:
    def __init__(self, variable: WatchedVariable, line: Line, names: Mapping[bytes, str]) -> None:
        self.variable = variable
        self.line = line
        self.names = names
        self.is_done = False
        self.has_records = False
        self.numbers: set[bytes] = set()  # of the instructions that records can refer to
        self.deleted: set[bytes] = set()
        self.copies: dict[bytes, int] = {}  # by the chain of inlined calls

    def read(self, text: bytes, step: Pass) -> list[FlowBlock]:
        self.has_records = b"DBG_" in text and b"NoVRegs" not in text
        self._note_deletions(text, step)
        blocks: dict[bytes, FlowBlock] = {}
        edges: dict[bytes, list[bytes]] = {}
        label = b""
        name, number = f'!"{self.variable.name}"'.encode(), b":%d" % self.line.number
        for piece in text.split(b"\n"):
            if header := _BLOCK.match(piece):
                label = header[1]
                blocks[label] = FlowBlock()
            elif piece.lstrip().startswith(b"successors:"):
                edges[label] = _SUCCESSOR.findall(piece.partition(b";")[0])
            elif name in piece and (record := self._record(piece)):
                blocks[label].steps.append(record)
            elif label and number in piece and (code := self._code(piece)):
                blocks[label].steps.append(code)
        order = {label: index for index, label in enumerate(blocks)}
        for label, successors in edges.items():
            blocks[label].successors = [order[successor] for successor in successors]
        return list(blocks.values())

    def _note_deletions(self, text: bytes, step: Pass) -> None:
        """A pass that replaces an instruction numbers the new one. No dump says which is which."""
        numbers = set(_NUMBERED.findall(text))
        if numbers <= self.numbers and step.name != _RENUMBERING:
            self.deleted |= self.numbers - numbers
        self.numbers = numbers

    def _record(self, piece: bytes) -> DebugRecord | None:
        match = _RECORD.search(piece)
        if match is None or self.variable.declared not in (0, int(match[3])):
            return None
        code, text = match[1], text_of(match[1])
        dangles = not self.deleted.isdisjoint(_REFERENCE.findall(code))
        fragment = _FRAGMENT.search(code)
        return DebugRecord(
            f"{text}  ; that instruction is gone" if dangles else text,
            killed=dangles or _KILLED.search(code) is not None,
            copy=self._copy(match[2]),
            piece=int(fragment[1]) if fragment else 0,
        )

    def _code(self, piece: bytes) -> LineCode | None:
        if b"debug-location" not in piece or MACHINE_NO_ROW.search(piece):
            return None
        location = piece.rpartition(b";")[2]
        for frame in _FRAME.finditer(location):
            if (self.names.get(frame[1]), int(frame[2])) == self.line:
                return LineCode(self._copy(location[frame.end() :]))
        return None

    def _copy(self, location: bytes) -> int:
        return self.copies.setdefault(location.partition(b"@[")[2].rstrip(b" ]"), len(self.copies))
