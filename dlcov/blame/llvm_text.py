"""Follows lines through LLVM's text dumps: IR where there is no probe, and machine code."""

import re
from collections.abc import Iterable

from dlcov.blame.availability import VariableHistory
from dlcov.blame.dumps import Follower
from dlcov.blame.errors import TraceError
from dlcov.blame.ir_variables import IrFlow
from dlcov.blame.llvm_dumps import (
    MACHINE_BANNER,
    DumpSection,
    Ir,
    MachineCode,
    Metadata,
    definitions,
)
from dlcov.blame.names import UNUSED_FUNCTIONS, SourceNames, is_bookkeeping, llvm_pass_name
from dlcov.blame.trace import Line, Removal, Trace, WatchedVariable
from dlcov.model.ledger import Fate, Pass, Stage

_AFTER = re.compile(r"Dump After (\S+) on ")
_INVALIDATED = re.compile(r"Pass (\S+) invalidated")
_FIRST_BACK_END_PASS = "pre-isel-intrinsic-lowering"
#: The title of a dump that holds the functions which the IR passes left.
FINAL_IR = f"Dump Before {_FIRST_BACK_END_PASS}"
# A loop pass that deletes its loop prints no IR. These passes come right after loop passes.
_AFTER_LOOPS = ("simplifycfg", "sroa", "loop-distribute")

_INLINER = Pass("InlinerPass", Stage.IR)


class TextReader:
    def __init__(
        self, names: SourceNames, watch: Line | None, variable: WatchedVariable | None = None
    ) -> None:
        self.names = names
        self.variable = variable
        self.history = VariableHistory()
        self.trace = Trace(history=self.history if variable else None)
        self.follower = Follower(self.trace, watch)
        self.ir = Ir(lambda name: self.trace.names.get(name) or names.recorded(b"", name))
        self.whole_modules = False

    def start(self, dumps: Iterable[DumpSection]) -> None:
        """Take the front end's lines from the first dump."""
        first = (dump.text for dump in dumps if dump.title.startswith("Dump At Start"))
        module = next(first, None)
        if module is None:
            return
        metadata = Metadata(module)
        self.trace.names = metadata.files(self.names.recorded)
        for function, body in definitions(module):
            self.follower.see(None, function, self.ir, metadata.spell_out(body))
            for line, held in self.follower.bodies[function].held(function, None).items():
                self.trace.front_end.setdefault(line, held)
        self._follow_variable(None, module, metadata, None)

    def holders(self, line: Line) -> list[str]:
        own = [name for name, body in self.follower.bodies.items() if line in body.lines]
        return list(dict.fromkeys([*own, *self.history.stories]))

    def options(self, prints_locations: bool) -> list[str]:
        """Older versions print a location only as a node of the module's metadata."""
        self.whole_modules = not prints_locations or self.variable is not None
        if self.whole_modules:
            scope = ["-print-module-scope"]
        else:
            scope = ["-print-inst-debug-locs", "-print-loop-func-scope"]
        before = ",".join([_FIRST_BACK_END_PASS, *_AFTER_LOOPS])
        return ["-print-changed", f"-print-before={before}", *scope]

    def follow(self, dumps: Iterable[DumpSection], only: list[str] | None) -> None:
        silent: Pass | None = None  # changed a function without printing it
        emitted: list[str] = []
        for dump in dumps:
            if invalidated := _INVALIDATED.match(dump.title):
                silent = Pass(llvm_pass_name(invalidated[1]), Stage.IR)
            elif _FIRST_BACK_END_PASS in dump.title and dump.title.startswith("Dump Before"):
                emitted += [name for name, _ in definitions(dump.text)]
            elif dump.title.startswith("Dump Before") and silent is not None:
                self._see(silent, dump, only)
                silent = None
            elif (after := _AFTER.match(dump.title)) and not is_bookkeeping(after[1]):
                step = self.trace.ran(Pass(llvm_pass_name(after[1]), Stage.IR))
                self._see(step, dump, only)
        for function in emitted:
            if function in self.follower.bodies:
                self.follower.emit(function)
        for function in self.follower.bodies:
            if function not in self.trace.last and (only is None or function in only):
                copied = self.follower.was_copied(function)
                self.follower.discard(function, _INLINER if copied else UNUSED_FUNCTIONS)

    def _see(self, step: Pass, dump: DumpSection, only: list[str] | None) -> None:
        metadata = Metadata(dump.text) if self.whole_modules else None
        for function, body in definitions(dump.text):
            if only is None or function in only:
                text = metadata.spell_out(body) if metadata else body
                self.follower.see(step, function, self.ir, text)
        if metadata is not None:
            self._follow_variable(step, dump.text, metadata, only)

    def _follow_variable(
        self, step: Pass | None, module: bytes, metadata: Metadata, only: list[str] | None
    ) -> None:
        if self.variable is None or self.follower.watch is None:
            return
        flow = IrFlow(metadata, self.variable, self.follower.watch, self.ir.key_of)
        for function, body in definitions(module, with_records=True):
            if only is None or function in only:
                self.history.see(step, function, flow.blocks(body))


def follow_machine_code(
    trace: Trace, dumps: Iterable[DumpSection], order: list[str], watch: Line | None
) -> None:
    """Carry a trace on from each function's last IR through its machine passes."""
    own = Trace(trace.compiled)
    follower = Follower(own, watch)
    dialect = MachineCode(lambda name: trace.names.get(name, ""))
    for dump in dumps:
        after = MACHINE_BANNER.fullmatch(dump.title)
        if after is None or after[2] not in trace.last:
            continue
        step, function = own.ran(Pass(llvm_pass_name(after[1]), Stage.MACHINE)), after[2]
        is_first = function not in follower.bodies
        follower.see(step, function, dialect, dump.text)
        if is_first:
            held = trace.last[function]
            for line in follower.wanted(held.keys() - follower.bodies[function].lines):
                loss = Removal(step, Fate.DELETED, function, held[line].opcodes, held[line].text)
                follower.record(line, loss)
            if (
                watch in held
                and 0 < len(follower.bodies[function].copies(watch)) < held[watch].blocks
            ):
                own.thinned.append(Removal(step, Fate.DELETED, function))
    if not follower.bodies:
        raise TraceError("the trace of the machine passes is empty")
    rank = {llvm_pass_name(name): index for index, name in reversed(list(enumerate(order)))}
    for step in sorted(own.passes.values(), key=lambda step: rank.get(step.name, 0)):
        trace.ran(step)
    for function in follower.bodies:
        follower.emit(function)
    trace.last |= own.last
    trace.losses |= own.losses
    trace.copies += own.copies
    trace.thinned += own.thinned
