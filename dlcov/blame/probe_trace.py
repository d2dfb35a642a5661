"""Turns the probe's events into a Trace."""

from collections.abc import Iterable

from dlcov.blame import events
from dlcov.blame.availability import DebugRecord, FlowBlock, LineCode, VariableHistory
from dlcov.blame.drops import Judge, Judgement
from dlcov.blame.llvm_dumps import tidy_ir
from dlcov.blame.names import UNUSED_FUNCTIONS, SourceNames, is_bookkeeping, llvm_pass_name
from dlcov.blame.trace import (
    Held,
    Line,
    Removal,
    Sighting,
    Trace,
    WatchedVariable,
    distinct,
    most_telling,
)
from dlcov.blame.wrong import misplacement, wrong_pattern
from dlcov.model.ledger import Drop, Fate, LostVariable, Pass, Stage, WrongLocation


class ProbeReader:
    def __init__(
        self, names: SourceNames, watch: Line | None, variable: WatchedVariable | None = None
    ) -> None:
        self.names = names
        self.watch = watch
        self.variable = variable
        self.wrong: list[WrongLocation] = []
        self.variables: list[LostVariable] = []
        self.history = VariableHistory()
        self.trace = Trace(wrong=self.wrong, variables=self.variables, history=self.history)
        self.files: list[str] = []
        self.passes: dict[str, Pass] = {}  # by LLVM's own name
        self.located: set[str] = set()  # the functions that have had a line

    def read(self, stream: Iterable[events.Event]) -> Trace:
        for event in stream:
            match event:
                case events.ChangeEvent():
                    self._change(event)
                case events.Arrival():
                    self._arrival(event)
                case events.VariableLost():
                    self._variable_lost(event)
                case events.FlowEvent():
                    self._flow(event)
                case events.FrontEnd():
                    self._front_end(event)
                case events.Final():
                    self.trace.last[event.function] = self._held(event)
                case events.File():
                    name = bytes.fromhex(event.name)
                    self.files.append(self.names.recorded(bytes.fromhex(event.directory), name))
                    self.trace.names[name] = self.files[-1]
                case events.PassRun():
                    self._pass(event)
        # A function without debug info, such as a sanitizer's constructor, has nothing to drop.
        self.located.update(name for name, held in self.trace.last.items() if held)
        drops = self.trace.drops
        self.trace.drops = [drop for drop in drops if drop.line or drop.function in self.located]
        return self.trace

    def _pass(self, event: events.PassRun) -> None:
        stage = Stage.MACHINE if event.back_end else Stage.IR
        step = self.passes[event.name] = Pass(llvm_pass_name(event.name), stage)
        if not event.back_end and not is_bookkeeping(step.name):
            self.trace.ran(step)

    def _line(self, position: events.Position) -> Line:
        return Line(self.files[position.file], position.line)

    def _held(self, state: events.State) -> dict[Line, Held]:
        held: dict[Line, Held] = {}
        for entry in state.lines:
            line = Line(self.files[entry.file], entry.line)
            watched = state.watched if line == self.watch else []
            own = [inst for inst in watched if inst.line == (entry.file, entry.line)]
            text, blocks = tuple(map(_shown, own)), len({inst.block for inst in own})
            _hold(held, line, Held(entry.function, entry.opcodes, text, blocks))
        return held

    def _front_end(self, state: events.State) -> None:
        for line, held in self._held(state).items():
            _hold(self.trace.front_end, line, held)
            self.located.add(state.function)

    def _arrival(self, arrival: events.Arrival) -> None:
        step, instruction = self.passes[arrival.pass_name], arrival.instruction
        kind = misplacement(arrival)
        if kind is not None and instruction.line is not None and step.stage is Stage.IR:
            opcode = instruction.opcode.partition(" ")[0]
            line = self._line(instruction.line)
            where = (step.name, arrival.function, opcode, *line)
            wrong = WrongLocation(*where, kind, pattern=wrong_pattern(arrival, kind))
            self.wrong.append(wrong)
            self.trace.sightings.append(Sighting(wrong, arrival.run, instruction.text))

    def _variable_lost(self, event: events.VariableLost) -> None:
        step = self._rebinder(event.pass_name)
        if step is not None:
            line = self._line(event.line)
            self.variables.append(
                LostVariable(self.trace.ran(step).name, event.function, event.name, *line)
            )

    def _flow(self, flow: events.FlowEvent) -> None:
        blocks = [
            FlowBlock(block.successors, list(filter(self._is_watched, block.steps)))
            for block in flow.blocks
        ]
        self.history.see(self._rebinder(flow.pass_name), flow.function, blocks)

    def _rebinder(self, name: str) -> Pass | None:
        """A record changes between passes when it names a function that is then removed."""
        step = self.passes.get(name)
        return UNUSED_FUNCTIONS if step and is_bookkeeping(step.name) else step

    def _is_watched(self, step: DebugRecord | LineCode) -> bool:
        """The probe goes by a name and a line number, which others may share."""
        assert self.watch is not None and self.variable is not None
        if isinstance(step, LineCode):
            return self.files[step.file] == self.watch.file
        return self.variable.declared in (0, step.declared)

    def _change(self, change: events.ChangeEvent) -> None:
        step = self.passes[change.pass_name]
        judge = Judge(change)
        suspects: dict[Line, list[Judgement]] = {}
        for verdict in judge.verdicts.values():
            line = self._line(verdict.line) if verdict.line else None
            if verdict.suspect and line is not None:
                suspects.setdefault(line, []).append(verdict)
            if step.stage is Stage.IR and (verdict.suspect or line is not None):
                opcode = verdict.instruction.opcode.partition(" ")[0]
                file, number = line or (None, None)
                where = (step.name, change.function, opcode, file, number)
                pattern = judge.pattern(verdict.instruction) if verdict.suspect else ""
                drop = Drop(*where, verdict.suspect, pattern=pattern)
                self.trace.drops.append(drop)
                if verdict.suspect:
                    text = verdict.instruction.text
                    self.trace.sightings.append(Sighting(drop, change.run, text))
        by_line: dict[Line, list[events.Left]] = {}
        for left in change.left:
            assert left.line is not None
            if left.last or self._line(left.line) == self.watch:
                by_line.setdefault(self._line(left.line), []).append(left)
        for line, holders in by_line.items():
            self._lose(line, step, judge, holders, suspects.get(line, []))

    def _lose(
        self,
        line: Line,
        step: Pass,
        judge: Judge,
        holders: list[events.Left],
        suspects: list[Judgement],
    ) -> None:
        fates = [judge.fate(holder) for holder in holders]
        heirs = [verdict.instruction for verdict in suspects]
        after = [*heirs, *(holder.heir for holder in holders if holder.heir)]
        loss = Removal(
            self.trace.ran(step),
            Fate.UNEXPLAINED if suspects else most_telling(fates),
            judge.change.function,
            distinct(holder.opcode for holder in holders),
            tuple(_shown(holder) for holder in holders if holder.text),
            distinct(_shown(inst) for inst in after if inst.text),
            holders[0].inlined_at,
            judge.change.discarded,
        )
        if line == self.watch:
            self.trace.copies.append(loss)
            if judge.change.thinned:
                self.trace.thinned.append(loss)
        if holders[0].last:
            # The inliner discards a function right after it made, and simplified, the last copy.
            earlier = self.trace.losses.get(line)
            if not (loss.discarded and earlier and earlier.by == step):
                self.trace.losses[line] = loss


def _hold(table: dict[Line, Held], line: Line, held: Held) -> None:
    if (other := table.get(line)) and other.opcodes != held.opcodes:
        held = Held(
            other.function, distinct(other.opcodes + held.opcodes), other.text, other.blocks
        )
    table[line] = held


def _shown(instruction: events.Instruction) -> str:
    if instruction.line is not None:
        where = f"line {instruction.line.line}"
    else:
        where = "line 0" if instruction.line_zero else "no location"
    return f"{tidy_ir(instruction.text)}  ; {where}"
